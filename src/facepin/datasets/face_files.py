"""Folders in which each face is a file beside its picture: `a.pts`, `a_1.pts`, ... for `a.jpg`."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path

from facepin.datasets import asf, pts
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.text import PointCount, at
from facepin.errors import LabelError
from facepin.media.folders import walk
from facepin.media.images import SUFFIXES
from facepin.schemes import Scheme

FORMATS = {".pts": pts, ".asf": asf}
_FACE_NUMBER = re.compile(r"_(\d+)$")


def read(path: Path, pictures: Path | None) -> Labels:
    """One file, or all below a folder."""
    root, files = (path, list(walk(path, FORMATS))) if path.is_dir() else (path.parent, [path])
    if len({file.suffix.lower() for file in files}) > 1:
        raise LabelError(f"{path} holds both .pts and .asf files: keep each kind in its own folder")
    listing = cache(pictures_by_stem)
    images: dict[Path, LabelledImage] = {}
    points = PointCount()
    for file in sorted(files, key=_in_face_order):
        folder = (pictures or root) / file.parent.relative_to(root)
        stems = (file.stem, _FACE_NUMBER.sub("", file.stem))
        matches = next(filter(None, map(listing(folder).get, stems)), None)
        picture = only_picture(file, matches or [folder / f"{file.stem}.jpg"])
        image = images.setdefault(picture, LabelledImage(picture))
        landmarks = FORMATS[file.suffix.lower()].read_points(file, image)
        with at(file):
            points.check(landmarks)
        image.faces.append(LabelledFace(landmarks=landmarks))
    return Labels(list(images.values()), Scheme.numbered(points.count))


def files(labels: Labels, suffix: str, names: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each face's file name and text; `names` are those of the pictures in the new folder."""
    taken = {name.with_suffix(suffix) for name in names}
    for image, name in zip(labels.images, names, strict=True):
        further = (name.with_name(f"{name.stem}_{number}{suffix}") for number in count(1))
        free = (file for file in further if file not in taken)
        for index, face in enumerate(image.faces):
            assert face.landmarks is not None
            file = next(free) if index else name.with_suffix(suffix)
            yield file, FORMATS[suffix].text(face.landmarks, image, labels.scheme)


def pictures_by_stem(folder: Path) -> dict[str, list[Path]]:
    pictures: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*")):
        if path.suffix.lower() in SUFFIXES:
            pictures.setdefault(path.stem, []).append(path)
    return pictures


def only_picture(file: Path, matches: list[Path]) -> Path:
    if len(matches) > 1:
        raise LabelError(f"{file} fits {matches[0].name} and {matches[1].name}: rename one of them")
    return matches[0]


def _in_face_order(file: Path) -> tuple[Path, str, int]:
    number = _FACE_NUMBER.search(file.stem)
    return file.parent, _FACE_NUMBER.sub("", file.stem), int(number[1]) if number else -1
