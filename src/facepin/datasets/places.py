"""How a labels file refers to its pictures."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from facepin.datasets.labels import LabelledImage
from facepin.schemes import Scheme

_SAMPLE = 40  # names that are looked for, to tell where all of them start


@dataclass(frozen=True)
class Source:
    """What a format's reader is given."""

    path: Path
    """The labels file, or the folder of them."""
    scheme: Scheme | None = None
    """The one that is expected, which settles what the file leaves open."""
    pictures: Path | None = None
    """The folder from which the pictures' names start, if the user has said."""

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def roots(self) -> list[Path]:
        """The folders from which names may start, the likeliest first."""
        return [self.pictures] if self.pictures else possible_roots(self.folder)

    def locate_pictures(self, images: list[LabelledImage]) -> None:
        """Turn each image's name into its path from the working folder."""
        root = picture_root(self.roots, [image.path for image in images])
        for image in images:
            image.path = picture_path(root, image.path)

    def first_present(self, names: Sequence[Path]) -> Path:
        """Of a picture's possible names, the first that leads to a file, or else the last."""
        for name in names:
            if any(os.path.isfile(root / name) for root in self.roots):  # noqa: PTH113
                return name
        return names[-1]


def possible_roots(folder: Path) -> list[Path]:
    """`facepin find` names pictures from where it ran, and COCO keeps them in their own folder."""
    above = folder.resolve().parents[:3]
    return [folder, Path(), folder / "images", *above, folder / ".." / "images"]


def picture_root(
    roots: list[Path], names: list[Path], is_picture: Callable[[Path], bool] = os.path.exists
) -> Path:
    """The one of `roots` from which most of `names` lead to a picture.

    The first root needs only half as many as another: if its pictures are copies, the folder of
    the originals must not take over as soon as one copy is deleted.
    """
    sample = names[:: len(names) // _SAMPLE + 1]

    def present(root: Path) -> int:
        count = sum(is_picture(picture_path(root, name)) for name in sample)
        return 2 * count if root is roots[0] else count

    return max(roots, key=present)


def picture_path(root: Path, name: Path) -> Path:
    """A backslash separates folders, as on Windows, unless a file has it in its name."""
    path = root / name
    if "\\" in str(name) and not os.path.lexists(path):
        return root / str(name).replace("\\", "/")
    return path


def relative_to(folder: Path, images: list[LabelledImage]) -> list[LabelledImage]:
    """The same images, with paths that start at `folder`."""

    @cache
    def way_to(parent: Path) -> Path:
        if ".." not in parent.parts and parent.absolute().is_relative_to(folder.absolute()):
            return parent.absolute().relative_to(folder.absolute())
        try:  # ".." leads out of a link's target, so links are resolved first
            return Path(os.path.relpath(parent.resolve(), folder.resolve()))
        except ValueError:  # another drive
            return parent.resolve()

    return [replace(image, path=way_to(image.path.parent) / image.path.name) for image in images]
