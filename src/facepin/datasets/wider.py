"""WIDER FACE's lists, and RetinaFace's `label.txt`, which adds five points to them."""

import numpy as np

from facepin.datasets.formats import WHAT_IS_READ
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.places import Source
from facepin.datasets.text import as_box, as_points, faults_at, lines, numbers
from facepin.schemes import Scheme

_INVALID = 7  # the column, after x, y, width, height, blur, expression and illumination
_OFFICIAL_COLUMNS, _COLUMNS_WITH_POINTS = 10, 20


def read(source: Source) -> Labels:
    path, rows = source.path, lines(source.path)
    # RetinaFace puts "#" before a name, where the official lists put a count after it.
    counted = not (rows and rows[0][1].startswith("#"))
    starts = [i for i, (_, line) in enumerate(rows) if i == 0 or not _is_number(line.split()[-1])]
    images = []
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        (number, name), *boxes = rows[start:end]
        with faults_at(path, number):
            images.append(LabelledImage.named(name if counted else name.lstrip("# "), {}))
            if counted:
                boxes = _counted(boxes)
        for number, line in boxes:
            with faults_at(path, number):
                images[-1].faces.append(_face(numbers(line.split())))
    source.locate_pictures(images)
    with_points = any(face.has_points for image in images for face in image.faces)
    return Labels(images, Scheme.load("five") if with_points else Scheme.numbered(0))


def _is_number(word: str) -> bool:
    return word.lstrip("-").replace(".", "", 1).isdecimal()


def _counted(rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    if not (rows and rows[0][1].isdecimal()):
        raise ValueError(
            "expected a WIDER FACE list: a picture's name, then its number of faces. "
            f"{WHAT_IS_READ}"
        )
    count, boxes = int(rows[0][1]), rows[1:]
    if count == 0 and len(boxes) == 1 and not any(numbers(boxes[0][1].split())):
        return []  # the official lists put a row of zeros there
    if count != len(boxes):
        raise ValueError(f"{count} faces are announced, but {len(boxes)} follow")
    return boxes


def _face(values: list[float]) -> LabelledFace:
    if len(values) < 4:
        raise ValueError(f"expected x, y, width and height, got {len(values)} numbers")
    x, y, width, height = values[:4]
    face = LabelledFace(as_box([x, y, x + width, y + height], any_order=True))
    if min(width, height) <= 0 or (len(values) == _OFFICIAL_COLUMNS and values[_INVALID]):
        face.sets = ()
    if len(values) == _COLUMNS_WITH_POINTS:
        points = np.reshape(values[4:-1], (5, 3))[:, :2]  # a flag follows each; the last is blur
        if points[0, 0] != -1:
            face.landmarks = as_points(points)
    return face
