"""Where the pictures that a run writes go."""

import os
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from facepin.batch.inputs import Inputs
from facepin.batch.names import absolute, local_path, without_query
from facepin.batch.tasks import MEDIA_SUFFIXES, Task
from facepin.errors import FacepinError
from facepin.files import file_identity
from facepin.media import images, video

_OUTSIDE = "_"


@dataclass(frozen=True)
class Destination:
    """A folder that mirrors the inputs' folders below `root`.

    A name depends on its input alone, so workers and resumed runs agree without asking.
    """

    folder: Path
    root: Path

    @classmethod
    def checked(cls, folder: Path, inputs: Inputs, replace: bool) -> Self:
        """Refuses a folder in which an output could land on an input, or be taken for one.

        Without `replace`, no file that is there now will be touched, so less is refused.
        """
        refuse_nonlocal(folder)
        if folder.suffix.lower() in MEDIA_SUFFIXES and not folder.exists():
            raise FacepinError(f"{folder} names one file: give a folder")
        refuse_unwritable(folder)
        real, destination = folder.resolve(), cls(folder, inputs.root)
        held = next((f for f in inputs.folders if f.resolve().is_relative_to(real)), None)
        if replace and real.exists():
            held = held or destination.endangered(inputs)
        if held:
            raise FacepinError(f"the output folder {folder} holds the input {held}: choose another")
        return destination

    def endangered(self, inputs: Inputs) -> Path | None:
        """An input that lies in the output folder, or where a link in that folder leads."""
        real = self.folder.resolve()
        written: set[Path] = set()
        an_input_in: dict[Path, Path] = {}
        for task in inputs.outside_buckets():
            written.add(self._mirrored(_source_path(task.name)).parent)
            if task.data is None and (name := local_path(task.name)):
                path = Path(name)
                an_input_in.setdefault(path.parent, path)
                if os.path.islink(path):  # noqa: PTH114 (Path raises on a name that is too long)
                    an_input_in.setdefault(Path(os.path.realpath(path)).parent, path)
        written_folders = set(map(file_identity, written))
        for parent, path in an_input_in.items():
            identity = file_identity(parent)
            if identity and (identity in written_folders or parent.resolve().is_relative_to(real)):
                return path
        return None

    def refuse_foreign_files(self, inputs: Inputs, results: Path) -> None:
        """Inside an input folder it is not searched, so it must hold only a run's own outputs."""
        real = self.folder.resolve()
        among_inputs = any(real.is_relative_to(folder.resolve()) for folder in inputs.folders)
        if among_inputs and not results.exists() and any(self.folder.glob("[!.]*")):
            raise FacepinError(
                f"{self.folder} lies among the inputs and holds other files: choose another"
            )

    def target(self, name: str, kept: Container[str], otherwise: str) -> Path:
        """The output for an input. A suffix that is not in `kept` gets `otherwise` added."""
        source = _source_path(name)
        if source.suffix.lower() not in kept:
            source = Path(f"{source}{otherwise}")
            while file_identity(source):  # that neighbour's own output has this name
                source = Path(f"{source}{otherwise}")
        return self._mirrored(source)

    def copy_of(self, task: Task, picture_suffix: str) -> Path:
        """The `target` of an edited copy; `picture_suffix` is for a picture that lacks one."""
        if task.is_video():
            return self.target(task.name, video.WRITTEN_SUFFIXES, ".mp4")
        return self.target(task.name, images.SUFFIXES, picture_suffix)

    def _mirrored(self, source: Path) -> Path:
        if source == self.root or not source.is_relative_to(self.root):
            parts = (part.strip(":\\/").replace("..", "__") for part in source.parts)
            return self.folder.joinpath(_OUTSIDE, *parts)
        first, *rest = source.relative_to(self.root).parts
        if not first.strip(_OUTSIDE):  # a folder of the user's that is called "_", "__", ...
            first += _OUTSIDE
        return self.folder.joinpath(first, *rest)


def refuse_nonlocal(output: Path) -> None:
    """A URI, or `-` for standard output, would otherwise become a local folder of that name."""
    if re.fullmatch(r"-|\w{2,}:/.*", output.as_posix()) and not Path(output.parts[0]).exists():
        raise FacepinError("pictures and videos are written to local files only: give a path")


def refuse_unwritable(folder: Path) -> None:
    """Raise a `FacepinError` unless `folder` can be written to, or made."""
    real = folder.resolve()
    nearest = next(path for path in (real, *real.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise FacepinError(f"{folder}: {nearest} is not a folder that you may write to")


def _source_path(name: str) -> Path:
    return Path(absolute(without_query(name)))
