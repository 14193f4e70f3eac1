"""A masks file, which may cover many photos and videos."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, cast

from facepin.edit.masks.edits import Edit
from facepin.edit.masks.frames import FrameMasks
from facepin.edit.masks.lines import Checked, End, Entry, Start, from_line, to_line
from facepin.edit.masks.sections import Section
from facepin.errors import FacepinError, ImageError
from facepin.files import StrPath

_SAMPLES, _SAMPLE_BYTES = 256, 2**18
_LONGEST_LINE = 2**25  # bytes


def fingerprint(path: StrPath) -> str:
    """Of a file's content. One over 64 MiB is known by its size and by samples from all over it."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(str(size).encode())
            step = max(_SAMPLE_BYTES, (size - _SAMPLE_BYTES) // (_SAMPLES - 1))
            for start in range(0, size, step):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from error
    return digest.hexdigest()[:32]


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Its size, and when it was last written; None if it is missing."""
    status = path.stat() if path.exists() else None
    return (status.st_size, status.st_mtime_ns) if status else None


def write_scan(file: IO[bytes], image: str, start: Start, frames: Iterable[FrameMasks]) -> None:
    """Write the lines of one photo or video."""
    file.write(to_line(image, start))
    count = 0
    for frame in frames:
        file.write(to_line(image, frame))
        count += 1
    file.write(to_line(image, End(count)))


def read_entries(path: Path, take: Callable[[str, Entry, bytes, int], None]) -> None:
    """Call `take` with each line's image, entry, text and offset. Its errors get their place."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise FacepinError(f"{path}: {error.strerror}") from error
    with file:
        offset = 0
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            try:
                if line.strip():
                    take(*from_line(line), line, offset)
            except FacepinError as error:
                raise FacepinError(f"{path}, line {number}: {error}") from None
            offset += len(line)


def read_frame(file: IO[bytes], offset: int) -> FrameMasks:
    file.seek(offset)
    return cast(FrameMasks, from_line(file.readline())[1])


class MasksFile:
    """A masks file that has been checked from end to end. Its frames stay on disk.

    Raises:
        FacepinError: it cannot be read, or a line is faulty or missing.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        sections: dict[str, Section] = {}

        def take(image: str, entry: Entry, line: bytes, offset: int) -> None:
            section = sections.setdefault(image, Section(image))
            if isinstance(entry, Edit | Checked):
                section.changes.append(entry)
            else:
                section.add(entry, offset)

        read_entries(self.path, take)
        self._stamp = file_stamp(self.path)
        self._by_fingerprint: dict[str, list[Section]] = {}
        for section in sections.values():
            start = section.check_started(self.path)
            self._by_fingerprint.setdefault(start.fingerprint, []).append(section)

    def section_for(self, source: StrPath) -> Section:
        """The one for this content. Names count only to tell copies of one file apart.

        Raises:
            FacepinError: there is none, it is unfinished, or an edit in it is faulty.
        """
        sections = self._by_fingerprint.get(fingerprint(source), [])
        if not sections:
            raise FacepinError(f"{source}: the masks in {self.path} were made for other footage")
        path = Path(source).absolute().as_posix()
        section = max(sections, key=lambda s: len(s.image) * path.endswith(f"/{s.image}"))
        if not section.finished:
            raise FacepinError(
                f"{source}: the masks in {self.path} stop after {len(section.offsets):,} frames, "
                f'with no "frames" line to end them: let `facepin review` finish its search'
            )
        try:
            section.check(section.edits, len(section.offsets), section.largest_size)
        except FacepinError as error:
            raise FacepinError(f"{self.path}: {error}") from None
        return section

    def frames(self, section: Section) -> Iterator[FrameMasks]:
        with self.path.open("rb") as file:
            if file_stamp(self.path) != self._stamp:
                raise FacepinError(f"{self.path} has changed since the run began: start again")
            for offset in section.offsets:
                yield read_frame(file, offset)
