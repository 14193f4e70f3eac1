"""What a run knows of each input: whether it is done, and from which version."""

import os
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from facepin.batch.formats import Stored
from facepin.batch.names import Names, first_holding
from facepin.batch.tasks import Outcome, Task, Version
from facepin.errors import FacepinError

_NAMES_TO_FIND_THE_FOLDER = 100
_TABLES = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -1024;
    CREATE TABLE inputs (key BLOB PRIMARY KEY, state, failed, faces) WITHOUT ROWID;
    CREATE TABLE stamps (key BLOB PRIMARY KEY, stamp, outputs) WITHOUT ROWID;
"""


class _State(IntEnum):
    STORED = 0  # an earlier run's records stand
    STALE = 1  # an earlier run's records are to be made again
    TAKEN = 2  # this run does it


class Earlier(NamedTuple):
    """What an earlier run stored for an input."""

    failed: bool
    faces: int
    stamp: str | None
    """A hash of the version that it read; None if that was not kept."""
    outputs: int
    """How many files it wrote, at most."""


class Ledger:
    """It moves to a temporary file past a megabyte, so that memory stays flat.

    Args:
        inputs_root: the folder that holds this run's inputs.
    """

    def __init__(self, inputs_root: Path) -> None:
        self.names = Names(str(Path.cwd()))
        self.unchanged_until = 0
        """As in `Note`."""
        self._inputs_root = inputs_root

    def find_folder(self, records: Iterable[Stored], noted: Path | None, near: Path) -> None:
        """Settle where stored names start, given that the results may have moved since.

        Args:
            records: the results, of which the first few are read.
            noted: the folder that their note names, if it does.
            near: the results' own folder.
        """
        folders = [noted] if noted else []
        for start in (Path.cwd(), near, self._inputs_root):
            folders += [start, *start.parents]
        first = islice(records, _NAMES_TO_FIND_THE_FOLDER)
        names = (record.name for record in first if isinstance(record.name, str))
        self.names = Names(os.path.realpath(first_holding(folders, names)))

    def recall(self, record: Stored) -> None:
        """Take note of a record that an earlier run wrote."""
        self._execute(
            "INSERT INTO inputs VALUES (?, ?, ?, ?)"
            " ON CONFLICT (key) DO UPDATE SET failed = failed OR excluded.failed",
            (self._key(record.name), _State.STORED, record.failed, record.faces),
        )

    def stamp_line(self, outcome: Outcome) -> bytes:
        """What to store beside an outcome, for `recall_stamps`. It discloses no name or time."""
        version = None if outcome.retry else outcome.version
        key = self._key(outcome.task.stored_name)
        return f"{key.hex()} {_stamp(version)} {outcome.outputs}\n".encode()

    def recall_stamps(self, lines: Iterable[bytes]) -> None:
        """Take note of lines from `stamp_line`. An input's last one counts."""
        for line in lines:
            try:
                key, stamp, outputs = line.decode().split()
                row = bytes.fromhex(key), stamp, int(outputs)
            except ValueError:  # cut short; that input is then judged by its time
                continue
            self._execute("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)", row)

    def earlier(self, task: Task) -> Earlier | None:
        """None if no earlier run stored the input."""
        if not self.in_use:
            return None
        query = (
            "SELECT failed, faces, stamp, outputs FROM inputs LEFT JOIN stamps USING (key)"
            " WHERE key = ?"
        )
        row = self._execute(query, (self._key(task.stored_name),)).fetchone()
        if row is None:
            return None
        failed, faces, stamp, outputs = row
        if outputs is None:  # one for each face, or one in all
            outputs = 0 if failed else max(faces, 1)
        return Earlier(bool(failed), faces, stamp, outputs)

    def has_changed(self, earlier: Earlier, version: Version) -> bool:
        """Whether an input that now has this version would give other records than it did."""
        if earlier.stamp is None:
            return earlier.failed or version.modified_ns > self.unchanged_until
        return earlier.stamp != _stamp(version)

    def mark_stale(self, task: Task) -> None:
        """Have an input done again."""
        key = self._key(task.stored_name)
        self._execute("UPDATE inputs SET state = ? WHERE key = ?", (_State.STALE, key))

    def mark_all_stale(self) -> None:
        """Have every input done again."""
        self._execute("UPDATE inputs SET state = ?", (_State.STALE,))

    def is_stale(self, name: str | bytes) -> bool:
        """Whether the records with this stored name are to be dropped."""
        return self._state(name) == _State.STALE

    def is_stored(self, name: str | bytes) -> bool:
        """Whether records with this stored name stand."""
        return self._state(name) == _State.STORED

    def count_stored(self) -> tuple[int, int]:
        """How many inputs' records stand, and how many of those failed."""
        if not self.in_use:
            return 0, 0
        query = "SELECT count(*), total(failed) FROM inputs WHERE state = ?"
        count, failed = self._execute(query, (_State.STORED,)).fetchone()
        return count, int(failed)

    def renamed(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """`tasks` with the names that they have in the results."""
        if self.names.folder in (None, str(Path.cwd())):
            return iter(tasks)
        # A table's name for its bytes is no path, so it is the same from any folder.
        return (t._replace(alias=self.names.alias(t.name)) if t.data is None else t for t in tasks)

    def pending(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Those of `tasks` that are new or stale, once each."""
        take = (
            "INSERT INTO inputs VALUES (?, ?, 0, 0)"
            " ON CONFLICT (key) DO UPDATE SET state = excluded.state WHERE state = ?"
        )
        for task in self.renamed(tasks):
            values = self._key(task.stored_name), _State.TAKEN, _State.STALE
            if self._execute(take, values).rowcount:
                yield task

    @property
    def in_use(self) -> bool:
        """Whether it holds anything: a run over one photo need not even load SQLite."""
        return "_database" in vars(self)

    def close(self) -> None:
        """Remove the temporary file."""
        if self.in_use:
            self._database.close()

    @cached_property
    def _database(self) -> Any:
        import sqlite3

        database = sqlite3.connect("")
        database.executescript(_TABLES)
        return database

    def _execute(self, statement: str, values: tuple[object, ...]) -> Any:
        try:
            return self._database.execute(statement, values)
        except self._database.OperationalError as error:
            raise FacepinError(f"the list of inputs cannot be kept in TMPDIR: {error}") from error

    def _key(self, name: str | bytes) -> bytes:
        return name if isinstance(name, bytes) else self.names.key(name)

    def _state(self, name: str | bytes) -> int | None:
        row = self._execute("SELECT state FROM inputs WHERE key = ?", (self._key(name),)).fetchone()
        return None if row is None else int(row[0])


def _stamp(version: Version | None) -> str:
    import hashlib

    if version is None:
        return "retry"
    return hashlib.blake2b(repr(tuple(version)).encode(), digest_size=8).hexdigest()
