"""The shipped detectors: one network searches an image pyramid, and another re-scores."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple, cast

import cv2
import numpy as np

from facepin.engine.detection import cells
from facepin.engine.detection.candidates import Candidates
from facepin.engine.detection.suppression import one_box_a_face
from facepin.engine.detection.verifier import Verifier
from facepin.engine.model_file import ModelFile
from facepin.faces import Faces, best_first
from facepin.geometry import Floats, Pixels, box_sides, to_points
from facepin.media.picture import Picture, resize
from facepin.schemes import Scheme

# Sizes are in the network's pixels.
_LARGEST_FACE = 200  # larger ones are left to the next level
_LEVEL_STEP = 4
_SMALLEST_FACE_ON_LATER_LEVELS = 24  # the level before sees smaller ones better
_MIN_SIDE = 128  # a picture this small costs next to nothing, so it is not shrunk further
_TILE_SIDE, _TILE_OVERLAP = 2048, 256  # tiles bound the memory; the overlap holds the largest face

_MIN_BOX_SHARE = 0.75  # of `min_face`, since a face of that size may get a smaller box
_MIN_SCORE = 0.005  # under it, nearly every cell would be a candidate
LOGIT_SCALE = 1.8  # the focal loss leaves logits too near 0 to read as log odds


class CellDetector:
    """A `Detector` for files of the kind `cells`."""

    smallest_face = 8.0
    calibrated = True

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.load("five")

    @cached_property
    def verifier(self) -> Verifier | None:
        """What re-scores the doubtful detections, if the file has one."""
        return Verifier.of(self.file)

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """See `Detector.detect`."""
        if self.verifier is None:
            return self.search(picture, min_face, threshold)
        found = self.search(picture, min_face, min(threshold, self.verifier.settings.min_score))
        found = self.verifier.rescore(found, picture)
        if len(found) > 1:  # two boxes may have been refitted onto one face
            found = found[one_box_a_face(found.boxes, found.scores)]
        return found[best_first(found.scores, threshold)]

    def search(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """As `detect`, without the verifier."""
        min_logit = math.log(max(threshold, _MIN_SCORE) / max(1 - threshold, 1e-9)) / LOGIT_SCALE
        parts = []
        for level in self._pyramid(picture, min_face):
            if (part := self._scan(level, min_logit)) is not None:
                parts.append(part[box_sides(part.boxes).max(axis=1) >= level.min_box])
        if not parts:
            return Faces.empty(self.scheme)
        candidates = Candidates.join(parts)
        scores = 1 / (1 + np.exp(-LOGIT_SCALE * candidates.logits))
        kept = one_box_a_face(candidates.boxes, scores)
        candidates, scores = candidates[kept], scores[kept]
        confidence = scores[:, None].repeat(len(self.scheme), axis=1)
        return Faces(candidates.boxes, scores, candidates.keypoints, confidence, self.scheme)

    def _pyramid(self, picture: Picture, min_face: float) -> Iterator["_Level"]:
        """From the size at which `min_face` is just seen, to one at which any face is."""
        sides = picture.width, picture.height
        scale = max(self.smallest_face / min_face, min(1.0, _MIN_SIDE / max(sides)))
        pixels = picture.resized(*(max(1, round(side * scale)) for side in sides))
        min_box = _MIN_BOX_SHARE * min_face
        while True:
            height, width = pixels.shape[:2]
            zoom = np.array([picture.width / width, picture.height / height], np.float32)
            yield _Level(pixels, zoom, min_box)
            if min(height, width) <= _LARGEST_FACE:
                return
            pixels = resize(pixels, width // _LEVEL_STEP, height // _LEVEL_STEP)
            min_box = max(min_box, _SMALLEST_FACE_ON_LATER_LEVELS * _LEVEL_STEP * zoom[0])

    def _scan(self, level: "_Level", min_logit: float) -> Candidates | None:
        """The cells of one level that reach `min_logit`; None if there are none."""
        min_output = min_logit / cells.UNITS[cells.LOGIT]
        outputs, cell_centres, strides = [], [], []
        height, width = level.pixels.shape[:2]
        for rows, columns in product(_tiles(height), _tiles(width)):
            tile = _padded(level.pixels[rows.seen, columns.seen])
            for stride, (grid,) in zip(cells.STRIDES, self.file.run(tile[None]), strict=True):
                owned = grid[rows.owned_cells(stride), columns.owned_cells(stride)]
                (hits,) = (owned[..., cells.LOGIT] >= min_output).ravel().nonzero()
                if len(hits):
                    y, x = divmod(hits, owned.shape[1])
                    first = complex(columns.first_owned // stride, rows.first_owned // stride)
                    outputs.append(owned[y, x])
                    cell_centres.append(x + 1j * y + (first + 0.5 + 0.5j))
                    strides += [stride] * len(hits)
        if not outputs:
            return None
        return Candidates.decode(
            np.concatenate(outputs),
            to_points(np.concatenate(cell_centres)),
            np.array(strides, np.float32)[:, None],
            level.zoom,
        )


class _Level(NamedTuple):
    """One size of the picture."""

    pixels: Pixels
    zoom: Floats
    """The width and height of one of its pixels, in the picture's."""
    min_box: float
    """The smallest box taken from it, in the picture's pixels."""


class _Tile(NamedTuple):
    """A tile's extent along one axis. Its edges may cut faces, so it owns less than it sees."""

    seen: slice
    first_owned: int
    end_owned: int

    def owned_cells(self, stride: int) -> slice:
        start = self.seen.start
        return slice((self.first_owned - start) // stride, (self.end_owned - start) // stride)


def _tiles(length: int) -> list[_Tile]:
    starts = range(0, max(1, length - _TILE_OVERLAP), _TILE_SIDE - _TILE_OVERLAP)
    tiles = []
    for start in starts:
        end = start + _TILE_SIDE
        first_owned = start if start == starts[0] else start + _TILE_OVERLAP // 2
        end_owned = end if start == starts[-1] else end - _TILE_OVERLAP // 2
        tiles.append(_Tile(slice(start, end), first_owned, end_owned))
    return tiles


def _padded(tile: Pixels) -> Pixels:
    """Contiguous, and with sides that the largest stride divides."""
    below, right = (-side % cells.STRIDES[-1] for side in tile.shape[:2])
    if not (below or right) and tile.flags.c_contiguous:
        return tile
    return cast(Pixels, cv2.copyMakeBorder(tile, 0, below, 0, right, cv2.BORDER_CONSTANT))
