"""Holding still points still, without making moving ones lag."""

import math

import numpy as np

from facepin.geometry import Complexes

# In seconds.
_SETTLING_TIME = 0.6  # for points that only tremble
_NOISE_SETTLING_TIME = 0.15

# In face sizes, the distance past which one point's move is taken for motion and not noise.
_LEAST_SLACK, _MOST_SLACK = 0.008, 0.04
_SLACK_PER_JERK = 1.7  # about four deviations of the noise
_FACE_SLACK = 0.5  # as a share of that, for all points together, whose noise averages out
_SETTLING_PER_AGE = 0.2  # a new face's first points are not worth holding for long


class Smoother:
    """A low-pass filter whose cut-off rises steeply with the distance left to go."""

    def __init__(self, first: Complexes) -> None:
        self.points = self._seen = first
        self._steps = np.zeros_like(first)
        self._slack, self._age = _LEAST_SLACK, 0.0

    def update(self, seen: Complexes, size: float, seconds: float) -> None:
        """Move towards the points `seen` this many seconds later, on a face of this size."""
        self._age += seconds
        self._gauge_noise(seen, size, seconds)
        slack, gaps = self._slack * size, seen - self.points
        drift = abs(complex(gaps.sum())) / (len(gaps) * slack * _FACE_SLACK)
        haste = (np.abs(gaps) / slack) ** 4 + (1 + drift**4)
        haste *= -seconds / min(_SETTLING_TIME, _SETTLING_PER_AGE * self._age)
        self.points = seen - gaps * np.exp(haste)

    def _gauge_noise(self, seen: Complexes, size: float, seconds: float) -> None:
        """Noise shows as jerks that the points do not share; motion is smooth or shared."""
        steps = seen - self._seen
        jerks, self._steps, self._seen = steps - self._steps, steps, seen
        jerks -= jerks.sum() / len(jerks)
        wanted = _SLACK_PER_JERK * float(np.abs(jerks).sum()) / (len(jerks) * size)
        wanted = max(_LEAST_SLACK, min(wanted, 2 * self._slack, _MOST_SLACK))
        self._slack = eased(self._slack, wanted, seconds, _NOISE_SETTLING_TIME).real


def eased(held: complex, seen: complex, seconds: float, settling_time: float) -> complex:
    """A plain low-pass filter."""
    return seen + (held - seen) * math.exp(-seconds / settling_time)
