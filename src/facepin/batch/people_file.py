"""The people of each video, kept beside the table so that a resumed run still knows them."""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from facepin.batch.ledger import Ledger
from facepin.batch.results import Results, append
from facepin.batch.tasks import Outcome
from facepin.encoding import rounded
from facepin.errors import FacepinError
from facepin.files import atomic
from facepin.measuring.people import Person
from facepin.measuring.timeline import Event


class WithPeople(Results):
    """A table, and a file with a line for each of its inputs: the name, a tab, and its people.

    Args:
        table: where the rows go.
        path: of that file.
        products: the files that `finish` makes.
        finish: is called with `self` once the table is whole.
    """

    def __init__(
        self,
        table: Results,
        path: Path,
        products: Sequence[Path],
        finish: Callable[["WithPeople"], None],
    ) -> None:
        super().__init__(table.format)
        self.resumable = table.resumable
        self._table, self._path, self._products, self._finish = table, path, products, finish

    def files(self) -> list[Path]:
        return [*self._table.files(), *self._products]

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[None]:
        with self._table.open(ledger):
            inputs_in_table = ledger.count_stored()[0]
            kept = self._keep(ledger.is_stored if inputs_in_table else lambda _: False)
            if self._products and kept < inputs_in_table:
                raise FacepinError(
                    f"{self._path} is missing or incomplete, and with it the earlier inputs' "
                    "events: start again with --overwrite instead of --resume"
                )
            try:
                yield
            finally:
                self._file.close()
        self._finish(self)

    def drop_stale(self, ledger: Ledger) -> None:
        self._table.drop_stale(ledger)
        self._file.close()
        self._keep(ledger.is_stored)

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        name = json.dumps(outcome.task.stored_name)
        people = json.dumps(list(map(_as_json, outcome.people)), separators=(",", ":"))
        append(self._file, f"{name}\t{people}\n".encode())  # first, so that no row is without it
        self._table.add(outcome, ledger)

    def people(self) -> Iterator[tuple[str, Person]]:
        """Each one with the name of its video, in the table's order."""
        for name, line in self._lines():
            for fields in json.loads(line.partition(b"\t")[2]):
                yield name, _from_json(fields)

    def _keep(self, is_kept: Callable[[str], bool]) -> int:
        """Drop the lines of all other inputs, be ready to add more, and count those left."""
        count = 0
        with atomic(self._path) as draft, draft.open("wb") as file:
            for name, line in self._lines():
                if is_kept(name):
                    file.write(line)
                    count += 1
        self._file = self._path.open("ab")
        return count

    def _lines(self) -> Iterator[tuple[str, bytes]]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            for line in file:
                if line.startswith(b'"') and line.endswith(b"]\n"):  # the last may be cut short
                    yield json.loads(line.partition(b"\t")[0]), line


def _as_json(person: Person) -> dict[str, object]:
    curves = {name: rounded(points, 3) for name, points in person.curves.items()}
    thumbnail = person.thumbnail and base64.b64encode(person.thumbnail).decode()
    return person._asdict() | {"curves": curves, "thumbnail": thumbnail}


def _from_json(fields: dict[str, Any]) -> Person:
    person = Person(**fields)
    return person._replace(
        events=[Event(*event) for event in person.events],
        curves={
            name: np.array(points, float).reshape(-1, 2) for name, points in person.curves.items()
        },
        thumbnail=person.thumbnail and base64.b64decode(person.thumbnail),
    )
