"""`facepin find`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from facepin.batch import finding
from facepin.batch.inputs import or_standard_input
from facepin.cli import options, run_options
from facepin.cli.apps import app, examples
from facepin.errors import FacepinError

_OUTPUT = "Write a .jsonl, .csv or .parquet file, or Parquet parts below a URI."


@app.command(
    epilog=examples(
        "facepin find photo.jpg",
        "facepin find photos/ clip.mp4 --draw out/",
        "facepin find photos/ -o faces.csv --resume",
    )
)
def find(
    paths: run_options.Paths = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write copies with the faces drawn.")
    ] = None,
    detector: options.Detector = "fast",
    landmarker: options.Landmarker = "fast",
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
    device: options.Device = "cpu",
    smooth: Annotated[
        bool, typer.Option(help="Steady the points in a video from frame to frame.")
    ] = True,
    jobs: run_options.Jobs = None,
    resume: run_options.Resume = False,
    overwrite: run_options.Overwrite = False,
    ray: run_options.Ray = None,
) -> None:
    """Find faces and their landmarks in photos and videos."""
    if sys.__stdout__ is None and output is None and draw is None:
        raise FacepinError("standard output is closed: name a file for the results with -o")
    summary = finding.find(
        or_standard_input(paths),
        output,
        draw=draw,
        detector=detector,
        landmarker=landmarker,
        min_face=min_face,
        threshold=threshold,
        device=device,
        smooth=smooth,
        jobs=jobs,
        resume=resume,
        overwrite=overwrite,
        ray=ray,
        progress=True,
    )
    raise typer.Exit(0 if summary.ok else 1)
