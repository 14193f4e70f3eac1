"""The rows of `facepin measure`, which are flat in every format."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from facepin import tables
from facepin.batch.formats import Csv, Format, Stored, StoredFormat, placed_lines, terminal_name
from facepin.batch.tasks import Record
from facepin.encoding import json_numbers_line


class MeasuresCsv(Csv):
    """The first columns of `find`'s CSV, and then the measures."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = list(columns)

    def _number_columns(self) -> list[str]:
        return self._columns

    def _numbers(self, record: Record) -> NDArray[np.float64]:
        assert record.measures is not None
        return record.measures


class MeasuresJsonLines(StoredFormat):
    """A line for each row of the CSV, with its columns as keys."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = list(columns)

    def encode(self, name: str, record: Record) -> bytes:
        about = name, record.frame, record.time, record.width, record.height, record.error
        rows: Any = [(None, None, [None] * len(self._columns))]
        if record.measures is not None:
            ids = tables.track_ids(record.faces)
            rows = zip(range(len(ids)), ids, record.measures.tolist(), strict=True)
        return b"".join(
            json_numbers_line(
                dict(zip(Csv.FIRST_COLUMNS, (*about, len(record.faces), face, id), strict=True)),
                dict(zip(self._columns, numbers, strict=True)),
            )
            for face, id, numbers in rows
        )

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        start = 0
        for line, _, end in placed_lines(file):
            row = json.loads(line)
            if not row["faces"] or row["face"] == row["faces"] - 1:
                yield Stored(row["image"], row["error"] is not None, row["faces"], start, end)
                start = end


class MeasuresTable(Format):
    """The main columns, for reading on a terminal."""

    _DIGITS = (
        *(("size", 0), ("yaw", 0), ("pitch", 0), ("roll", 0)),
        *(("right_eye_open", 2), ("left_eye_open", 2), ("mouth_open", 2), ("sharpness", 2)),
    )
    _ROW = "{:>4} {:>5} {:>4} {:>5} {:>4} {:>9} {:>8} {:>5} {:>9}  {}\n"

    def __init__(self, columns: Sequence[str]) -> None:
        self._shown = [(columns.index(name), digits) for name, digits in self._DIGITS]

    def header(self) -> bytes:
        titles = (name.removesuffix("_open") for name, _ in self._DIGITS)
        return self._ROW.format("face", *titles, "image").encode()

    def encode(self, name: str, record: Record) -> bytes:
        name = terminal_name(name, record)
        if record.measures is None:
            why = "none" if record.error is None else "error"
            return self._ROW.format("-", why, *[""] * (len(self._shown) - 1), name).encode()
        rows = []
        for index, id in enumerate(tables.track_ids(record.faces)):
            values = ((record.measures[index, column], digits) for column, digits in self._shown)
            cells = ("-" if np.isnan(value) else f"{value:z.{digits}f}" for value, digits in values)
            rows.append(self._ROW.format(index if id is None else id, *cells, name))
        return "".join(rows).encode()
