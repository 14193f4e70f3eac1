"""Records as lines of JSON, CSV or a table, and back as far as resuming needs."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, BinaryIO, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facepin import tables
from facepin.batch.names import Names, printable, readable
from facepin.batch.tasks import Record
from facepin.encoding import FORMULA, csv_lines, json_line
from facepin.schemes import Scheme


class Stored(NamedTuple):
    """A whole record that a run wrote earlier."""

    name: str | bytes
    """Its input's name, or that name's key."""
    failed: bool
    faces: int = 0
    start: int = 0
    end: int = 0
    """Its place in a text file."""


class Format(ABC):
    """How records are written. Workers do that, so that the run itself only copies bytes."""

    fields: tuple[str, ...] | None = None
    """The extra fields of each face, as in `tables`: those of a file's note, or else any it has."""

    def header(self) -> bytes:
        """What comes before the first record."""
        return b""

    @abstractmethod
    def encode(self, name: str, record: Record) -> bytes:
        """The whole lines for a record of the input `name`."""


class StoredFormat(Format):
    """A format from which a run can be resumed."""

    holds_names: ClassVar[bool] = True

    @abstractmethod
    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        """The whole records of a file read from its start, ignoring a last one that was cut short.

        Raises:
            ValueError, KeyError, TypeError: a record is damaged.
        """


def as_dict(name: str, record: Record, fields: tuple[str, ...] | None) -> dict[str, Any]:
    """A record as JSON Lines and Parquet hold it."""
    about = ("frame", "time", "width", "height", "error")
    given = {key: value for key in about if (value := getattr(record, key)) is not None}
    fields = tables.extra_fields(record.faces) if fields is None else fields
    faces = tables.face_records(record.faces, fields, record.pose)
    for face, extras in zip(faces, record.face_extras, strict=False):
        face |= extras
    return {"image": name, **given, "faces": faces}


class JsonLines(StoredFormat):
    """A line for each record."""

    def encode(self, name: str, record: Record) -> bytes:
        return json_line(as_dict(name, record, self.fields))

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        for line, start, end in placed_lines(file):
            head, found, faces = line.partition(b'"faces":')  # long, and not worth parsing
            record = json.loads(head + found + b"0}" if found else line)
            yield Stored(record["image"], "error" in record, faces.count(b'"box":'), start, end)


class Receipts(StoredFormat):
    """Says only which inputs are done, and names none: it lies among anonymised pictures."""

    holds_names = False

    def encode(self, name: str, record: Record) -> bytes:
        failed = {} if record.error is None else {"error": True}
        return json_line({"key": Names(None).key(name).hex(), **failed})

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        for line, start, end in placed_lines(file):
            receipt = json.loads(line)
            yield Stored(bytes.fromhex(receipt["key"]), "error" in receipt, 0, start, end)


class Csv(StoredFormat):
    """A row for each face, and one for a record without any."""

    FIRST_COLUMNS = "image", "frame", "time", "width", "height", "error", "faces", "face", "id"

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme

    def header(self) -> bytes:
        return csv_lines([[*self.FIRST_COLUMNS, *self._number_columns()]]).encode()

    def encode(self, name: str, record: Record) -> bytes:
        faces, name, error = record.faces, name_in_csv(name), readable(record.error or "")
        about = [name, record.frame, record.time, record.width, record.height, error, len(faces)]
        if not len(faces):
            return csv_lines([[*about, None, None, *[None] * len(self._number_columns())]]).encode()
        rows = zip(range(len(faces)), tables.track_ids(faces), self._numbers(record), strict=True)
        return csv_lines([*about, *row] for row in rows).encode()

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        import csv

        rows = csv.reader(line.decode() for line in file if line.endswith(b"\n"))
        try:
            width, start = len(next(rows, ())), file.tell()
            for row in rows:
                if len(row) != width:  # one cut inside a quoted line break is shorter
                    continue
                cells = dict(zip(self.FIRST_COLUMNS, row, strict=False))
                faces = int(cells["faces"])
                if not faces or int(cells["face"]) == faces - 1:
                    yield Stored(cells["image"], bool(cells["error"]), faces, start, file.tell())
                    start = file.tell()
        except csv.Error as error:
            raise ValueError(error) from error

    def _number_columns(self) -> list[str]:
        return tables.number_columns(self._scheme, self.fields or ())

    def _numbers(self, record: Record) -> NDArray[np.float64]:
        return tables.number_rows(record.faces, self.fields or (), record.pose)


class Table(Format):
    """For reading on a terminal. The name comes last, so rows line up without waiting for all."""

    _ROW = "{:>4} {:>6} {:>6} {:>6} {:>6} {:>6} {:>7}  {}\n"

    def header(self) -> bytes:
        return self._ROW.format("face", "score", *tables.BOX_COLUMNS, "points", "image").encode()

    def encode(self, name: str, record: Record) -> bytes:
        name, rows = terminal_name(name, record), []
        for index, face in enumerate(record.faces):
            label, box = index if face.id is None else face.id, map(round, face.box.tolist())
            rows.append(self._ROW.format(label, f"{face.score:.2f}", *box, len(face.scheme), name))
        if not rows:
            why = "none" if record.error is None else "failed"
            rows.append(self._ROW.format("-", why, *[""] * 5, name))
        return "".join(rows).encode()


def name_in_csv(name: str) -> str:
    """With "./" before it, a name that looks like a formula is text and still the same path."""
    return f"./{readable(name)}" if FORMULA.match(name) else readable(name)


def terminal_name(name: str, record: Record) -> str:
    """An input's name, and the record's place in it if it is a video."""
    place = "" if record.frame is None else f"  frame {record.frame}, {record.time:.2f} s"
    return printable(name) + place


def placed_lines(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The whole lines that are not blank, each with its start and end."""
    end = 0
    for line in file:
        start, end = end, end + len(line)
        if line.endswith(b"\n") and not line.isspace():
            yield line, start, end
