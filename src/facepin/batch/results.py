"""Where results go, and how an interrupted run picks them up again."""

import csv
import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from facepin.batch.formats import Format, StoredFormat
from facepin.batch.ledger import Ledger
from facepin.errors import FacepinError
from facepin.files import atomic

NOTE_FORMAT = 1


class Sink(Protocol):
    def __call__(self, lines: bytes | Path, /) -> None:
        """Store all the lines of one input."""


class Results(Protocol):
    def open(self, ledger: Ledger) -> AbstractContextManager[Sink]:
        """Tell `ledger` what is already done, and take the rest."""


@dataclass
class Policy:
    """What to do about earlier results."""

    settings: dict[str, Any]
    """All that decides the results, as JSON."""
    resume: bool = False
    overwrite: bool = False

    def continues(self, name: object, exists: bool) -> bool:
        """Whether to build on earlier results; raises if they would be lost unasked."""
        if exists and not (self.resume or self.overwrite):
            raise FacepinError(
                f"{name} already holds results: add --resume to go on with them, "
                "or --overwrite to start again"
            )
        return exists and self.resume

    @property
    def note(self) -> dict[str, Any]:
        return {"format": NOTE_FORMAT, "settings": self.settings}

    def checked_note(self, name: object, text: bytes | None) -> dict[str, Any]:
        """The note that an earlier run left, if that run had our settings."""
        advice = "choose another output, or start again with --overwrite instead of --resume"
        try:
            note: dict[str, Any] = json.loads(text or b"")
            newer, then = note["format"] > NOTE_FORMAT, dict(note["settings"])
        except (ValueError, KeyError, TypeError):
            raise FacepinError(f"nothing says which settings made {name}: {advice}") from None
        if newer:
            raise FacepinError(f"{name} was made by a later release: upgrade facepin")
        if changes := [
            f"{setting} {then.get(setting)} (now {self.settings.get(setting)})"
            for setting in then | self.settings
            if then.get(setting) != self.settings.get(setting)
        ]:
            raise FacepinError(f"{name} was made with {', '.join(changes)}: {advice}")
        return note


@dataclass
class StandardOutput:
    format: Format

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[Sink]:
        self.write(self.format.header())
        yield self.write

    @staticmethod
    def write(lines: bytes | Path) -> None:
        append(sys.stdout.buffer, lines)


class NoResults:
    def open(self, ledger: Ledger) -> AbstractContextManager[Sink]:
        return nullcontext(lambda lines: None)


@dataclass
class Journal:
    """A file that grows by one input at a time, with a hidden note of its settings beside it."""

    path: Path
    format: StoredFormat
    policy: Policy

    @property
    def note_path(self) -> Path:
        return self.path.with_name(f".{self.path.name.lstrip('.')}.run")

    @property
    def begun(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    @contextmanager
    def open(self, ledger: Ledger) -> Iterator[Sink]:
        with self.locked() as file:
            yield self.start(file, ledger, self.policy.continues(self.path, self.begun))
            os.fsync(file.fileno())

    @contextmanager
    def locked(self) -> Iterator[BinaryIO]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            try:
                # This kind of lock ends with its process, and forked workers do not inherit it.
                with suppress(AttributeError):  # Windows has none
                    os.lockf(file.fileno(), os.F_TLOCK, 0)
            except (BlockingIOError, PermissionError):
                raise FacepinError(f"another run is writing {self.path}") from None
            yield file

    def start(self, file: BinaryIO, ledger: Ledger, continues: bool) -> Sink:
        file.truncate(self._recall(file, ledger) if continues else 0)
        self._write_note()
        if not file.seek(0, os.SEEK_END):
            append(file, self.format.header())

        def add(lines: bytes | Path) -> None:
            if isinstance(lines, Path):  # a video's lines do not show whether they are all there
                self._write_note(video=[file.tell(), file.tell() + lines.stat().st_size])
            append(file, lines)

        return add

    def _recall(self, file: BinaryIO, ledger: Ledger) -> int:
        """Tell `ledger` of the whole inputs in the file, and return where they end."""
        text = self.note_path.read_bytes() if self.note_path.exists() else None
        video_start, video_end = self.policy.checked_note(self.path, text).get("video", (0, 0))
        if video_start < file.seek(0, os.SEEK_END) < video_end:
            file.truncate(video_start)
        end = file.seek(0)
        try:
            for record in self.format.scan(file):
                ledger.recall(record.key, record.failed)
                end = record.end
        except (ValueError, KeyError, TypeError, csv.Error) as error:
            raise FacepinError(
                f"{self.path} is damaged after byte {end}: mend or remove that line ({error})"
            ) from error
        return end

    def _write_note(self, **more: object) -> None:
        with atomic(self.note_path) as draft:
            draft.write_text(json.dumps(self.policy.note | more))


def append(file: BinaryIO, lines: bytes | Path) -> None:
    if isinstance(lines, Path):
        import shutil

        with lines.open("rb") as waiting:
            shutil.copyfileobj(waiting, file)
        lines.unlink()
    else:
        file.write(lines)
    file.flush()
