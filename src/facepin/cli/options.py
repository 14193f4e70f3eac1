"""Options that several commands share."""

from typing import Annotated

import typer

Detector = Annotated[
    str, typer.Option(metavar="MODEL", help="fast, rowley, rowley-fast, or an .onnx file.")
]
Landmarker = Annotated[
    str,
    typer.Option(metavar="MODEL", help="fast, accurate, debevec, nose, imm58, none, or a file."),
]
MinFace = Annotated[
    float, typer.Option(metavar="PX", help="The smallest face wanted. Larger is quicker.")
]
Threshold = Annotated[float, typer.Option(metavar="T", help="The lowest score kept, 0 to 1.")]
Device = Annotated[str, typer.Option(help="cpu or cuda.")]
