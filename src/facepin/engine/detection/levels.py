"""The sizes at which a picture is searched, and the tiles that bound the memory of each."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import cv2
import numpy as np

from facepin.engine.detection import cells
from facepin.geometry import Floats, Pixels
from facepin.media.picture import Picture, resize

# Sizes are in the network's pixels.
SMALLEST_FACE = 8.0
_LARGEST_FACE = 200  # larger ones are left to the next level
_LEVEL_STEP = 4
_SMALLEST_FACE_ON_LATER_LEVELS = 24  # the level before sees smaller ones better
_MIN_SIDE = 128  # a picture this small costs next to nothing, so it is not shrunk further
_TILE_SIDE, _TILE_OVERLAP = 2048, 256  # the overlap holds the largest face

_MIN_BOX_SHARE = 0.75  # of `min_face`, since a face of that size may get a smaller box


class Level(NamedTuple):
    """One size of the picture."""

    pixels: Pixels
    zoom: Floats
    """The width and height of one of its pixels, in the picture's."""
    min_box: float
    """The smallest box taken from it, in the picture's pixels."""

    @classmethod
    def finest(cls, picture: Picture, min_face: float) -> "Level":
        """The size at which `min_face` is just seen."""
        sides = picture.width, picture.height
        scale = max(SMALLEST_FACE / min_face, min(1.0, _MIN_SIDE / max(sides)))
        width, height = (max(1, round(side * scale)) for side in sides)
        zoom = np.array([picture.width / width, picture.height / height], np.float32)
        return cls(picture.resized(width, height), zoom, _MIN_BOX_SHARE * min_face)

    def halved(self) -> "Level | None":
        """A level that keeps boxes of any size; None if this one is too small for that to pay."""
        sides = self.pixels.shape[:2]
        if max(sides) < 2 * _MIN_SIDE or min(sides) < _MIN_SIDE // 2:
            return None
        return self._shrunk(2, smallest_face=0)

    def and_coarser(self) -> Iterator["Level"]:
        """From this one to one at which any face is seen."""
        yield (level := self)
        while min(level.pixels.shape[:2]) > _LARGEST_FACE:
            yield (level := level._shrunk(_LEVEL_STEP, _SMALLEST_FACE_ON_LATER_LEVELS))

    def _shrunk(self, factor: int, smallest_face: float) -> "Level":
        height, width = self.pixels.shape[:2]
        pixels = resize(self.pixels, width // factor, height // factor)
        factors = width / pixels.shape[1], height / pixels.shape[0]
        zoom = self.zoom * np.array(factors, np.float32)
        return Level(pixels, zoom, smallest_face * float(zoom[0]))


class Tile(NamedTuple):
    """A tile's extent along one axis. Its edges may cut faces, so it owns less than it sees."""

    seen: slice
    first_owned: int
    end_owned: int

    def owned_cells(self, stride: int) -> slice:
        start = self.seen.start
        return slice((self.first_owned - start) // stride, (self.end_owned - start) // stride)


def tiles(first: int, last: int) -> list[Tile]:
    """Those that cover a level's pixels from `first` up to `last`; the strides divide `first`."""
    last += -last % cells.STRIDES[-1]
    starts = range(first, max(first + 1, last - _TILE_OVERLAP), _TILE_SIDE - _TILE_OVERLAP)
    covering = []
    for start in starts:
        end = min(start + _TILE_SIDE, last)
        first_owned = start if start == starts[0] else start + _TILE_OVERLAP // 2
        end_owned = end if start == starts[-1] else end - _TILE_OVERLAP // 2
        covering.append(Tile(slice(start, end), first_owned, end_owned))
    return covering


def padded(tile: Pixels) -> Pixels:
    """Contiguous, and with sides that the largest stride divides."""
    below, right = (-side % cells.STRIDES[-1] for side in tile.shape[:2])
    if not (below or right) and tile.flags.c_contiguous:
        return tile
    return cast(Pixels, cv2.copyMakeBorder(tile, 0, below, 0, right, cv2.BORDER_CONSTANT))
