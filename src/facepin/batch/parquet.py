"""Results as Parquet: one local file, or a folder of parts on any PyArrow file system."""

import io
import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.fs
import pyarrow.json
import pyarrow.parquet

from facepin.batch import remote
from facepin.batch.formats import JsonLines
from facepin.batch.ledger import Ledger
from facepin.batch.results import Journal, Policy, Sink, append
from facepin.batch.tasks import key
from facepin.errors import FacepinError
from facepin.files import atomic

_FLOATS = pa.list_(pa.float32())
_FACE = {"box": _FLOATS, "score": pa.float32(), "landmarks": pa.list_(_FLOATS)}
SCHEMA = pa.schema(
    {
        "image": pa.string(),
        "frame": pa.int64(),
        "time": pa.float64(),
        "width": pa.int32(),
        "height": pa.int32(),
        "error": pa.string(),
        "faces": pa.list_(pa.struct(_FACE | {"confidence": _FLOATS, "id": pa.int64()})),
    }
)
LINES = JsonLines(strict_text=True)
_NOTE_KEY = b"facepin"
# In bytes of JSON. Parsing takes several times its input, so a row group is read in blocks.
_BLOCK, _BLOCKS_IN_ROW_GROUP = 2**19, 12
_PART_BYTES, _PART_SECONDS = 2**28, 60


def from_lines(lines: bytes) -> Any:
    if not lines:
        return SCHEMA.empty_table()
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines))
    parsing = pyarrow.json.ParseOptions(SCHEMA, unexpected_field_behavior="ignore")
    return pyarrow.json.read_json(io.BytesIO(lines), reading, parsing)


@dataclass(frozen=True)
class ParquetFile:
    """Parquet is unreadable until it is closed, so lines gather in a journal until the end."""

    path: Path
    policy: Policy

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[Sink]:
        if self.path.is_dir():
            raise FacepinError(f"{self.path} is a folder: to write parts there, give a file:// URI")
        journal = Journal(Path(f"{self.path}.unfinished"), LINES, self.policy)
        extends = self.policy.continues(self.path, self.path.exists() and not journal.begun)
        continues = self.policy.continues(journal.path, journal.begun)
        if extends or (continues and self.path.exists()):
            extends = True
            _recall(pyarrow.fs.LocalFileSystem(), str(self.path), self.policy, ledger)
        with journal.locked() as lines:
            lines.seek(0)
            if extends and (first := next(LINES.scan(lines), None)) and first.key in ledger:
                continues = False  # the last run ended between using its journal and removing it
            if not extends:
                self.path.unlink(missing_ok=True)
            yield journal.start(lines, ledger, continues)
            if lines.tell() or not extends:
                with atomic(self.path) as draft, draft.open("wb") as file:
                    earlier = _row_groups(self.path) if extends else ()
                    _write(file, chain(earlier, _tables(lines)), self.policy)
                    file.flush()
                    os.fsync(file.fileno())
        journal.path.unlink()
        journal.note_path.unlink()


@dataclass(frozen=True)
class ParquetParts:
    """A bucket cannot append, so a whole part is added every minute."""

    uri: str
    policy: Policy

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[Sink]:
        with remote.explained(self.uri):
            system, folder = remote.locate(self.uri)
            system.create_dir(folder)
            parts = list(remote.below(system, folder, {".parquet"}))
            if any(not part.startswith(f"{folder}/facepin-") for part in parts):
                raise FacepinError(f"{self.uri} holds other Parquet files: choose another folder")
            continues = self.policy.continues(self.uri, bool(parts))
            for part in parts:
                if continues:
                    _recall(system, part, self.policy, ledger)
                else:
                    system.delete_file(part)
        names = (f"{folder}/facepin-{number:07}.parquet" for number in count())
        free = (name for name in names if not (continues and name in parts))
        due, whole = time.monotonic() + _PART_SECONDS, 0

        def add_part() -> None:
            with remote.explained(self.uri):
                with system.open_output_stream(f"{folder}/.unfinished") as file:
                    _write(file, _tables(lines), self.policy)
                system.move(f"{folder}/.unfinished", next(free))
            lines.truncate(lines.seek(0))

        def add(new: bytes | Path) -> None:
            nonlocal due, whole
            append(lines, new)
            whole = lines.tell()
            if whole > _PART_BYTES or time.monotonic() > due:
                due, whole = time.monotonic() + _PART_SECONDS, 0
                add_part()

        with tempfile.TemporaryFile() as lines:
            try:
                yield add
            finally:  # after Ctrl-C too, what is finished is kept
                if lines.truncate(whole):
                    add_part()


def _tables(lines: BinaryIO) -> Iterator[Any]:
    """A row group at a time."""
    lines.seek(0)
    while True:
        blocks = (lines.read(_BLOCK) + lines.readline() for _ in range(_BLOCKS_IN_ROW_GROUP))
        table = pa.concat_tables(map(from_lines, blocks))
        if not len(table):
            return
        yield table
        del table


def _row_groups(path: Path) -> Iterator[Any]:
    with pyarrow.parquet.ParquetFile(path) as file:
        yield from (file.read_row_group(i).cast(SCHEMA) for i in range(file.num_row_groups))


def _write(file: Any, tables: Iterable[Any], policy: Policy) -> None:
    schema = SCHEMA.with_metadata({_NOTE_KEY: json.dumps(policy.note)})
    with pyarrow.parquet.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=False
    ) as writer:
        for table in tables:
            writer.write_table(table)
            del table


def _recall(system: Any, path: str, policy: Policy, ledger: Ledger) -> None:
    with remote.explained(path), system.open_input_file(path) as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        policy.checked_note(path, (file.schema_arrow.metadata or {}).get(_NOTE_KEY))
        for batch in file.iter_batches(4096, columns=["image", "error"], use_threads=False):
            for image, error in zip(*batch.to_pydict().values(), strict=True):
                ledger.recall(key(image), error is not None)
