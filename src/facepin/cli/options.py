"""Options that several commands share."""

from typing import Annotated

import typer

from facepin.engine.catalogue import shipped_names

_DETECTORS = f"{', '.join(shipped_names('detector'))}, or an .onnx file."
_LANDMARKERS = f"{', '.join(shipped_names('landmarker'))}, none, or an .onnx file."

Detector = Annotated[str, typer.Option(metavar="MODEL", help=_DETECTORS)]
Landmarker = Annotated[str, typer.Option(metavar="MODEL", help=_LANDMARKERS)]
MinFace = Annotated[
    float, typer.Option(metavar="PX", help="The smallest face wanted. Larger is quicker.")
]
Threshold = Annotated[float, typer.Option(metavar="T", help="The lowest score kept, 0 to 1.")]
Device = Annotated[str, typer.Option(metavar="cpu|cuda", help="Where the networks run.")]
