"""Temporary files that do not outlive `kill -9` for long.

Each has a lock file beside it, which its process holds. One whose lock is free was abandoned.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

_PREFIX, _LOCK_SUFFIX = ".facepin-", ".lock"


@contextmanager
def reserved(folder: Path, tag: str, suffix: str = "") -> Iterator[Path]:
    """Yield a hidden, unused path in `folder`, and remove whatever is there afterwards.

    The same `tag` gives the same path unless that is in use, so an abandoned draft is cleared by
    the next attempt at the same work.
    """
    for slot in count():
        path = folder / f"{_PREFIX}{tag}-{slot}{suffix}"
        with _try_lock(path) as held:
            if held:
                _remove(path)
                try:
                    yield path
                finally:
                    _remove(path)
                return


@contextmanager
def scratch_folder(*, tidy: bool = False) -> Iterator[Path]:
    """Yield a private temporary folder. `tidy` first removes those of killed processes."""
    import tempfile

    parent = Path(tempfile.gettempdir())
    if tidy:
        remove_abandoned(parent, recursive=False)
    with reserved(parent, os.urandom(6).hex()) as folder:
        folder.mkdir(0o700)
        yield folder


def remove_abandoned(folder: Path, *, recursive: bool) -> None:
    """Remove the drafts in `folder` that no running process holds."""
    for parent, folders, files in os.walk(folder):
        names = {
            name.removesuffix(_LOCK_SUFFIX) for name in folders + files if name.startswith(_PREFIX)
        }
        for path in (Path(parent, name) for name in names):
            with suppress(OSError), _try_lock(path) as held:  # it may be another user's
                if held:
                    _remove(path)
        folders[:] = [name for name in folders if recursive and name not in names]


def _remove(path: Path) -> None:
    if path.is_dir():
        import shutil

        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


# `filelock` would add 7% to a run over one photo, just by being imported.
if sys.platform == "win32":

    @contextmanager
    def _try_lock(path: Path) -> Iterator[bool]:
        try:  # Windows deletes such a file when its process ends
            lock = os.open(f"{path}{_LOCK_SUFFIX}", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            yield False
            return
        with os.fdopen(lock):
            yield True

else:
    import fcntl

    @contextmanager
    def _try_lock(path: Path) -> Iterator[bool]:
        name = f"{path}{_LOCK_SUFFIX}"
        lock = os.open(name, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = os.path.samestat(os.fstat(lock), os.lstat(name))  # its holder may have just left
        except (BlockingIOError, FileNotFoundError):
            held = False
        except OSError:  # a file system without locks must still take outputs
            held = True
        try:
            yield held
        finally:
            if held:
                Path(name).unlink(missing_ok=True)
            os.close(lock)
