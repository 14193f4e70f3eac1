"""How sharp and how bright a face's pixels are."""

import math

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels
from facepin.media.picture import resize

_JUDGED_SIZE = 112  # a face's size in pixels when its sharpness is judged, as in recognition
_REBLUR = 7  # pixels
_NOISE_ENERGY = 12  # for each pixel, of noise of one level: edges as faint as that are no detail


def sharpness_and_exposure(pixels: Pixels, region: Floats, size: float) -> tuple[float, float]:
    """Both from 0 to 1, or NaN if next to none of `region` is in the picture.

    Sharpness follows Crete et al.: it is the share of the edges' energy that a further blur takes
    away, in the worse direction. Unlike the Laplacian's variance, that hardly depends on contrast,
    and so on the light or the skin.

    Args:
        pixels: the whole picture, in RGB.
        region: the box round the face's brows, eyes and mouth.
        size: the face's, in pixels.
    """
    x0, y0, x1, y1 = (max(0, round(edge)) for edge in region.tolist())
    part = pixels[y0 : y1 + 1, x0 : x1 + 1]
    height, width = (round(side * _JUDGED_SIZE / max(size, 1)) for side in part.shape[:2])
    if min(width, height) <= 2 * _REBLUR:
        return math.nan, math.nan
    grey = cv2.cvtColor(resize(part, width, height), cv2.COLOR_RGB2GRAY)
    shares = []
    for dx, dy, window in ((1, 0, (_REBLUR, 1)), (0, 1, (1, _REBLUR))):
        edges = cv2.Sobel(grey, cv2.CV_32F, dx, dy)
        energy, left = (float(np.vdot(e, e)) for e in (edges, cv2.blur(edges, window)))
        shares.append((energy - left) / (energy + _NOISE_ENERGY * grey.size))
    return max(0, min(shares)), cv2.mean(grey)[0] / 255
