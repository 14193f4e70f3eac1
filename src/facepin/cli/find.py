"""`facepin find`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facepin.cli import options, run_options
from facepin.cli.apps import app
from facepin.errors import FacepinError, needs_extra

if TYPE_CHECKING:
    from facepin.batch.formats import Format
    from facepin.batch.models import Models
    from facepin.batch.results import Policy, Results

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
    from facepin.batch.destination import Destination
    from facepin.batch.inputs import Inputs
    from facepin.batch.jobs import MEDIA_SUFFIXES, Find
    from facepin.batch.models import Models
    from facepin.batch.results import Policy
    from facepin.cli.running import Run
    from facepin.files import refuse_overwrite

    inputs = Inputs(paths, MEDIA_SUFFIXES, draw)
    models = Models(detector, landmarker, min_face, threshold, device)
    policy = Policy({}, resume, overwrite)
    if output is not None:
        refuse_overwrite(output, inputs.arguments)
        drawn = {"drawings": str(draw.absolute()), "root": str(inputs.root)} if draw else {}
        policy = replace(policy, settings=models.fingerprint() | drawn)
    elif resume:
        raise FacepinError("--resume needs the results file to go on with: name it with -o")
    format, results = _results(output, models, policy)
    drawings = Destination.checked(draw, inputs, overwrite) if draw else None
    Run(Find(models, format, drawings), inputs, results, jobs, ray).to_the_end()


def _results(output: str | None, models: "Models", policy: "Policy") -> tuple["Format", "Results"]:
    from facepin.batch import formats
    from facepin.batch.results import Journal, StandardOutput
    from facepin.batch.tasks import is_uri

    if output is None:
        shown: Format = formats.Table() if sys.stdout.isatty() else formats.JsonLines()
        return shown, StandardOutput(shown)
    path, suffix = Path(output), Path(output).suffix.lower()
    if suffix in (".jsonl", ".csv"):
        if is_uri(output):
            raise FacepinError(f"{output}: a URI takes Parquet only; name a folder there")
        stored = formats.Csv(models.scheme()) if suffix == ".csv" else formats.JsonLines()
        return stored, Journal(path, stored, policy)
    if suffix != ".parquet" and not is_uri(output):
        raise FacepinError(f"{output}: end the name in .jsonl, .csv or .parquet")
    with needs_extra("parquet"):
        from facepin.batch.parquet import LINES, ParquetFile, ParquetParts

    return LINES, ParquetParts(output, policy) if is_uri(output) else ParquetFile(path, policy)
