"""Writing files so that nothing is lost."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facepin.drafts import reserved
from facepin.errors import FacepinError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Write a file so that it appears whole or not at all.

    Args:
        path: the file, whose folder is made if need be. If it exists, the new one gets its
            permissions. If it is a link, the link is replaced and its target is left alone.

    Yields:
        A hidden neighbour with the same suffix, which replaces `path` if the block succeeds.

    Raises:
        OSError: the folder cannot be written to.

    Example:
        >>> with atomic("notes/today.txt") as draft:
        ...     _ = draft.write_text("whole")
        >>> Path("notes/today.txt").read_text()
        'whole'
    """
    path = Path(path)
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    replaced = path.stat() if path.is_file() else None
    tag = f"{zlib.crc32(os.fsencode(path.name)):08x}"  # the name itself may be as long as allowed
    with reserved(path.parent, tag, path.suffix) as draft:
        if replaced:
            draft.touch(0o600, exist_ok=False)  # a private file's draft is private too
        yield draft
        if replaced:
            _copy_permissions(replaced, draft)
        draft.replace(path)


def _copy_permissions(source: os.stat_result, target: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away
            os.chown(target, -1, source.st_gid)
            os.chown(target, source.st_uid, -1)
    with suppress(OSError):  # a memory card has no permissions
        target.chmod(stat.S_IMODE(source.st_mode))


def require_suffix(output: Path, suffix: str) -> None:
    """Raise a `FacepinError` unless `output` can be a file that ends in the lower-case `suffix`."""
    if output.suffix.lower() != suffix or output.is_dir():
        raise FacepinError(f"{output}: the output is a file whose name ends in {suffix}")


def refuse_overwrite(output: StrPath | list[Path], inputs: Iterable[StrPath | int]) -> None:
    """Raise a `FacepinError` if an output is one of `inputs`, under whatever name or link.

    Args:
        output: one path, or a list of them.
        inputs: paths or file descriptors, which are gone through only if an output exists.
    """
    outputs = output if isinstance(output, list) else [output]
    existing = {identity: path for path in outputs if (identity := file_identity(path))}
    if not existing:
        return
    for identity in map(file_identity, inputs):
        if identity is not None and identity in existing:
            path = existing[identity]
            raise FacepinError(
                f"{path} is an input and would be overwritten: choose another output"
            )


def file_identity(path: StrPath | int) -> tuple[int, int] | None:
    """What all names of one file or folder have in common; None if there is none at `path`."""
    try:
        status = os.stat(path)  # noqa: PTH116 (it may be a descriptor)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
