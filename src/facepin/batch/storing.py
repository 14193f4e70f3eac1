"""From an output's name to what stores results there."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from facepin.batch.formats import StoredFormat
from facepin.batch.inputs import is_table
from facepin.batch.names import is_uri, without_query
from facepin.batch.notes import Note
from facepin.batch.results import Journal, Results
from facepin.batch.run import Run
from facepin.errors import FacepinError, needs_extra


class Layout(NamedTuple):
    """How one job's records look in each kind of file."""

    csv: StoredFormat
    json_lines: StoredFormat
    arrow_schema: Callable[[Sequence[str]], Any]
    """For a note's fields. It is called only once PyArrow is known to be there."""


def stored(output: str, layout: Layout, note: Note, run: Run) -> Results:
    """The results for a `.jsonl`, `.csv` or `.parquet` file, or for Parquet parts below a URI."""
    path, suffix = Path(output), Path(without_query(output)).suffix.lower()
    if suffix in (".jsonl", ".csv"):
        if is_uri(output):
            raise FacepinError(f"{output}: a URI takes Parquet only; name a folder there")
        return Journal(
            path, layout.csv if suffix == ".csv" else layout.json_lines, note, run.policy
        )
    if suffix != ".parquet" and not is_uri(output):
        raise FacepinError(f"{output}: end the name in .jsonl, .csv or .parquet")
    with needs_extra("parquet"):
        from facepin.batch.parquet import ParquetFile, ParquetParts

    if not is_uri(output):
        return ParquetFile(path, layout.json_lines, layout.arrow_schema, note, run.policy)
    below = without_query(output).rstrip("/") + "/"
    for table in filter(is_table, run.inputs.arguments):
        if f"{without_query(table)}/".startswith(below):
            raise FacepinError(f"{output} holds the input {table}: choose another output")
    return ParquetParts(output, layout.json_lines, layout.arrow_schema, note, run.policy)
