"""The image pyramid and the windows in it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.classic.rowley.kernels import SIDE
from facepin.classic.rowley.preprocessing import Indices
from facepin.geometry import Pixels
from facepin.media.picture import resize

STEP = 1.2
_MARGIN = 20  # as far as any window can hang over the edge
_BATCH = 1 << 15  # windows at a time, which bounds the memory
_LEVELS_BACK = 3  # shrinking the level just before would pile up blur


@dataclass(frozen=True)
class Level:
    """The window at (y, x) is centred on that pixel's corner, so it may hang over the edge."""

    number: int
    width: int
    height: int
    padded: Pixels

    def corners(self, y: Indices, x: Indices, side: int) -> Indices:
        """The flat indices in `padded` of the windows' top-left pixels."""
        inset = _MARGIN - side // 2
        padded_width: int = self.padded.shape[1]
        return (y + inset) * padded_width + x + inset

    def grid(self, step: int = 1) -> Iterator[tuple[Indices, Indices]]:
        """The y and x of the middle of every cell of `step` x `step` pixels, in batches."""
        rows, columns = ceil(self.height / step), ceil(self.width / step)
        for start in range(0, rows * columns, _BATCH):
            y, x = np.divmod(np.arange(start, min(start + _BATCH, rows * columns)), columns)
            yield y * step + step // 2, x * step + step // 2


def sizes(width: int, height: int) -> list[tuple[int, int]]:
    """Each level's width and height, for as long as a window fits."""
    levels = []
    while min(width, height) >= SIDE:
        levels.append((width, height))
        width, height = int(width / STEP), int(height / STEP)
    return levels


def zooms(width: int, height: int) -> NDArray[np.float64]:
    """(levels, 2): the width and height of each level's pixels, in the first level's."""
    return (width, height) / np.array(sizes(width, height), np.float64).reshape(-1, 2)


def pyramid(image: Pixels) -> Iterator[Level]:
    """The levels of a grey image, largest first."""
    recent = deque([image], _LEVELS_BACK)
    full_height, full_width = image.shape
    for number, (width, height) in enumerate(sizes(full_width, full_height)):
        recent.append(resize(recent[0], width, height))
        margins = (_MARGIN,) * 4
        padded = cv2.copyMakeBorder(recent[-1], *margins, cv2.BORDER_REPLICATE)
        yield Level(number, width, height, cast(Pixels, padded))


def grey(rgb: Pixels) -> Pixels:
    """(H, W, 3) to (H, W)."""
    return cast(Pixels, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
