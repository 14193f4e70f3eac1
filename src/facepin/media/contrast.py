"""Stretching the contrast of a very dark, pale or foggy picture, for the networks' eyes only.

The stretch eases off round anything far brighter or darker than the scene. One pair of levels for
the whole picture would be spoilt by a lamp or a caption, or, if it ignored those, would burn out
a well-lit face on a dark stage.
"""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, Pixels

# Levels are from 0 to 255. Where there is a pair of limits, the stretch fades out between them, so
# that it never switches on from one frame to the next.
_GLANCE = 16  # samples each way that tell an ordinary picture
_GRID = 192  # samples each way from which levels are measured
_NEIGHBOURHOOD = (21, 21)  # in those samples
_STRIP = 256  # rows stretched at a time, which bounds the memory

_DARK, _PALE = 80, 190
# The spread is the range of `_scene_levels`.
_FLAT_SPREAD, _ORDINARY_SPREAD = 44, 60
_SCENE_REACH = 1.0  # in spreads past those levels; what lies further is a lamp or the like
# From a neighbourhood's own range of levels to the range that is stretched to 0-255.
_LOCAL_RANGES, _STRETCHED_RANGES = (0, 64, 160), (0, 64, 255)
_LEAST_RANGE = 6

_BLOCKS = (12, 12)  # in which noise is told from a scene
_BUSY_RATIOS = (1.3, 1.6)  # the busiest blocks' deviation over the median block's
_SHADINGS = (1, 2)  # the range of the blocks' means
_LEAST_DEVIATION = 0.05
_MOST_NOISE = 14  # the calm blocks' deviation after the stretch


@dataclass(frozen=True)
class ContrastStretch:
    """A gain and an offset for each part of a picture."""

    gains: Floats
    offsets: Floats

    @classmethod
    def measure(cls, pixels: Pixels) -> Self | None:
        """The stretch for (H, W, 3) pixels in RGB or BGR; None if they need none."""
        row_step, column_step = (max(1, side // _GLANCE) for side in pixels.shape[:2])
        glance = pixels[row_step // 2 :: row_step, column_step // 2 :: column_step, 1]
        low, high = _scene_levels(glance)
        if high - low >= _ORDINARY_SPREAD:
            return None

        samples: Any = cv2.resize(pixels, (_GRID, _GRID), interpolation=cv2.INTER_NEAREST)
        first, green, last = cv2.split(samples)
        low, high = _scene_levels(green[::3, ::3])
        fade = np.interp(high - low, (_FLAT_SPREAD, _ORDINARY_SPREAD), (_LEAST_RANGE, 255))
        least_range = max(fade, _range_for_noise(green))
        if least_range >= 255:
            return None
        window = np.ones(_NEIGHBOURHOOD, np.uint8)
        darkest = cv2.erode(cv2.min(cv2.min(first, green), last), window)[1::3, 1::3]
        brightest = cv2.dilate(cv2.max(cv2.max(first, green), last), window)[1::3, 1::3]
        # All neighbourhoods share the scene's levels, but for those with something far beyond.
        reach = _SCENE_REACH * (high - low)
        scene_black = darkest.min(initial=low, where=darkest >= low - reach)
        scene_white = brightest.max(initial=high, where=brightest <= high + reach)
        black = _smoothed(darkest.clip(max=scene_black))
        white = _smoothed(brightest.clip(min=scene_white))
        ranges = np.interp(white - black, _LOCAL_RANGES, _STRETCHED_RANGES).clip(min=least_range)
        gains = 255 / ranges
        # The level that stays as it is: 0 in a dark picture, 255 in a pale one.
        pivots = 255 * black / np.maximum(black + 255 - white, 1)
        return cls(gains.astype(np.float32), (pivots * (1 - gains)).astype(np.float32))

    def apply(self, view: Pixels, to_picture: NDArray[np.float64]) -> Pixels:
        """A stretched copy of a view.

        Args:
            view: (H, W, 3), cut or resized from the picture.
            to_picture: (2, 3), from the view's pixels to shares of the picture's sides.
        """
        stretched = np.empty_like(view)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for top in range(0, len(view), _STRIP):
            strip = view[top : top + _STRIP]
            to_grid = to_picture * len(self.gains)
            to_grid[:, 2] += top * to_grid[:, 1] - 0.5
            gains, offsets = (
                cv2.warpAffine(grid, to_grid, strip.shape[1::-1], None, flags, cv2.BORDER_REPLICATE)
                for grid in (self.gains, self.offsets)
            )
            channels = [
                cv2.add(channel * gains, offsets, dtype=cv2.CV_8U) for channel in cv2.split(strip)
            ]
            cv2.merge(channels, stretched[top : top + _STRIP])
        return stretched


def _scene_levels(grey: NDArray[Any]) -> tuple[int, int]:
    """The 10th and 90th percentiles of a dark or pale picture, and the extremes of any other.

    A grey road or wall with a few things on it is well exposed, however even it is.
    """
    ordered = np.sort(grey, axis=None, kind="stable")  # `np.percentile` takes far longer
    tenth = len(ordered) // 10
    low, high = int(ordered[tenth]), int(ordered[-1 - tenth])
    return (low, high) if high < _DARK or low > _PALE else (int(ordered[0]), int(ordered[-1]))


def _range_for_noise(grey: NDArray[Any]) -> float:
    """The least range of levels that can be stretched to 0-255 without noise looking like faces.

    A scene has light and dark parts, and calm and busy ones. Noise alone is alike all over.
    """
    levels = grey.astype(np.float32)
    means = cv2.resize(levels, _BLOCKS, interpolation=cv2.INTER_AREA)
    squares = cv2.resize(levels * levels, _BLOCKS, interpolation=cv2.INTER_AREA)
    deviations = np.sqrt(np.sort((squares - means * means).clip(min=0), axis=None))
    calm, median, busy = deviations[[len(deviations) // 10, len(deviations) // 2, -2]].tolist()
    return max(
        float(np.interp(busy / (median + _LEAST_DEVIATION), _BUSY_RATIOS, (255, 0))),
        float(np.interp(np.ptp(means), _SHADINGS, (255, 0))),
        255 * calm / _MOST_NOISE,
    )


def _smoothed(levels: NDArray[Any]) -> NDArray[Any]:
    return cv2.blur(levels.astype(np.float32), (5, 5))
