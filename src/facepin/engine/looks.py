"""A thumbnail of a face, enough to notice that another has taken its place.

It is not recognition: it holds only while light and pose stay much the same.
"""

from typing import cast

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels

_SIDE = 16
_SAMPLES = 2 * _SIDE
_SPAN = 1.1  # in face sizes


def look_of(pixels: Pixels, centre: complex, axis: complex) -> Floats:
    step = axis * _SPAN / _SAMPLES
    corner = centre - step * (0.5 + 0.5j) * (_SAMPLES - 1)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(pixels, matrix, (_SAMPLES, _SAMPLES), flags=flags)
    return cast(Floats, cv2.resize(samples, (_SIDE, _SIDE))[..., 1].astype(np.float32))


def likeness(a: Floats, b: Floats) -> float:
    """Their correlation, from -1 to 1."""
    return cv2.compareHist(a, b, cv2.HISTCMP_CORREL)
