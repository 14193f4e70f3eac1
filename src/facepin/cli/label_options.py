"""Options of the commands that read labels."""

from pathlib import Path
from typing import Annotated

import typer

from facepin.schemes import Scheme

Labels = Annotated[
    Path, typer.Argument(metavar="LABELS", help="A labels file, or a folder that holds labels.")
]
SchemeName = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="The points' names. By default, the labels' own."),
]
Pictures = Annotated[
    Path | None,
    typer.Option("--images", metavar="DIR", help="Where the pictures are, if not by the labels."),
]
Unconfirmed = Annotated[bool, typer.Option("--unconfirmed", help="Use model-labelled faces too.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def load_scheme(name: str | None) -> Scheme | None:
    return None if name is None else Scheme.load(name)
