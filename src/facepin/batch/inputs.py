"""From the command's arguments to a stream of inputs."""

import codecs
import glob
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from facepin.batch.tasks import Task, absolute, is_uri
from facepin.errors import FacepinError, needs_extra
from facepin.media.folders import walk

STDIN = "-"
_BLOCK = 2**16


class Inputs:
    """Files, folders, globs, URIs, Parquet tables, and `-` for a list on standard input.

    A named file is taken whatever its suffix; folders and globs give those with `suffixes`.
    """

    def __init__(
        self, arguments: Sequence[str] | None, suffixes: frozenset[str], leave_out: Path | None
    ) -> None:
        if not arguments and sys.stdin.isatty():
            raise FacepinError("give files, folders or globs, or a list on standard input")
        self.arguments = list(arguments or [STDIN])
        self._suffixes, self._leave_out = suffixes, leave_out
        self._list: Any = None

    def __iter__(self) -> Iterator[Task]:
        for argument in self.arguments:
            for name in self._listed() if argument == STDIN else [argument]:
                yield from self._expanded(name, may_be_table=argument != STDIN)

    @property
    def lone_file(self) -> str | None:
        """The input, if there is plainly just one."""
        name = self.arguments[0]
        if len(self.arguments) > 1 or name == STDIN or is_uri(name) or is_table(name):
            return None
        return None if _is_folder(name) or _is_glob(name) else name

    @property
    def folders(self) -> list[Path]:
        """The local folders that are searched to any depth."""
        deep = (_split_glob(a)[0] for a in self.arguments if "**" in a and _is_glob(a))
        return [*deep, *(Path(name) for name in self.arguments if _is_folder(name))]

    @property
    def root(self) -> Path:
        """The deepest folder that holds every argument; a list's names start from here."""

        def base(name: str) -> str:
            if name == STDIN or is_uri(name) or is_table(name):
                return "."
            if _is_glob(name):
                return str(_split_glob(name)[0])
            return name if _is_folder(name) else str(Path(name).parent)

        try:
            return Path(os.path.commonpath([absolute(base(name)) for name in self.arguments]))
        except ValueError:  # on different drives
            return Path.cwd()

    def count(self) -> int | None:
        """How many there are, by a pass of its own; None if they can be read only once."""
        if STDIN not in self.arguments:
            return sum(1 for _ in self)
        stream = self._list or sys.stdin
        if len(self.arguments) > 1 or not stream.seekable() or not hasattr(os, "pread"):
            return None
        starts = range(0, os.fstat(stream.fileno()).st_size, _BLOCK)
        blocks = (os.pread(stream.fileno(), _BLOCK, start) for start in starts)
        return sum(block.count(b"\n") + block.count(b"\0") for block in blocks)

    def make_repeatable(self) -> None:
        import shutil
        import tempfile

        if STDIN in self.arguments and self._list is None:
            self._list = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as we do)
            shutil.copyfileobj(sys.stdin.buffer, self._list)

    def _listed(self) -> Iterator[str]:
        """One name a line, or NUL between names as from `find -print0`."""
        stream: Any = self._list or sys.stdin.buffer
        if self._list:
            stream.seek(0)
        block = stream.read1().removeprefix(codecs.BOM_UTF8)
        separator, rest = b"\0" if b"\0" in block else b"\n", b""
        while block or rest:
            *names, rest = (rest + (block or separator)).split(separator)
            yield from filter(None, (os.fsdecode(name.removesuffix(b"\r")) for name in names))
            block = block and stream.read1()

    def _expanded(self, name: str, may_be_table: bool) -> Iterator[Task]:
        if may_be_table and (is_table(name) or is_uri(name)):
            with needs_extra("parquet"):
                from facepin.batch import remote

            yield from remote.table(name) if is_table(name) else remote.files(name, self._suffixes)
        elif _is_folder(name):
            yield from (Task(str(path)) for path in self._walk(Path(name)))
        elif _is_glob(name):
            matched = False
            for path in self._matches(*_split_glob(name)):
                matched = True
                yield Task(str(path))
            if not matched:
                yield Task(name)  # reading it reports that there is no such file
        else:
            yield Task(name)

    def _walk(self, folder: Path) -> Iterator[Path]:
        try:
            yield from walk(folder, self._suffixes, self._leave_out)
        except OSError:
            yield folder  # reading it reports why it cannot be listed

    def _matches(self, base: Path, parts: Sequence[str]) -> Iterator[Path]:
        """`glob` itself gives `**` no stable order, and goes round loops of links."""
        if not _is_folder(str(base)):
            if not parts and base.suffix.lower() in self._suffixes:
                yield base
        elif self._leave_out and base.resolve() == self._leave_out.resolve():
            return
        elif not parts or parts[0] == "**":
            tail = "/".join(parts[1:]) or "*"
            yield from (path for path in self._walk(base) if path.relative_to(base).match(tail))
        else:
            for name in sorted(glob.glob(parts[0], root_dir=base)):  # noqa: PTH207 (skips hidden)
                yield from self._matches(base / name, parts[1:])


def is_table(name: str) -> bool:
    return name.rstrip("/").lower().endswith(".parquet")


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)


def _has_wildcard(text: str) -> bool:
    return any(character in text for character in "*?[")


def _is_glob(name: str) -> bool:
    return _has_wildcard(name) and not is_uri(name) and not os.path.lexists(name)


def _split_glob(pattern: str) -> tuple[Path, Sequence[str]]:
    parts = Path(pattern).parts
    plain = list(takewhile(lambda part: not _has_wildcard(part), parts))
    return Path(*plain), parts[len(plain) :]
