"""The masks file of a review, which is whole and current on disk after every edit."""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryFile
from threading import RLock
from typing import IO

from filelock import FileLock, Timeout

from facepin.edit.masks.edits import Edit
from facepin.edit.masks.file import file_stamp, fingerprint, read_entries, read_frame
from facepin.edit.masks.frames import FrameMasks
from facepin.edit.masks.lines import Checked, End, Entry, Start, to_line
from facepin.edit.masks.painting import Shape
from facepin.edit.masks.sections import Section
from facepin.errors import FacepinError
from facepin.files import atomic
from facepin.pages.endpoints import ConflictError
from facepin.pages.review.doubts import DoubtFinder


class Store:
    """The user's edits come first in the file, and the scan's lines are added at its end.

    So a file that is cut short loses the end of its scan, which shows, and never only edits.

    Raises:
        FacepinError: the file is faulty, cannot be written, or is open in another review.
    """

    def __init__(self, path: Path) -> None:
        if not os.access(path.parent, os.W_OK):
            raise FacepinError(
                f"cannot write in {path.parent}: give --masks FILE in a folder that you can"
            )
        self.path = path
        self.sections: dict[str, Section] = {}
        self.doubts: dict[str, DoubtFinder] = {}
        self.lock = RLock()
        """To be held while reading `sections` or `doubts`."""
        self.revision = 0
        """Rises with each change to an edit."""
        self._file_lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            self._file_lock.acquire(blocking=False)
        except Timeout:
            raise FacepinError(f"{path} is open in another `facepin review`") from None
        self._scan_start = 0
        self._stamp: tuple[int, int] | None = None
        try:
            if path.exists():
                self._load()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file_lock.release()

    def section_for(self, image: str, source: Path, shape: Shape, margin: float) -> Section:
        """The one for this photo or video. If there is none, it is begun in this style."""
        start = Start(fingerprint(source), shape, margin)
        with self.lock:
            section = self._section(image)
            if section.start is None:
                self.append(image, start)
            elif section.start.fingerprint != start.fingerprint:
                raise FacepinError(
                    f"the masks for {image} in {self.path} were made for other footage: "
                    "remove its lines there, or name a new file with --masks"
                )
            if section.finished:
                section.check(section.edits, len(section.offsets), section.largest_size)
            return section

    def append(self, image: str, entry: Start | FrameMasks | End) -> None:
        """Add the scan's next line."""
        with self.lock:
            self._check_untouched()
            line, end = to_line(image, entry), self._stamp[0] if self._stamp else 0
            try:
                with self.path.open("ab") as file:
                    file.write(line)
            except OSError:  # on a full disk, half a line would spoil the file
                os.truncate(self.path, end)
                raise
            finally:
                self._stamp = file_stamp(self.path)
            self._add(image, entry, end - self._scan_start)

    def frame(self, section: Section, number: int) -> FrameMasks | None:
        """As the scan found it; None if it has not come that far."""
        with self.lock:
            if not 0 <= number < len(section.offsets):
                return None
            self._check_untouched()
            with self.path.open("rb") as file:
                return read_frame(file, self._scan_start + section.offsets[number])

    def version(self, section: Section) -> str:
        return hashlib.sha256(_change_lines(section)).hexdigest()[:16]

    def replace_changes(self, section: Section, changes: list[Edit | Checked], version: str) -> str:
        """Save changes that were made to those of `version`, and return their new one."""
        with self.lock:
            self._check_untouched()
            # A request whose answer was lost is sent again.
            if version != self.version(section) and changes != section.changes:
                raise ConflictError(f"{section.image} was edited in another tab")
            with TemporaryFile(dir=self.path.parent) as scan:
                with self.path.open("rb") as file:  # Windows replaces no file that is open
                    file.seek(self._scan_start)
                    shutil.copyfileobj(file, scan)
                earlier, section.changes = section.changes, changes
                try:
                    self._rewrite(scan)
                except OSError:
                    section.changes = earlier
                    raise
            self.revision += 1
            return self.version(section)

    def copy_to(self, path: Path) -> int:
        """Returns the copy's `revision`."""
        with self.lock:
            self._check_untouched()
            shutil.copyfile(self.path, path)
            return self.revision

    def _load(self) -> None:
        with TemporaryFile(dir=self.path.parent) as scan:

            def take(image: str, entry: Entry, line: bytes, offset: int) -> None:
                if isinstance(entry, Edit | Checked):
                    self._section(image).changes.append(entry)
                else:
                    self._add(image, entry, scan.tell())
                    scan.write(line.rstrip() + b"\n")

            read_entries(self.path, take)
            for section in self.sections.values():
                section.check_started(self.path)
            self._rewrite(scan)

    def _rewrite(self, scan: IO[bytes]) -> None:
        with atomic(self.path) as draft, draft.open("wb") as file:
            file.writelines(map(_change_lines, self.sections.values()))
            scan_start = file.tell()
            scan.seek(0)
            shutil.copyfileobj(scan, file)
            file.flush()
            os.fsync(file.fileno())
        self._scan_start, self._stamp = scan_start, file_stamp(self.path)

    def _section(self, image: str) -> Section:
        if image not in self.sections:
            self.sections[image] = Section(image)
            self.doubts[image] = DoubtFinder(self.sections[image])
        return self.sections[image]

    def _add(self, image: str, entry: Start | FrameMasks | End, offset: int) -> None:
        self._section(image).add(entry, offset)
        if isinstance(entry, FrameMasks):
            self.doubts[image].add(entry)

    def _check_untouched(self) -> None:
        if file_stamp(self.path) != self._stamp:
            raise FacepinError(
                f"another program has changed {self.path}: start `facepin review` again"
            )


def _change_lines(section: Section) -> bytes:
    return b"".join(to_line(section.image, change) for change in section.changes)
