"""The work of `facepin find`."""

import sys
from pathlib import Path

from facepin.batch.destination import Destination
from facepin.batch.formats import Csv, Format, JsonLines, Table
from facepin.batch.inputs import Inputs
from facepin.batch.jobs import MEDIA_SUFFIXES, Find
from facepin.batch.models import Models
from facepin.batch.results import Journal, Policy, Results, StandardOutput
from facepin.batch.tasks import is_uri
from facepin.cli.running import Run
from facepin.errors import FacepinError, needs_extra
from facepin.files import refuse_overwrite


def run_find(
    paths: list[str] | None,
    models: Models,
    output: str | None,
    draw: Path | None,
    jobs: int | None,
    resume: bool,
    overwrite: bool,
    ray: str | None,
) -> None:
    inputs, settings = Inputs(paths, MEDIA_SUFFIXES, draw), {}
    if output is not None:
        refuse_overwrite(output, inputs.arguments)
        settings = models.fingerprint()
        if draw:
            settings |= {"drawings": str(draw.absolute()), "root": str(inputs.root)}
    elif resume:
        raise FacepinError("--resume needs the results file to go on with: name it with -o")
    format, results = _results(output, models, Policy(settings, resume, overwrite))
    drawings = Destination.checked(draw, inputs, overwrite) if draw else None
    Run(Find(models, format, drawings), inputs, results, jobs, ray).to_the_end()


def _results(output: str | None, models: Models, policy: Policy) -> tuple[Format, Results]:
    if output is None:
        shown: Format = Table() if sys.stdout.isatty() else JsonLines()
        return shown, StandardOutput(shown)
    path, suffix = Path(output), Path(output).suffix.lower()
    if suffix in (".jsonl", ".csv"):
        if is_uri(output):
            raise FacepinError(f"{output}: a URI takes Parquet only; name a folder there")
        stored = Csv(models.scheme()) if suffix == ".csv" else JsonLines()
        return stored, Journal(path, stored, policy)
    if suffix != ".parquet" and not is_uri(output):
        raise FacepinError(f"{output}: end the name in .jsonl, .csv or .parquet")
    with needs_extra("parquet"):
        from facepin.batch.parquet import LINES, ParquetFile, ParquetParts

    return LINES, ParquetParts(output, policy) if is_uri(output) else ParquetFile(path, policy)
