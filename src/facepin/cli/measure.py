"""`facepin measure`."""

from typing import Annotated

import typer

from facepin import batch
from facepin.batch.inputs import or_standard_input
from facepin.cli import options, run_options
from facepin.cli.apps import app, examples

_OUTPUT = "Write a row for each face, as .csv, .jsonl or .parquet, or Parquet parts below a URI."
_EVENTS = "Write the blinks, closures, winks and yawns, as .csv, .jsonl or .parquet."
_REPORT = "Write a page about each person in the videos."
_LANDMARKER = "mesh, or an .onnx file with its outputs."


@app.command(
    epilog=examples(
        "facepin measure photo.jpg",
        "facepin measure clip.mp4 -o table.csv --events events.csv --report report.html",
        "facepin measure recordings/ -o table.parquet --events events.csv --resume",
    )
)
def measure(
    paths: run_options.Paths = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="TABLE", help=_OUTPUT)
    ] = None,
    events: Annotated[str | None, typer.Option(metavar="TABLE", help=_EVENTS)] = None,
    report: Annotated[str | None, typer.Option(metavar="FILE.html", help=_REPORT)] = None,
    detector: options.Detector = "fast",
    landmarker: Annotated[str, typer.Option(metavar="MODEL", help=_LANDMARKER)] = "mesh",
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
    device: options.Device = "cpu",
    jobs: run_options.Jobs = None,
    resume: run_options.Resume = False,
    overwrite: run_options.Overwrite = False,
    ray: run_options.Ray = None,
) -> None:
    """Measure pose, gaze, eyes, mouth and quality, and find blinks and yawns."""
    summary = batch.measure(
        or_standard_input(paths),
        output,
        events=events,
        report=report,
        detector=detector,
        landmarker=landmarker,
        min_face=min_face,
        threshold=threshold,
        device=device,
        jobs=jobs,
        resume=resume,
        overwrite=overwrite,
        ray=ray,
        progress=True,
    )
    raise typer.Exit(0 if summary.ok else 1)
