"""The mark on a folder of labels that is being written, which outlives an interruption.

Each file of such a folder is whole, so nothing else would show that most of them are missing.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from facepin.errors import LabelError

NAME = "labels.unfinished.txt"
_EXPLANATION = "`facepin convert` has not finished writing this folder: run the same command again"


@contextmanager
def marked(folder: Path) -> Iterator[None]:
    """Keep the mark in `folder` until the block has succeeded."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NAME).write_text(f"{_EXPLANATION}.\n")
    yield
    (folder / NAME).unlink()


def refuse(folders: Iterable[Path]) -> None:
    """Raise if one of these folders, or any above them, bears the mark."""
    given = {folder.resolve() for folder in set(folders)}
    for folder in given.union(*(folder.parents for folder in given)):
        if (folder / NAME).is_file():
            raise LabelError(f"{folder}: {_EXPLANATION}")
