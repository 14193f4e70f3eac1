"""Which inputs a run has met."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from facepin.batch.tasks import Task, key
from facepin.errors import FacepinError


class Ledger:
    """A set that moves to a temporary file past a megabyte, so that memory stays flat."""

    def __init__(self) -> None:
        self.earlier = self.earlier_failures = 0

    @cached_property
    def _database(self) -> Any:
        import sqlite3

        database = sqlite3.connect("")
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024;"
            "CREATE TABLE met (key BLOB PRIMARY KEY) WITHOUT ROWID"
        )
        return database

    def recall(self, input_key: bytes, failed: bool) -> bool:
        """Note a record that an earlier run wrote; true if it is its input's first."""
        new = self._add(input_key)
        self.earlier += new
        self.earlier_failures += failed
        return new

    def __contains__(self, input_key: bytes) -> bool:
        query = self._database.execute("SELECT 1 FROM met WHERE key = ?", (input_key,))
        return query.fetchone() is not None

    def unmet(self, tasks: Iterable[Task]) -> Iterator[Task]:
        return (task for task in tasks if self._add(key(task.name)))

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()

    def _add(self, input_key: bytes) -> bool:
        try:
            added = self._database.execute("INSERT OR IGNORE INTO met VALUES (?)", (input_key,))
        except self._database.OperationalError as error:
            raise FacepinError(f"the list of inputs cannot be kept in TMPDIR: {error}") from error
        return bool(added.rowcount)
