"""Records as lines of JSON, CSV or a table, and back as far as resuming needs."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol

from facepin.batch.tasks import Record, key, readable
from facepin.encoding import FORMULA
from facepin.schemes import Scheme


class Stored(NamedTuple):
    """A whole record in a file."""

    key: bytes
    failed: bool
    end: int


class Format(Protocol):
    def header(self) -> bytes: ...

    def encode(self, record: Record) -> bytes: ...


class StoredFormat(Format, Protocol):
    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        """The whole records from here on, ignoring a last one that was cut short."""


@dataclass(frozen=True)
class JsonLines:
    strict_text: bool = False
    """Parquet, which these lines may become, holds only UTF-8."""

    def header(self) -> bytes:
        return b""

    def encode(self, record: Record) -> bytes:
        if self.strict_text:
            record = record | {k: readable(record[k]) for k in ("image", "error") if k in record}
        return json.dumps(record, check_circular=False).encode() + b"\n"

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        for line in _whole_lines(file):
            if line.strip():
                head, cut, _ = line.partition(b', "faces": [')  # the rest is long, and not needed
                record = json.loads(head + b"}" if cut else line)
                input_key = (
                    bytes.fromhex(record["key"]) if "key" in record else key(record["image"])
                )
                yield Stored(input_key, "error" in record, file.tell())


class Receipts(JsonLines):
    """Says only which inputs are done, and names none: it lies among anonymised pictures."""

    def encode(self, record: Record) -> bytes:
        failed = {"error": True} if "error" in record else {}
        return super().encode({"key": key(record["image"]).hex(), **failed})


@dataclass(frozen=True)
class Csv:
    """A row for each face, and one for an image without any."""

    scheme: Scheme
    COLUMNS = "image", "frame", "time", "width", "height", "error", "faces", "face", "id", "score"

    def header(self) -> bytes:
        parts = ("x", "y", "confidence")
        points = [_as_text(f"{point}_{part}") for point in self.scheme.points for part in parts]
        return _rows([[*self.COLUMNS, "x0", "y0", "x1", "y1", *points]])

    def encode(self, record: Record) -> bytes:
        name, faces = readable(record["image"]), record["faces"]
        # A spreadsheet would run such a name; with "./" before it, it is text and the same path.
        start: list[object] = [name if _as_text(name) == name else "./" + name]
        start += [record.get(column) for column in self.COLUMNS[1:5]]
        start += [_as_text(readable(record.get("error", ""))), len(faces)]
        rows = [[*start, i, f.get("id"), f["score"], *f["box"]] for i, f in enumerate(faces)]
        for row, face in zip(rows, faces, strict=True):
            points = zip(face.get("landmarks", ()), face.get("confidence", ()), strict=True)
            for (x, y), confidence in points:
                row += x, y, confidence
        return _rows(rows or [start + [None] * (7 + 3 * len(self.scheme))])

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        rows = csv.reader(map(bytes.decode, _whole_lines(file)))
        width = len(next(rows, ()))
        for row in rows:
            if len(row) == width:  # one cut inside a quoted line break is shorter
                image, _, _, _, _, error, faces, face = row[:8]
                if int(faces) == int(face or -1) + 1:
                    yield Stored(key(image), bool(error), file.tell())


class Table:
    """For reading on a terminal. The name comes last, so rows line up without waiting for all."""

    _ROW = "{:>4} {:>6} {:>6} {:>6} {:>6} {:>6} {:>7}  {}\n"

    def header(self) -> bytes:
        return self._ROW.format("face", "score", "x0", "y0", "x1", "y1", "points", "image").encode()

    def encode(self, record: Record) -> bytes:
        name = printable(record["image"])
        if "frame" in record:
            name += f"  frame {record['frame']}, {record['time']:.2f} s"
        rows = [
            (
                f.get("id", i),
                f"{f['score']:.2f}",
                *map(round, f["box"]),
                len(f.get("landmarks", ())),
            )
            for i, f in enumerate(record["faces"])
        ]
        nothing = ("-", "failed" if "error" in record else "none", *[""] * 5)
        return "".join(self._ROW.format(*row, name) for row in rows or [nothing]).encode()


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in readable(text))


def _as_text(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def _rows(rows: list[list[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    return (line for line in file if line.endswith(b"\n"))
