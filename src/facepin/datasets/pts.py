"""iBUG's `.pts`: one face a file, with (1, 1) the centre of the top-left pixel."""

import re
from pathlib import Path

from facepin.datasets.labels import LabelledImage
from facepin.datasets.text import MISSING, as_points, faults_at, lines, numbers, rounded
from facepin.geometry import Floats
from facepin.schemes import Scheme

_HEADER = re.compile(r"(version|n_points|image_size_[xy])\s*:\s*(\S+)", re.IGNORECASE)


def read_points(path: Path, image: LabelledImage) -> Floats:
    points, promised, last = [], None, 1
    for last, line in lines(path):
        with faults_at(path, last):
            if header := _HEADER.fullmatch(line):
                if header[1].lower() == "n_points":
                    (promised,) = numbers([header[2]])
            elif words := line.strip("{}").split():
                if len(words) != 2:
                    raise ValueError(f"expected a point as `x y`, got {line[:40]!r}")
                x, y = numbers(words)
                points.append(MISSING if x == y == -1 else (x - 1, y - 1))
    with faults_at(path, last):
        if not points:
            raise ValueError("the file holds no points")
        if promised not in (None, len(points)):
            raise ValueError(f"n_points is {promised:g}, but {len(points)} points follow")
        return as_points(points)


def text(points: Floats, image: LabelledImage, scheme: Scheme) -> str:
    rows = "".join(f"{x} {y}\n" for x, y in rounded(points + 1))
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"
