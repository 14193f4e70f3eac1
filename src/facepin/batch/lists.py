"""A list of files on standard input."""

import codecs
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from facepin.errors import FacepinError

_BLOCK = 2**16
# NULs also separate the names from `find -print0`, but none of those is a lone slash or line break.
_UTF_16 = re.compile(rb"\A(\xff\xfe|\xfe\xff|\0[^\0]?\0)|\0[/\\\r\n]\0|\0\.\0(\w\0){2}")


class FileList:
    """One name a line, or NUL between names as from `find -print0`.

    Raises:
        FacepinError: standard input is closed.
    """

    def __init__(self) -> None:
        if sys.stdin is None:
            raise FacepinError("standard input is closed: give files, folders or globs")
        self._stream: Any = sys.stdin.buffer
        self._copied = False

    def __iter__(self) -> Iterator[str]:
        """The names, as they arrive. A list in UTF-16 is a `FacepinError`."""
        blocks = self._blocks()
        block = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        if _UTF_16.search(block):
            raise FacepinError("the list of files is UTF-16, not UTF-8 text: save it as UTF-8")
        is_typed = b"\0" not in block
        separator, unfinished = re.compile(rb"[\r\n]" if is_typed else rb"\0"), b""
        while block or unfinished:
            *names, unfinished = separator.split(unfinished + block) if block else (unfinished, b"")
            decoded = map(os.fsdecode, names)
            yield from filter(None, map(_tidied, decoded) if is_typed else decoded)
            block = next(blocks, b"")

    def _blocks(self) -> Iterator[bytes]:
        place = 0
        while True:
            if self._copied:  # another pass may have run since the last block
                self._stream.seek(place)
            if not (block := self._stream.read1()):
                return
            place += len(block)
            yield block

    def descriptors(self) -> list[int]:
        """That of the file which holds the list, if standard input has one."""
        try:
            return [sys.stdin.fileno()]
        except OSError:
            return []

    def make_repeatable(self) -> None:
        """Read the whole list now, so that it can be gone through more than once."""
        import shutil
        import tempfile

        if not self._copied:
            self._stream = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as we do)
            shutil.copyfileobj(sys.stdin.buffer, self._stream)
            self._stream.flush()
            self._copied = True

    def count(self) -> int | None:
        """How many names it has, without moving through it; None if it comes through a pipe."""
        if not (self._stream.seekable() and hasattr(os, "pread")):
            return None
        file = self._stream.fileno()
        blocks = (os.pread(file, _BLOCK, at) for at in range(0, os.fstat(file).st_size, _BLOCK))
        return sum(block.count(b"\n") + block.count(b"\0") for block in blocks)


def _tidied(line: str) -> str:
    """Without stray spaces, or the quotes of Windows' "Copy as path", unless a file has them."""
    name = line.strip()
    if name.startswith('"') and name.endswith('"'):
        name = name[1:-1]
    return line if name == line or os.path.lexists(line) else name
