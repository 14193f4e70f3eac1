"""IMM's AAM Shape Files: one face a file, in fractions of the picture's width and height."""

from pathlib import Path

import numpy as np

from facepin.datasets.labels import LabelledImage
from facepin.datasets.text import as_points, faults_at, lines, numbers
from facepin.geometry import Floats
from facepin.schemes import Scheme

_ROW = "<path#> <type> <x rel.> <y rel.> <point#> <connects from> <connects to>"
_COLUMNS = 7
_CLOSED, _OPEN = 0, 4  # values of <type>


def read_points(path: Path, image: LabelledImage) -> Floats:
    rows = [(number, line) for number, line in lines(path) if not line.startswith("#")]
    with faults_at(path, rows[0][0] if rows else 1):
        if not (rows and rows[0][1].isdecimal()):
            raise ValueError("expected the number of points")
        count = int(rows[0][1])
        if not 0 < count < len(rows) <= count + 2:  # the picture's name may follow
            raise ValueError(f"{count} points are announced, but {len(rows) - 1} lines follow")
    points = []
    for number, line in rows[1 : count + 1]:
        with faults_at(path, number):
            if len(line.split()) < _COLUMNS:
                raise ValueError(f"expected {_ROW}, got {line[:40]!r}")
            points.append(numbers(line.split()[2:4]))
    with faults_at(path):
        return as_points(np.multiply(points, image.size()))


def text(points: Floats, image: LabelledImage, scheme: Scheme) -> str:
    """A path is a run of points that the scheme's edges join one to the next."""
    joined = {frozenset(edge) for edge in scheme.edges}
    starts = [i for i in range(len(points)) if frozenset((i - 1, i)) not in joined]
    fractions, rows = points.astype(np.float64) / image.size(), []
    for path, (first, end) in enumerate(zip(starts, [*starts[1:], len(points)], strict=True)):
        last = end - 1
        closed = last - first > 1 and frozenset((first, last)) in joined
        for i in range(first, end):
            if closed:
                before, after = (last if i == first else i - 1), (first if i == last else i + 1)
            else:
                before, after = max(i - 1, first), min(i + 1, last)
            x, y = fractions[i]
            kind = _CLOSED if closed else _OPEN
            rows.append(f"{path} \t{kind} \t{x:.8f} \t{y:.8f} \t{i} \t{before} \t{after}\n")
    return (
        f"#\n# AAM Shape File\n#\n\n#\n# number of model points\n#\n{len(points)}\n\n"
        f"#\n# model points\n#\n# format: {_ROW}\n#\n{''.join(rows)}\n"
        f"#\n# host image\n#\n{image.path.name}\n"
    )
