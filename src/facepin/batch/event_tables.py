"""The table of `facepin measure --events`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from facepin.batch.formats import name_in_csv
from facepin.batch.names import readable
from facepin.encoding import csv_lines, json_line
from facepin.errors import FacepinError, needs_extra
from facepin.files import atomic
from facepin.measuring.people import Person

EVENT_TYPES = {
    "image": "string",
    "id": "int64",
    "event": "string",
    "start": "float64",
    "end": "float64",
}


def event_rows(people: Iterable[tuple[str, Person]]) -> Iterator[tuple[Any, ...]]:
    """The values of the columns in `EVENT_TYPES`, for people with the names of their videos."""
    return ((name, person.id, *event) for name, person in people for event in person.events)


def check_events_file(path: Path) -> None:
    """Raise a `FacepinError` now if `write_events` would."""
    if path.suffix.lower() not in (".jsonl", ".csv", ".parquet") or path.is_dir():
        raise FacepinError(f"{path}: the events' file ends in .jsonl, .csv or .parquet")
    if path.suffix.lower() == ".parquet":
        with needs_extra("parquet"):
            import pyarrow  # noqa: F401


def write_events(path: Path, people: Iterable[tuple[str, Person]]) -> None:
    """In the format that the suffix names. Each video has the name that it has in a table of it."""
    rows, suffix = event_rows(people), path.suffix.lower()
    with atomic(path) as draft, draft.open("wb") as file:
        if suffix == ".jsonl":
            file.writelines(json_line(dict(zip(EVENT_TYPES, row, strict=True))) for row in rows)
        elif suffix == ".csv":
            file.write(csv_lines([list(EVENT_TYPES)]).encode())
            file.writelines(csv_lines([[name_in_csv(name), *row]]).encode() for name, *row in rows)
        else:
            import pyarrow.parquet

            records = [
                dict(zip(EVENT_TYPES, (readable(name), *row), strict=True)) for name, *row in rows
            ]
            table = pyarrow.Table.from_pylist(records, pyarrow.schema(EVENT_TYPES))
            pyarrow.parquet.write_table(table, file)
