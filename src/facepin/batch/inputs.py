"""From a run's arguments to a stream of inputs."""

import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path

from facepin.batch.lists import FileList
from facepin.batch.names import absolute, is_uri, local_path, without_query
from facepin.batch.summary import Skipped
from facepin.batch.tasks import MEDIA_SUFFIXES, Task
from facepin.errors import FacepinError, needs_extra
from facepin.files import StrPath
from facepin.media.folders import walk
from facepin.media.unsupported import unsupported_kind
from facepin.media.video import is_text_with_video_suffix

STDIN = "-"
Paths = StrPath | Iterable[StrPath]
_OnSkipped = Callable[[Path, str], object]


class Inputs:
    """Files, folders, globs, URIs, Parquet tables, and `-` for a list on standard input.

    Args:
        paths: one of those, or several.
        suffixes: those that folders and globs give. A named file is taken whatever its suffix.
        leave_out: the folder of the run's outputs, which is not searched.
    """

    def __init__(self, paths: Paths, suffixes: frozenset[str], leave_out: Path | None) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.arguments: list[str] = [os.fspath(path) for path in several]
        self._suffixes, self._leave_out = suffixes, leave_out
        self._list = FileList() if STDIN in self.arguments else None

    def tasks(self, skipped: Skipped | None = None) -> Iterator[Task]:
        """The inputs in order. What folders hold in other formats is counted in `skipped`."""
        return self._tasks(self.arguments, skipped or Skipped())

    @property
    def lone_file(self) -> str | None:
        """The input, if there is plainly just one."""
        if len(self.arguments) != 1:
            return None
        name = self.arguments[0]
        many = name == STDIN or is_uri(name) or is_table(name) or _is_folder(name) or _is_glob(name)
        return None if many else name

    @property
    def folders(self) -> list[Path]:
        """The local folders that are searched to any depth."""
        deep = (_split_glob(a)[0] for a in self.arguments if "**" in a and _is_glob(a))
        paths = filter(None, map(local_path, self.arguments))
        return [*deep, *(Path(path) for path in paths if _is_folder(path))]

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
        except ValueError:  # there are none, or they are on different drives
            return Path.cwd()

    def count(self) -> int | None:
        """How many there are, by a pass of its own; None if they can be read only once."""
        if self._list is None:
            return sum(1 for _ in self.tasks())
        return self._list.count() if len(self.arguments) == 1 else None

    def make_repeatable(self) -> None:
        """Allow more than one pass."""
        if self._list:
            self._list.make_repeatable()

    def outside_buckets(self) -> Iterator[Task]:
        """A pass of its own over the inputs that local arguments give."""
        self.make_repeatable()
        return self._tasks(filter(local_path, self.arguments), Skipped())

    def named_files(self) -> Iterator[StrPath | int]:
        """The local files that the arguments themselves are, lists and tables included."""
        if self._list:
            yield from self._list.descriptors()
        for path in filter(None, map(local_path, self.arguments)):
            yield from walk(path, {".parquet"}) if is_table(path) and _is_folder(path) else [path]

    def all_files(self) -> Iterator[StrPath | int]:
        """Every local file that the run reads."""
        paths = (local_path(task.name) for task in self.outside_buckets() if task.data is None)
        return chain(self.named_files(), filter(None, paths))

    def _tasks(self, arguments: Iterable[str], skipped: Skipped) -> Iterator[Task]:
        for argument in arguments:
            if argument == STDIN:
                for name in self._list or ():
                    yield from self._local(name, skipped)
            elif is_table(argument) or is_uri(argument):
                yield from self._through_arrow(argument, skipped)
            else:
                yield from self._local(argument, skipped)

    def _through_arrow(self, name: str, skipped: Skipped) -> Iterator[Task]:
        with needs_extra("parquet"):
            from facepin.batch import remote

        if is_table(name):
            yield from remote.table(name)
        elif remote.is_folder(name):
            yield from self._wanted(name, remote.files(name), skipped)
        else:
            yield Task(name)

    def _local(self, name: str, skipped: Skipped) -> Iterator[Task]:
        if _is_folder(name):
            yield from self._wanted(name, _as_tasks(self._walk(Path(name), skipped.add)), skipped)
        elif _is_glob(name):
            paths = self._matches(*_split_glob(name), skipped.add)
            # Reading a glob that matches nothing reports that there is no such file.
            yield from self._wanted(name, _as_tasks(paths), skipped, otherwise=[Task(name)])
        else:
            yield Task(name)

    def _wanted(
        self, argument: str, found: Iterable[Task], skipped: Skipped, otherwise: Sequence[Task] = ()
    ) -> Iterator[Task]:
        """Those of one argument's files that the job takes; `otherwise` if it has no media."""
        skipped_before, any_taken = skipped.counts.total(), False
        for task in found:
            name = without_query(task.name)
            if is_text_with_video_suffix(name):
                continue
            suffix = name[name.rfind(".") :].lower()
            # A folder that could not be listed is passed on, so that reading it reports why.
            if suffix in self._suffixes or _is_folder(name):
                any_taken = True
                yield task
            elif kind := "video" if suffix in MEDIA_SUFFIXES else unsupported_kind(name):
                skipped.add(name, kind)
        if any_taken:
            return
        if skipped.counts.total() > skipped_before:
            skipped.folders.append(argument)
        else:
            yield from otherwise

    def _walk(self, folder: Path, on_skipped: _OnSkipped) -> Iterator[Path]:
        try:
            yield from walk(folder, MEDIA_SUFFIXES, self._leave_out, on_skipped)
        except OSError:
            yield folder

    def _matches(self, base: Path, parts: Sequence[str], on_skipped: _OnSkipped) -> Iterator[Path]:
        """`glob` itself gives `**` no stable order, and goes round loops of links."""
        if not _is_folder(str(base)):
            if not parts:
                yield base
        elif self._leave_out and base.resolve() == self._leave_out.resolve():
            return
        elif not parts or parts[0] == "**":
            pattern = "/".join(parts[1:]) or "*"

            def matches(path: Path) -> bool:
                return path.relative_to(base).match(pattern)

            paths = self._walk(base, lambda path, kind: matches(path) and on_skipped(path, kind))
            yield from filter(matches, paths)
        else:
            for name in sorted(glob.glob(parts[0], root_dir=base)):  # noqa: PTH207 (skips hidden)
                yield from self._matches(base / name, parts[1:], on_skipped)


def or_standard_input(paths: list[str] | None) -> list[str]:
    """A command's arguments, which in a pipe may be left out."""
    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        raise FacepinError("give files, folders or globs, or a list on standard input")
    return paths or [STDIN]


def is_table(name: str) -> bool:
    """Whether `name` is that of a Parquet file, or of a folder of them."""
    return without_query(name).rstrip("/").lower().endswith(".parquet")


def _as_tasks(paths: Iterable[Path]) -> Iterator[Task]:
    return (Task(str(path)) for path in paths)


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)


def _has_wildcard(text: str) -> bool:
    return any(character in text for character in "*?[")


def _is_glob(name: str) -> bool:
    return _has_wildcard(name) and not is_uri(name) and not os.path.lexists(name)


def _split_glob(pattern: str) -> tuple[Path, Sequence[str]]:
    """The folder before the first wildcard, and the parts from there on."""
    parts = Path(pattern).parts
    plain = list(takewhile(lambda part: not _has_wildcard(part), parts))
    return Path(*plain), parts[len(plain) :]
