"""A thumbnail of a face, enough to notice that another has taken its place.

It is not recognition: it holds only while light and pose stay much the same.
"""

from typing import Any, cast

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels, similarity_matrix

_SIDE = 16
_SAMPLES = 2 * _SIDE
_SPAN = 1.1  # in face sizes
_SEARCH = 6  # in samples, each way
_HALF = _SIDE // 2
_HALVES = np.s_[:_HALF], np.s_[_HALF:], np.s_[:, :_HALF], np.s_[:, _HALF:]


def look_of(pixels: Pixels, centre: complex, axis: complex) -> Floats:
    return _reduced(_samples(pixels, centre, axis, _SAMPLES))


def closest_look(pixels: Pixels, centre: complex, axis: complex, wanted: Floats) -> Floats:
    """The look near `centre` that is most like `wanted`, for when the centre is only rough."""
    wide = _samples(pixels, centre, axis, _SAMPLES + 2 * _SEARCH)
    template = cv2.resize(wanted, (_SAMPLES, _SAMPLES))
    fits = cv2.matchTemplate(wide[..., 1].astype(np.float32), template, cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(fits)[3]
    return _reduced(wide[y : y + _SAMPLES, x : x + _SAMPLES])


def likeness(a: Floats, b: Floats) -> float:
    """Their correlation, from -1 to 1."""
    return cv2.compareHist(a, b, cv2.HISTCMP_CORREL)


def partial_likeness(a: Floats, b: Floats) -> float:
    """As `likeness`, but half of either face may be covered."""
    halves = ((a[half].ravel(), b[half].ravel()) for half in _HALVES)
    # Among four tries, two different faces do better by chance: a half must be twice as close.
    return max([likeness(a, b), *(2 * likeness(*h) - 1 for h in halves if np.ptp(h, axis=1).all())])


def _samples(pixels: Pixels, centre: complex, axis: complex, count: int) -> Any:
    step = axis * _SPAN / _SAMPLES
    corner = centre - step * (0.5 + 0.5j) * (count - 1)
    matrix = similarity_matrix(step, corner)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (count, count), flags=flags)


def _reduced(samples: Pixels) -> Floats:
    """Green stands for brightness, and is the same in RGB and BGR."""
    return cast(Floats, cv2.resize(samples, (_SIDE, _SIDE))[..., 1].astype(np.float32))
