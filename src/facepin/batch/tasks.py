"""What travels between the command and its workers."""

import os
from pathlib import Path
from typing import Any, NamedTuple

Record = dict[str, Any]
"""One line of results: an image or a frame."""


class Task(NamedTuple):
    """One input."""

    name: str
    """As the results give it: a path, a URI, or the name in a table."""
    data: bytes | None = None
    """The encoded image, if a table held it."""


class Outcome(NamedTuple):
    name: str
    lines: bytes | Path
    """Its records, already encoded. A video's wait in a file, so that memory stays flat."""
    faces: int = 0
    error: str | None = None


def is_uri(name: str) -> bool:
    scheme, separator, _ = name.partition("://")
    return bool(separator) and scheme.isalnum()


def absolute(name: str) -> str:
    # Path.absolute would keep "..", and Path.resolve would ask the disk.
    return name if is_uri(name) else os.path.abspath(name)  # noqa: PTH100


def readable(text: str) -> str:
    """`text` with the bytes of a file name that are not UTF-8 written as \\xNN."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def key(name: str) -> bytes:
    """The same for every spelling of a path. Neighbours sort together, which suits a disk."""
    import hashlib

    folder, _, file = readable(absolute(name)).encode().rpartition(os.sep.encode())
    return b"".join(hashlib.blake2b(part, digest_size=10).digest() for part in (folder, file))
