"""Where records go, and how an interrupted run picks them up again."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from facepin.batch.formats import Format, Stored, StoredFormat
from facepin.batch.ledger import Ledger
from facepin.batch.names import Names, relative
from facepin.batch.notes import Note, Policy
from facepin.batch.tasks import Outcome
from facepin.errors import FacepinError
from facepin.files import atomic

_LOCK_SECONDS = 1  # the workers of a killed run hold its lock for a moment longer
_COPY_BYTES = 2**20


class Results:
    """What a run stores its records in. This base class discards them.

    A run calls `open`, then `drop_stale` if it must, then `add` for each input.
    """

    resumable = False

    def __init__(self, format: Format) -> None:
        self.format = format
        """`open` sets its `fields`, to those with which any earlier results were begun."""

    def files(self) -> list[Path]:
        """The local files that a fresh start would replace, so none may be an input."""
        return []

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[None]:
        """Tell `ledger` what is already stored, and be ready for more until the block ends."""
        yield

    def drop_stale(self, ledger: Ledger) -> None:
        """Remove the records that `ledger` says are to be made again."""

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        """Store all the lines of one input."""
        if isinstance(outcome.lines, Path):
            outcome.lines.unlink()


class StandardOutput(Results):
    """Records as they come, in one format on a terminal and in another otherwise."""

    def __init__(self, on_terminal: Format, in_pipe: Format) -> None:
        self.is_terminal = sys.stdout.isatty()
        super().__init__(on_terminal if self.is_terminal else in_pipe)

    def write(self, lines: bytes | Path) -> None:
        """Print some whole lines."""
        if hasattr(sys.stdout, "buffer"):
            append(sys.stdout.buffer, lines)
        else:  # a notebook's takes only text
            sys.stdout.write((lines.read_bytes() if isinstance(lines, Path) else lines).decode())

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[None]:
        self.write(self.format.header())
        yield

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        self.write(outcome.lines)


class Journal(Results):
    """A text file that grows by one input at a time.

    Two hidden files lie beside it: `.NAME.run` is its `Note`, and `.NAME.inputs` holds the
    ledger's stamps.

    Args:
        note: what a fresh start writes.
        lists_outputs: its records say how many files each input made, so they are read even when
            they are being replaced.
    """

    resumable = True
    format: StoredFormat

    def __init__(
        self,
        path: Path,
        format: StoredFormat,
        note: Note,
        policy: Policy,
        *,
        lists_outputs: bool = False,
    ) -> None:
        super().__init__(format)
        self.path, self.note, self.policy = path, note, policy
        self.note_path, self.stamps_path = beside(path, "run"), beside(path, "inputs")
        self._lists_outputs = lists_outputs

    @property
    def begun(self) -> bool:
        """Whether the file holds anything."""
        return self.path.is_file() and self.path.stat().st_size > 0

    def files(self) -> list[Path]:
        return [self.path]

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[None]:
        with locked(self.path):
            if not self.format.holds_names:
                ledger.names = Names(None)
            if self.policy.continues(self.path, self.begun):
                self.adopt(self.stored_note(), self.path, self.records(), ledger)
                self.recall(ledger)
            else:
                if self._lists_outputs and self.begun:
                    self._recall_as_stale(ledger)
                self.clear()
            with self.appending(ledger):
                yield

    def stored_note(self) -> Note:
        """The note that an earlier run left."""
        text = self.note_path.read_bytes() if self.note_path.exists() else None
        return Note.from_json(text, self.path)

    def adopt(self, note: Note, results: Path, records: Iterable[Stored], ledger: Ledger) -> None:
        """Go on as the run that left `note` with `records` in the file `results` began."""
        note.require_settings(self.note.settings, results)
        note.unchanged_until = note.unchanged_until or results.stat().st_mtime_ns
        self.note, ledger.unchanged_until = note, note.unchanged_until
        if self.format.holds_names:
            near = self.path.parent.resolve()
            ledger.find_folder(records, near / note.folder if note.folder else None, near)
        if self.stamps_path.exists():
            with self.stamps_path.open("rb") as stamps:
                ledger.recall_stamps(stamps)

    def recall(self, ledger: Ledger) -> None:
        """Tell `ledger` of the whole inputs in the file, and cut off what follows them."""
        if self.note.video:
            video_start, video_end = self.note.video
            if video_start < self.path.stat().st_size < video_end:
                os.truncate(self.path, video_start)
        end = 0
        for record in self.records():
            ledger.recall(record)
            end = record.end
        if end < self.path.stat().st_size:
            os.truncate(self.path, end)

    def records(self) -> Iterator[Stored]:
        """The whole records in the file."""
        end = 0
        with self.path.open("rb") as file:
            try:
                for record in self.format.scan(file):
                    end = record.end
                    yield record
            except (ValueError, KeyError, TypeError) as error:
                raise FacepinError(
                    f"{self.path} is damaged after byte {end}: mend or remove that line ({error})"
                ) from error

    def clear(self) -> None:
        """Start again."""
        if self.begun:
            os.truncate(self.path, 0)
        self.stamps_path.unlink(missing_ok=True)

    @contextmanager
    def appending(self, ledger: Ledger) -> Iterator[None]:
        """Be ready for `add`."""
        self.format.fields = self.note.fields
        if ledger.names.folder is not None:
            self.note.folder = relative(ledger.names.folder, str(self.path.parent.resolve()))
        self.note.video = None
        self._write_note(self.note)
        with ExitStack() as stack:
            self._stamps = stack.enter_context(self.stamps_path.open("ab"))
            self._lines = self.path.open("ab")
            stack.callback(lambda: self._lines.close())  # `drop_stale` opens another
            if not self.begun:
                append(self._lines, self.format.header())
            yield
            sync(self._lines)

    def drop_stale(self, ledger: Ledger) -> None:
        self._lines.close()
        with (
            atomic(self.path.resolve()) as draft,
            draft.open("wb") as new,
            self.path.open("rb") as old,
        ):
            for record in self.records():
                if ledger.is_stale(record.name):
                    _copy_up_to(record.start, old, new)
                    old.seek(record.end)
            _copy_up_to(self.path.stat().st_size, old, new)
            sync(new)
        self._lines = self.path.open("ab")

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        append(self._stamps, ledger.stamp_line(outcome))  # first, so that no record is without one
        if isinstance(outcome.lines, Path):
            start = self.path.stat().st_size
            self._write_note(
                replace(self.note, video=(start, start + outcome.lines.stat().st_size))
            )
        append(self._lines, outcome.lines)

    def _recall_as_stale(self, ledger: Ledger) -> None:
        with suppress(FacepinError):  # damage is no reason not to start again
            for record in self.records():
                ledger.recall(record)
        ledger.mark_all_stale()

    def _write_note(self, note: Note) -> None:
        with atomic(self.note_path) as draft:
            draft.write_text(note.to_json())


def beside(path: Path, kind: str) -> Path:
    """The hidden file of this kind that belongs to `path`."""
    return path.with_name(f".{path.name.lstrip('.')}.{kind}")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs from `path`, or raise a `FacepinError` if one has it."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock_path = beside(path.resolve() if path.is_file() else path, "lock")
    try:
        held = filelock.FileLock(lock_path).acquire(_LOCK_SECONDS)
    except filelock.Timeout:
        raise FacepinError(f"another run is writing {path}") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, filelock does it
                lock_path.unlink()


def append(file: BinaryIO, lines: bytes | Path) -> None:
    """Write an outcome's lines, using up the file in which they may be waiting."""
    if isinstance(lines, Path):
        with lines.open("rb") as waiting:
            _copy_up_to(lines.stat().st_size, waiting, file)
        lines.unlink()
    else:
        file.write(lines)
    file.flush()


def sync(file: BinaryIO) -> None:
    """Wait until what was written would survive a power cut."""
    file.flush()
    os.fsync(file.fileno())


def _copy_up_to(end: int, source: BinaryIO, target: BinaryIO) -> None:
    while block := source.read(min(_COPY_BYTES, end - source.tell())):
        target.write(block)
