"""How a labels file refers to its pictures."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from facepin.datasets.labels import LabelledImage

_SAMPLE = 20


def picture_root(file: Path, images: list[LabelledImage]) -> Path:
    """The folder from which the names in `file` start: the one that holds most of a sample.

    That is the file's own as a rule, but `facepin find` names pictures from where it ran, and COCO
    keeps them in a folder of their own.
    """
    sample = [image.path for image in images[:: len(images) // _SAMPLE + 1]]
    folder, above = file.parent, file.parent.resolve().parents
    candidates = [folder, Path(), folder / "images", *above[:3], folder / ".." / "images"]
    best, most = folder, 0
    for root in candidates:
        present = sum(os.path.exists(root / name) for name in sample)  # noqa: PTH110
        if present == len(sample):
            return root
        if present > most:
            best, most = root, present
    return best


def seen_from(folder: Path, images: list[LabelledImage]) -> list[LabelledImage]:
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
