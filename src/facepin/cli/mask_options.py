"""Options of the commands that hide faces."""

from typing import Annotated

import typer

Method = Annotated[str, typer.Option(help="solid, mosaic or blur.")]
Shape = Annotated[str | None, typer.Option(help="rectangle or ellipse.", show_default="rectangle")]
Margin = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE",
        help="Added all round each face, as a share of its size.",
        show_default="0.2; 0.07 for an ellipse",
    ),
]
