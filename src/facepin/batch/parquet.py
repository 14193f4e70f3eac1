"""Results as Parquet: one local file, or a folder of parts on any PyArrow file system.

Parquet cannot be read until it is closed, so records gather as JSON Lines first.
"""

import io
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

from facepin.batch import remote
from facepin.batch.formats import Stored, StoredFormat
from facepin.batch.ledger import Ledger
from facepin.batch.names import local_path, readable
from facepin.batch.notes import Note, Policy
from facepin.batch.results import Journal, Results, append, beside, locked, sync
from facepin.batch.tasks import Outcome, Record
from facepin.errors import FacepinError
from facepin.files import atomic
from facepin.schemes import Scheme

_NOTE_KEY, _STAMPS_KEY = b"facepin", b"facepin.inputs"
# In bytes of JSON. Parsing takes several times its input, so a row group is read in blocks.
_BLOCK, _BLOCKS_IN_ROW_GROUP = 2**19, 12
_PART_BYTES, _PART_SECONDS = 2**28, 60
_ABOUT_A_RECORD = {
    "image": pa.string(),
    "frame": pa.int64(),
    "time": pa.float64(),
    "width": pa.int32(),
    "height": pa.int32(),
    "error": pa.string(),
}

SchemaOf = Callable[[Sequence[str]], Any]
"""Gives the columns for a note's fields."""


def arrow_schema(scheme: Scheme, fields: Sequence[str]) -> Any:
    """The columns of records whose faces have this scheme and these extra fields."""
    floats = pa.list_(pa.float32())
    face = {"box": floats, "score": pa.float32(), "landmarks": pa.list_(floats)}
    face |= {"confidence": floats, "id": pa.int64()}
    expressions = pa.struct(dict.fromkeys(scheme.expressions, pa.float32()))
    face |= {field: expressions if field == "expressions" else floats for field in fields}
    return pa.schema(_ABOUT_A_RECORD | {"faces": pa.list_(pa.struct(face))})


def flat_schema(number_columns: Sequence[str]) -> Any:
    """The columns of a table with a row for each face."""
    about_a_face = {"faces": pa.int32(), "face": pa.int32(), "id": pa.int64()}
    return pa.schema(_ABOUT_A_RECORD | about_a_face | dict.fromkeys(number_columns, pa.float64()))


class _Utf8Lines(StoredFormat):
    """Some format of JSON Lines, with only the text that Parquet can hold."""

    def __init__(self, lines: StoredFormat) -> None:
        self._lines = lines

    def scan(self, file: BinaryIO) -> Iterator[Stored]:
        return self._lines.scan(file)

    def encode(self, name: str, record: Record) -> bytes:
        error = record.error and readable(record.error)
        self._lines.fields = self.fields
        return self._lines.encode(readable(name), record._replace(error=error))


class ParquetFile(Results):
    """One file, made from a journal, `NAME.unfinished`, when the run ends."""

    resumable = True

    def __init__(
        self, path: Path, lines: StoredFormat, schema_of: SchemaOf, note: Note, policy: Policy
    ) -> None:
        self._journal = Journal(Path(f"{path}.unfinished"), _Utf8Lines(lines), note, policy)
        super().__init__(self._journal.format)
        self._path, self._schema_of, self._policy = path, schema_of, policy
        self._journal.stamps_path = beside(path, "inputs")  # they outlast the journal

    def files(self) -> list[Path]:
        return [self._path, self._journal.path]

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[None]:
        if self._path.is_dir():
            raise FacepinError(
                f"{self._path} is a folder: to write parts there, give a file:// URI"
            )
        journal = self._journal
        with locked(self._path):
            self._recall(ledger)
            with journal.appending(ledger):
                if self._path.exists():
                    shutil.copymode(self._path, journal.path)
                yield
            if journal.begun or not self._extends:
                with journal.path.open("rb") as lines:
                    earlier = self._row_groups() if self._extends else ()
                    self._replace(chain(earlier, _tables(lines, self._schema)))
            journal.path.unlink()
            journal.note_path.unlink()

    def drop_stale(self, ledger: Ledger) -> None:
        self._journal.drop_stale(ledger)
        if self._extends and any(ledger.is_stale(record.name) for record in self._records()):
            self._replace(_without_stale(self._row_groups(), ledger))

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        self._journal.add(outcome, ledger)

    @property
    def _extends(self) -> bool:
        return self._path.exists() and not self._journal.note.replaces

    @property
    def _schema(self) -> Any:
        return self._schema_of(self._journal.note.fields)

    def _recall(self, ledger: Ledger) -> None:
        journal = self._journal
        if not self._policy.continues(self._path, journal.begun or self._path.exists()):
            journal.note.replaces = True  # the old file stays until the new one is whole
            journal.clear()
        elif self._journal_stands_alone():
            journal.adopt(journal.stored_note(), journal.path, journal.records(), ledger)
            journal.recall(ledger)
        else:
            self._recall_file_and_journal(ledger)

    def _journal_stands_alone(self) -> bool:
        journal = self._journal
        has_journal = journal.path.exists() and journal.note_path.exists()
        return not self._path.exists() or (has_journal and journal.stored_note().replaces)

    def _recall_file_and_journal(self, ledger: Ledger) -> None:
        journal = self._journal
        with self._opened() as file:
            note = _note(file, self._path)
        if journal.begun:
            note.require_settings(journal.note.settings, self._path)
            note = journal.stored_note()
        journal.adopt(note, self._path, self._records(), ledger)
        for record in self._records():
            ledger.recall(record)
        if journal.begun:
            first = next(journal.records(), None)
            if first and ledger.is_stored(first.name):  # the last run used it, and was then killed
                journal.path.unlink()
            else:
                journal.recall(ledger)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with remote.explained(str(self._path)), self._path.open("rb") as stream:
            yield pyarrow.parquet.ParquetFile(stream)

    def _records(self) -> Iterator[Stored]:
        with self._opened() as file:
            yield from _records(file)

    def _row_groups(self) -> Iterator[Any]:
        with self._opened() as file:
            yield from _row_groups(file, self._schema)

    def _replace(self, tables: Iterable[Any]) -> None:
        note = replace(self._journal.note, video=None, replaces=False)
        with atomic(self._path) as draft, draft.open("wb") as file:
            _write(file, tables, self._schema, note)
            sync(file)


class ParquetParts(Results):
    """A bucket cannot append, so a whole part is added every minute, with its inputs' stamps."""

    resumable = True

    def __init__(
        self, uri: str, lines: StoredFormat, schema_of: SchemaOf, note: Note, policy: Policy
    ) -> None:
        super().__init__(_Utf8Lines(lines))
        self._uri, self._schema_of, self._note, self._policy = uri, schema_of, note, policy

    def files(self) -> list[Path]:
        folder = local_path(self._uri)
        return [] if folder is None else list(Path(folder).glob("*.parquet"))

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[None]:
        with remote.explained(self._uri):
            self._system, self._folder = remote.locate(self._uri)
            self._system.create_dir(self._folder)
            self._parts = self._recall(ledger)
        self._note.folder = ledger.names.folder
        self.format.fields = self._note.fields
        self._schema = self._schema_of(self._note.fields)
        names = (f"{self._folder}/facepin-{number:07}.parquet" for number in count())
        self._free_names = (name for name in names if name not in self._parts)
        self._start_part()
        with tempfile.TemporaryFile() as self._lines:
            try:
                yield
            finally:  # after Ctrl-C too, what is finished is kept
                if self._lines.truncate(self._whole_bytes):
                    self._add_part()

    def drop_stale(self, ledger: Ledger) -> None:
        for part in self._parts:
            with self._opened(part) as file:
                if any(ledger.is_stale(record.name) for record in _records(file)):
                    tables = _without_stale(_row_groups(file, self._schema), ledger)
                    self._put(part, tables, _metadata(file, _STAMPS_KEY) or b"")

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        self._stamps.append(ledger.stamp_line(outcome))
        append(self._lines, outcome.lines)
        self._whole_bytes = self._lines.tell()
        if self._whole_bytes > _PART_BYTES or time.monotonic() > self._due:
            self._add_part()

    def _recall(self, ledger: Ledger) -> list[str]:
        """Take up or delete the parts that are there, and return those that are left."""
        parts = remote.parquet_files(self._system, self._folder)
        if any(not part.startswith(f"{self._folder}/facepin-") for part in parts):
            raise FacepinError(f"{self._uri} holds other Parquet files: choose another folder")
        if not self._policy.continues(self._uri, bool(parts)):
            for part in parts:
                self._system.delete_file(part)
            return []
        for part in parts:
            with self._opened(part) as file:
                note = _note(file, part)
                note.require_settings(self._note.settings, part)
                if part == parts[0]:
                    written = self._system.get_file_info(part).mtime_ns or 0
                    note.unchanged_until = note.unchanged_until or written
                    self._note, ledger.unchanged_until = note, note.unchanged_until
                    noted = Path(note.folder) if note.folder else None
                    ledger.find_folder(_records(file), noted, Path.cwd())
                ledger.recall_stamps((_metadata(file, _STAMPS_KEY) or b"").splitlines())
                for record in _records(file):
                    ledger.recall(record)
        return parts

    @contextmanager
    def _opened(self, part: str) -> Iterator[Any]:
        with remote.explained(part), self._system.open_input_file(part) as stream:
            yield pyarrow.parquet.ParquetFile(stream)

    def _start_part(self) -> None:
        self._stamps: list[bytes] = []
        self._whole_bytes, self._due = 0, time.monotonic() + _PART_SECONDS

    def _add_part(self) -> None:
        stamps = b"".join(self._stamps)
        self._start_part()  # first, so that a failure does not write these lines twice
        self._put(next(self._free_names), _tables(self._lines, self._schema), stamps)
        self._lines.truncate(self._lines.seek(0))

    def _put(self, part: str, tables: Iterable[Any], stamps: bytes) -> None:
        draft = f"{self._folder}/.unfinished"
        with remote.explained(self._uri):
            with self._system.open_output_stream(draft) as file:
                _write(file, tables, self._schema, self._note, stamps)
            self._system.move(draft, part)


def _tables(lines: BinaryIO, schema: Any) -> Iterator[Any]:
    """JSON Lines as Arrow, a row group at a time."""
    parsing = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")

    def next_block() -> Any:
        block = lines.read(_BLOCK) + lines.readline()
        if not block:
            return schema.empty_table()
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block))
        return pyarrow.json.read_json(io.BytesIO(block), reading, parsing)

    lines.seek(0)
    while table := pa.concat_tables(next_block() for _ in range(_BLOCKS_IN_ROW_GROUP)):
        yield table
        del table  # before the next is made, so that only one is in memory


def _write(file: Any, tables: Iterable[Any], schema: Any, note: Note, stamps: bytes = b"") -> None:
    schema = schema.with_metadata({_NOTE_KEY: note.to_json()})
    with pyarrow.parquet.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=False
    ) as writer:
        for table in tables:
            writer.write_table(table)
            del table
        if stamps:
            writer.add_key_value_metadata({_STAMPS_KEY: stamps})


def _metadata(file: Any, key: bytes) -> bytes | None:
    entries: dict[bytes, bytes] = file.metadata.metadata or {}
    return entries.get(key)


def _note(file: Any, name: object) -> Note:
    return Note.from_json(_metadata(file, _NOTE_KEY), name)


def _records(file: Any) -> Iterator[Stored]:
    for batch in file.iter_batches(4096, columns=["image", "error"], use_threads=False):
        for image, error in zip(*batch.to_pydict().values(), strict=True):
            yield Stored(image, error is not None)


def _row_groups(file: Any, schema: Any) -> Iterator[Any]:
    return (file.read_row_group(i).cast(schema) for i in range(file.num_row_groups))


def _without_stale(tables: Iterable[Any], ledger: Ledger) -> Iterator[Any]:
    for table in tables:
        kept = [not ledger.is_stale(name) for name in table["image"].to_pylist()]
        if any(kept):
            yield table.filter(kept)
