"""Which inputs a run has met."""

import sqlite3
from collections.abc import Iterable, Iterator

from facepin.batch.tasks import Task, key
from facepin.errors import FacepinError


class Ledger:
    """A set that moves to a temporary file past a megabyte, so that memory stays flat."""

    def __init__(self) -> None:
        self.earlier = self.earlier_failures = 0
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024;"
            "CREATE TABLE met (key BLOB PRIMARY KEY) WITHOUT ROWID"
        )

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
        self._database.close()

    def _add(self, input_key: bytes) -> bool:
        try:
            added = self._database.execute("INSERT OR IGNORE INTO met VALUES (?)", (input_key,))
        except sqlite3.OperationalError as error:
            raise FacepinError(f"the list of inputs cannot be kept in TMPDIR: {error}") from error
        return added.rowcount == 1
