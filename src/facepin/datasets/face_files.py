"""Folders in which each face is a file beside its picture: `a.pts`, `a_1.pts`, ... for `a.jpg`."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path

from facepin.datasets import asf, pts, unconfirmed, unfinished
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.places import Source
from facepin.datasets.text import PointCount, faults_at
from facepin.errors import LabelError
from facepin.media.folders import walk
from facepin.media.images import SUFFIXES
from facepin.schemes import Scheme

_MODULES = {".pts": pts, ".asf": asf}
_FACE_NUMBER = re.compile(r"_(\d+)$")


def read(source: Source) -> Labels:
    """One file, or all below a folder."""
    path, root = source.path, source.folder
    files = list(walk(path, _MODULES)) if path.is_dir() else [path]
    unfinished.refuse(file.parent for file in files)
    if len({file.suffix.lower() for file in files}) > 1:
        raise LabelError(f"{path} holds both .pts and .asf files: keep each kind in its own folder")
    pictures_in = cache(_pictures_by_stem)
    images: dict[Path, LabelledImage] = {}
    points = PointCount()
    for file in sorted(files, key=_in_face_order):
        folder = (source.pictures or root) / file.parent.relative_to(root)
        picture = _picture_of(file, pictures_in(folder)) or folder / f"{file.stem}.jpg"
        image = images.setdefault(picture, LabelledImage(picture))
        landmarks = _MODULES[file.suffix.lower()].read_points(file, image)
        with faults_at(file):
            points.check(landmarks)
        image.faces.append(LabelledFace(landmarks=landmarks))
    unconfirmed.restore(root, list(images.values()), source.pictures)
    return Labels(list(images.values()), Scheme.numbered(points.count))


def files(labels: Labels, names: list[Path], suffix: str) -> Iterator[tuple[Path, str]]:
    """Each face's file name and text; `names` are those of the pictures in the new folder."""
    taken = {name.with_suffix(suffix) for name in names}
    for image, name in zip(labels.images, names, strict=True):
        numbered = (name.with_name(f"{name.stem}_{number}{suffix}") for number in count(1))
        free = (file for file in numbered if file not in taken)
        for index, face in enumerate(image.faces):
            assert face.landmarks is not None
            file = name.with_suffix(suffix) if index == 0 else next(free)
            yield file, _MODULES[suffix].text(face.landmarks, image, labels.scheme)


def _pictures_by_stem(folder: Path) -> dict[str, list[Path]]:
    pictures: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*")):
        if path.suffix.lower() in SUFFIXES:
            pictures.setdefault(path.stem, []).append(path)
    return pictures


def _picture_of(file: Path, pictures: dict[str, list[Path]]) -> Path | None:
    """`a_1.pts` belongs to `a_1.jpg` if there is one, and else to `a.jpg`."""
    matches = pictures.get(file.stem) or pictures.get(_FACE_NUMBER.sub("", file.stem), [])
    if len(matches) > 1:
        raise LabelError(f"{file} fits {matches[0].name} and {matches[1].name}: rename one of them")
    return matches[0] if matches else None


def _in_face_order(file: Path) -> tuple[Path, str, int]:
    number = _FACE_NUMBER.search(file.stem)
    return file.parent, _FACE_NUMBER.sub("", file.stem), int(number[1]) if number else -1
