"""`facepin find`."""

from pathlib import Path
from typing import Annotated

import typer

from facepin.cli import options, run_options
from facepin.cli.apps import app

_OUTPUT = "Write a .jsonl, .csv or .parquet file, or Parquet parts below a URI."


@app.command()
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
    jobs: run_options.Jobs = None,
    resume: run_options.Resume = False,
    overwrite: run_options.Overwrite = False,
    ray: run_options.Ray = None,
) -> None:
    """Find faces and their landmarks in photos and videos."""
    from facepin.batch.models import Models
    from facepin.cli.finding import run_find

    models = Models(detector, landmarker, min_face, threshold, device)
    run_find(paths, models, output, draw, jobs, resume, overwrite, ray)
