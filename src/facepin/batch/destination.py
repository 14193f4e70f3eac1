"""Where the pictures that a run writes go."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from facepin.batch.inputs import Inputs
from facepin.batch.tasks import absolute, is_uri
from facepin.errors import FacepinError
from facepin.files import StrPath, refuse_overwrite
from facepin.media import images, video

_OUTSIDE = "_"


@dataclass(frozen=True)
class Destination:
    """A folder that mirrors the inputs' folders below `root`.

    A name depends on its input alone, so workers and resumed runs agree without asking.
    """

    folder: Path
    root: Path
    replace: bool

    @classmethod
    def checked(cls, folder: Path, inputs: Inputs, replace: bool) -> Self:
        """Refuses a folder in which an output could land on an input, or be taken for one."""
        refuse_nonlocal(folder)
        if folder.suffix.lower() in images.SUFFIXES | video.SUFFIXES and not folder.exists():
            raise FacepinError(f"{folder} names one file: give a folder")
        real = folder.resolve()
        nearest = next(path for path in (real, *real.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise FacepinError(f"{folder}: {nearest} is not a folder that you may write to")
        sources: Iterable[StrPath] = inputs.folders
        if replace and real.exists():  # otherwise no file that is there now will be touched
            inputs.make_repeatable()
            sources = chain(sources, (task.name for task in inputs if "\0" not in task.name))
        for source in sources:
            if not is_uri(str(source)) and Path(os.path.realpath(source)).is_relative_to(real):
                raise FacepinError(
                    f"the output folder {folder} holds the input {source}: choose another"
                )
        return cls(folder, inputs.root, replace)

    def target(self, name: str, kept: Container[str], otherwise: str) -> Path:
        """The output for an input. A suffix that is not in `kept` gets `otherwise` added."""
        source = Path(name.partition("?")[0] if is_uri(name) else absolute(name))
        if source.suffix.lower() not in kept:
            source = Path(f"{source}{otherwise}")
            while source.exists():  # that neighbour's own output has this name
                source = Path(f"{source}{otherwise}")
        if not source.is_relative_to(self.root):
            parts = (part.strip(":\\/").replace("..", "__") for part in source.parts)
            return self.folder.joinpath(_OUTSIDE, *parts)
        first, *rest = source.relative_to(self.root).parts
        return self.folder.joinpath(first + _OUTSIDE * (not first.strip(_OUTSIDE)), *rest)


def refuse_nonlocal(output: Path) -> None:
    """A URI, or `-` for standard output, would otherwise become a local folder of that name."""
    if re.fullmatch(r"-|\w{2,}:/.*", output.as_posix()) and not Path(output.parts[0]).exists():
        raise FacepinError("pictures and videos are written to local files only: give a path")


@contextmanager
def claimed(target: Path, source: str, replace: bool) -> Iterator[Path]:
    """The path to write `target` to. Without `replace`, a file there must come out the same."""
    refuse_overwrite(target, [source])
    if replace or not target.exists():
        yield target
        return
    import filecmp
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, target.name)
        yield trial
        if not filecmp.cmp(trial, target, shallow=False):
            raise FacepinError(f"{target} exists and differs: add --overwrite to replace it")
