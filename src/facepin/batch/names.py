"""Inputs' names: paths or URIs, of which many spellings may mean one file."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_real_folder = lru_cache(maxsize=256)(os.path.realpath)


def is_uri(name: str) -> bool:
    """Whether `name` starts with a scheme, such as `s3://`."""
    scheme, separator, _ = name.partition("://")
    return bool(separator) and scheme.isalnum()


def without_query(name: str) -> str:
    """A URI up to its `?`, or a path as it is."""
    return name.partition("?")[0] if is_uri(name) else name


def local_path(name: str) -> str | None:
    """The path that a name or `file://` URI stands for; None for any other URI."""
    if not is_uri(name):
        return name
    if not name.startswith("file://"):
        return None
    from urllib.parse import unquote, urlsplit

    return unquote(urlsplit(name, allow_fragments=False).path)


def absolute(name: str) -> str:
    """A path from the root and without `..`, or a URI as it is."""
    # Path.absolute would keep "..", and Path.resolve would ask the disk.
    return name if is_uri(name) else os.path.abspath(name)  # noqa: PTH100


def readable(text: str) -> str:
    r"""`text` with the bytes of a file name that are not UTF-8 written as \xNN."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """`readable`, and without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in readable(text))


def digest(name: str) -> bytes:
    """A hash under which the files of one folder sort together, which suits a disk."""
    import hashlib

    folder, _, file = readable(name).encode().rpartition(os.sep.encode())
    return b"".join(hashlib.blake2b(part, digest_size=10).digest() for part in (folder, file))


@dataclass(frozen=True)
class Names:
    """The names in one set of results, which start from the folder in which its run began."""

    folder: str | None
    """A real path; None for results that hold only the hashes of absolute paths."""

    def key(self, name: str) -> bytes:
        """The same for every spelling of a stored name, and after `folder` has been moved."""
        if self.folder is None or is_uri(name) or "\0" in name:
            return digest(absolute(name))
        parent, file = os.path.split(os.path.join(self.folder, name))  # noqa: PTH118 (quicker)
        path = os.path.join(_real_folder(parent), file)  # noqa: PTH118
        return digest(path.removeprefix(self.folder + os.sep))

    def alias(self, name: str) -> str | None:
        """What to store for a path from the working folder; None if it will do as it is."""
        if self.folder is None or is_uri(name) or not name or Path(name).is_absolute():
            return None
        return relative(name, self.folder)


def relative(path: str, start: str) -> str:
    """`path` as seen from the folder `start`."""
    try:
        return os.path.relpath(path, start)
    except ValueError:  # on different drives
        return absolute(path)


def first_holding(folders: Sequence[Path], names: Iterable[str]) -> Path:
    """The first of `folders` that has one of the relative `names`, or else the very first."""
    paths = [name for name in names if not (is_uri(name) or Path(name).is_absolute())]
    for folder in folders:
        if any(os.path.lexists(folder / path) for path in paths):
            return folder
    return folders[0]
