"""Holding still points still, without making moving ones lag."""

import math

import numpy as np

from facepin.geometry import Complexes

_SETTLING_TIME = 0.5  # seconds, for points that only tremble
# In face sizes: the distances past which a difference is taken for motion, not noise.
_FACE_SLACK = 0.004  # for all points together, whose noise averages out
_POINT_SLACK = 0.009  # for one alone, as in a blink


def smoothed(held: Complexes, seen: Complexes, size: float, seconds: float) -> Complexes:
    """Move `held` points towards those `seen` this many seconds later, on a face of this size.

    It is a low-pass filter whose cut-off rises steeply with the distance left to go.
    """
    gaps = seen - held
    drift = abs(complex(gaps.sum())) / (len(gaps) * size * _FACE_SLACK)
    haste = np.abs(gaps)
    haste *= 1 / (size * _POINT_SLACK)
    haste *= haste
    haste *= haste
    haste += 1 + drift**4
    haste *= -seconds / _SETTLING_TIME
    gaps *= np.exp(haste, out=haste)
    return seen - gaps


def eased(held: complex, seen: complex, seconds: float, settling_time: float) -> complex:
    """A plain low-pass filter."""
    return seen + (held - seen) * math.exp(-seconds / settling_time)
