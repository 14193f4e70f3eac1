"""Reading the Wavefront files of head models."""

from pathlib import Path

import numpy as np


def read_rows(path: Path, kind: str) -> list[list[str]]:
    """The fields of the lines of one kind, such as "v" for vertices."""
    lines = path.read_text().splitlines()
    return [line.split()[1:] for line in lines if line.startswith(kind + " ")]


def read_vertices(path: Path) -> np.ndarray:
    """(V, 3), in the picture's axes: x right, y down and z away from the camera."""
    return np.array(read_rows(path, "v"), float) * (1, -1, -1)


def read_polygons(path: Path) -> list[list[int]]:
    """The vertices of each polygon, counted from 0."""
    return [[int(c.partition("/")[0]) - 1 for c in corners] for corners in read_rows(path, "f")]
