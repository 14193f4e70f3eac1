"""The `fast` detector: one network searches a short pyramid, and another settles doubts."""

import math
from collections.abc import Iterator
from itertools import product
from typing import cast

import cv2
import numpy as np

from facepin.engine.detection import cells, verifier
from facepin.engine.model_file import ModelFile
from facepin.faces import Faces, best_first
from facepin.geometry import Floats, Pixels, to_points
from facepin.media.picture import Picture, resize
from facepin.schemes import Scheme

# Sizes are in the network's pixels.
_LARGEST_FACE = 200  # larger ones are left to the next level
_LEVEL_STEP = 4
_SMALLEST_ABOVE_FIRST_LEVEL = 24
_LEAST_SIDE = 128  # a picture this small costs next to nothing, so it is not shrunk further
_TILE, _TILE_OVERLAP = 2048, 256  # tiles bound the memory; the overlap holds the largest face

_SIZE_SLACK = 0.75  # a face of `min_face` may get a smaller box
_LEAST_SCORE = 0.005
_SHARPNESS = 1.8  # the focal loss leaves logits too near 0 to read as odds of being a face
_SAME_FACE = 0.4  # intersection over union
_SURE = 0.75
_UNITS = np.array(cells.UNITS, np.float32)


class CellDetector:
    smallest_face = 8.0
    calibrated = True

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.load("five")

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        if (name := self.file.metadata.get("verifier")) is None:
            return self.search(picture, min_face, threshold)
        found = self.search(picture, min_face, min(threshold, verifier.LEAST_DOUBTED))
        scores = found.scores
        doubted = ((scores >= verifier.LEAST_DOUBTED) & (scores < verifier.SURE)).nonzero()[0]
        if len(doubted):
            scores[doubted], found.boxes[doubted] = verifier.verified(found[doubted], picture, name)
            found.confidence[:] = scores[:, None]
        elif threshold <= verifier.SURE:
            return found
        return found[best_first(scores, threshold)]

    def search(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """As `detect`, without the verifier."""
        sides = picture.width, picture.height
        scale = max(self.smallest_face / min_face, min(1.0, _LEAST_SIDE / max(sides)))
        pixels = picture.resized(*(max(1, round(side * scale)) for side in sides))
        least_logit = math.log(max(threshold, _LEAST_SCORE) / max(1 - threshold, 1e-9))
        least_logit /= _SHARPNESS
        smallest = _SIZE_SLACK * min_face
        found = []
        while True:
            height, width = pixels.shape[:2]
            zoom = np.array([picture.width / width, picture.height / height] * 7, np.float32)
            for rows in self._scan(pixels, least_logit):
                rows[:, 1:] = rows[:, 1:] * zoom - 0.5
                found.append(rows[(rows[:, 3:5] - rows[:, 1:3]).max(axis=1) >= smallest])
            if min(height, width) <= _LARGEST_FACE:
                return self._merged(np.concatenate(found)) if found else Faces.empty(self.scheme)
            pixels = resize(pixels, width // _LEVEL_STEP, height // _LEVEL_STEP)
            smallest = max(smallest, _SMALLEST_ABOVE_FIRST_LEVEL * _LEVEL_STEP * zoom[0])

    def _scan(self, pixels: Pixels, least_logit: float) -> Iterator[Floats]:
        """(N, 15) rows: logit, two corners and five points, measured from the picture's corner."""
        for (top, own_y), (left, own_x) in product(*map(_tiles, pixels.shape[:2])):
            tile = pixels[top : top + _TILE, left : left + _TILE]
            below, right = (-side % cells.STRIDES[-1] for side in tile.shape[:2])
            if below or right or not tile.flags.c_contiguous:
                tile = cast(Pixels, cv2.copyMakeBorder(tile, 0, below, 0, right, 0))
            for stride, (grid,) in zip(cells.STRIDES, self.file.run(tile[None]), strict=True):
                y0, y1, x0, x1 = (edge // stride for edge in (*own_y, *own_x))
                own = grid[y0:y1, x0:x1]
                hits = (own[..., 0] >= least_logit / cells.UNITS[0]).ravel().nonzero()[0]
                if len(hits):
                    y, x = divmod(hits, own.shape[1])
                    first = complex(x0 + left // stride + 0.5, y0 + top // stride + 0.5)
                    yield _decoded(own[y, x], to_points(x + 1j * y + first), stride)

    def _merged(self, rows: Floats) -> Faces:
        """One face for each cluster of overlapping rows."""
        scores = 1 / (1 + np.exp(-_SHARPNESS * rows[:, 0]))
        rectangles = np.hstack([rows[:, 1:3], rows[:, 3:5] - rows[:, 1:3]])
        kept = np.asarray(cv2.dnn.NMSBoxes(rectangles, scores, 0, _SAME_FACE), np.intp)  # type: ignore[arg-type]
        if len(kept) > 1:
            kept = kept[~_parts_of_faces(rows[kept, 1:5], scores[kept])]
        scores, points = scores[kept], rows[kept, 5:].reshape(-1, 5, 2)
        return Faces(rows[kept, 1:5], scores, points, scores[:, None].repeat(5, 1), self.scheme)


def _parts_of_faces(boxes: Floats, scores: Floats) -> np.ndarray:
    """Doubtful boxes inside a sure, far larger one: a fine level sees an eye, not its face."""
    widths = boxes[:, 2] - boxes[:, 0]
    whole = (scores >= _SURE) & (widths > _LARGEST_FACE / 2)
    centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    inside = ((boxes[whole, :2] < centres) & (centres < boxes[whole, 2:])).all(axis=2)
    return np.asarray(
        (inside & (2 * widths[:, None] < widths[whole])).any(axis=1) & (scores < _SURE)
    )


def _tiles(length: int) -> list[tuple[int, tuple[int, int]]]:
    """Each tile's start, and the part of it that answers: its edges may cut faces."""
    starts, edge = (
        range(0, max(1, length - _TILE_OVERLAP), _TILE - _TILE_OVERLAP),
        _TILE_OVERLAP // 2,
    )
    return [(at, (edge * (at > 0), _TILE - edge * (at < starts[-1]))) for at in starts]


def _decoded(values: Floats, places: Floats, stride: int) -> Floats:
    rows = (values * _UNITS)[:, :15]
    centres = (rows[:, 1:3] + places) * stride
    sizes = np.exp(rows[:, 3:5]) * (cells.TYPICAL_SIZE * stride)
    rows[:, 1:3], rows[:, 3:5] = -0.5, 0.5
    shapes = rows[:, 1:].reshape(-1, 7, 2) * sizes[:, None] + centres[:, None]
    rows[:, 1:] = shapes.reshape(-1, 14)
    return rows
