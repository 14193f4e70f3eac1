"""Holding a still face still, without blunting what moves."""

import math
import re
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Complexes, Floats
from facepin.schemes import Scheme
from facepin.tracking.observation import Frame, Observation

# In seconds.
_SETTLING_TIME = 0.6  # of a value that only trembles
_MOTION_MEMORY = 0.25  # a value that has moved is let through for about this long
_NOISE_SETTLING_TIME = 0.15
_YOUNG, _NOISE_INTERVAL = 0.5, 0.1  # noise is gauged on every frame at first, then this often
_SETTLING_PER_AGE = 0.2  # a new face's first values are not worth holding for long

# In face sizes: the *tolerance*, past which a point's move is taken for motion and not for noise.
_MIN_TOLERANCE, _MAX_TOLERANCE = 0.007, 0.06
_TOLERANCE_PER_JERK = 5.5
# As shares of it.
_EXPRESSIVE_TOLERANCE = 0.45  # for lids, lips, expressions and gaze
_SHARED_TOLERANCE = 0.25  # for all points together, whose noise averages out
_MAX_MOTION = 3.0  # so that a great move is forgotten as soon as a small one
_MOTION_GAIN = 30.0  # how much faster a value settles once it has moved by its tolerance

_EXPRESSIVE_NAMES = re.compile(r"eye(?!_?brow)|lid|iris|pupil|lip|mouth", re.IGNORECASE)
# About how far one unit of an output moves the points that show it, in face sizes. Depth is in
# pixels, as the points are.
_FACE_SIZES_PER_UNIT = {"expressions": 0.06, "gaze": 0.001, "rotation": 0.3}


class Smoother:
    """A low-pass filter for one face, whose cut-off rises steeply for each value that moves.

    Motion is measured against a value's recent past as well as against the filter's output, so a
    lid or a lip passes whole, to the ends of its travel. The frame, the points and the optional
    outputs share one vector, since an operation costs much the same for many values as for one.
    """

    def __init__(self, first: Observation, scheme: Scheme) -> None:
        # The frame counts as two more points.
        weights = [np.ones(2), 1 / np.where(_expressive_points(scheme), _EXPRESSIVE_TOLERANCE, 1)]
        self._point_count = self._pixel_count = end = 2 + len(scheme)
        self._slices: dict[str, slice] = {}
        for name in ("depth", *_FACE_SIZES_PER_UNIT):
            if name in first.outputs:
                size = first.outputs[name].size
                self._slices[name], end = slice(end, end + size), end + size
                share = _EXPRESSIVE_TOLERANCE if name in ("expressions", "gaze") else 1
                weights.append(np.full(size, _FACE_SIZES_PER_UNIT.get(name, 1) / share))
        if "depth" in self._slices:
            self._pixel_count = self._slices["depth"].stop
        self._weights = np.concatenate(weights, dtype=np.float32)
        self._averager = np.full(self._point_count, 1 / self._point_count, np.complex64)
        self._held = self._seen = self._packed(first)
        self.frame = first.frame
        """The smoothed frame."""
        self._steps, self._motion = np.zeros_like(self._held), np.zeros_like(self._held)
        self._tolerance = _MIN_TOLERANCE
        self._age = self._gauged_at = 0.0

    @property
    def points(self) -> Complexes:
        """The smoothed points."""
        return self._held[2 : self._point_count]

    def outputs(self, last: Mapping[str, Floats]) -> dict[str, Floats]:
        """The `last` outputs, with all but visibility replaced by their smoothed values."""
        outputs = dict(last)
        for name, part in self._slices.items():
            outputs[name] = self._held[part].real.reshape(last[name].shape)
        if "rotation" in outputs:  # a blend of rotations is only nearly one
            _, left, right = cv2.SVDecomp(outputs["rotation"])
            outputs["rotation"] = left @ right
        return outputs

    def update(self, observation: Observation, seconds: float) -> None:
        """Move towards what was observed this many `seconds` after the last."""
        seen, size = self._packed(observation), abs(observation.frame.axis)
        count = self._point_count
        steps, gaps = seen - self._seen, seen - self._held
        if self._slices:  # a value that was NaN, as gaze is in a blink, starts afresh
            unknown = np.isnan(steps)
            steps[unknown] = gaps[unknown] = 0
        steps[:count] -= self._mean(steps)  # leaves the change of shape
        self._age += seconds
        if self._age < _YOUNG or self._age - self._gauged_at >= _NOISE_INTERVAL:
            self._gauge_noise(steps, size)

        motion = self._motion * math.exp(-seconds / _MOTION_MEMORY) + steps
        # On its way back a value passes its recent mean, where only the gap shows that it moves.
        moved = np.maximum(np.abs(motion), np.abs(gaps)) * self._weights / self._tolerance
        moved[: self._pixel_count] /= size
        cap = _MAX_MOTION / np.maximum(moved, _MAX_MOTION)
        drift = abs(self._mean(gaps)) / size
        shared_rate = 1 + (drift / (_SHARED_TOLERANCE * self._tolerance)) ** 4
        squares = np.square(moved * cap)
        rates = shared_rate + _MOTION_GAIN * squares * squares * squares  # quicker than a power

        settling_time = min(_SETTLING_TIME, _SETTLING_PER_AGE * self._age)
        self._held = seen - gaps * np.exp(rates * (-seconds / settling_time))
        self._seen, self._steps, self._motion = seen, steps, motion * cap
        centre, tip = self._held[:2].tolist()
        self.frame = Frame(centre, tip - centre)

    def _mean(self, values: Complexes) -> complex:
        """Over the points. A dot product is several times quicker than `mean` on so few."""
        return complex(self._averager.dot(values[: self._point_count]))

    def _gauge_noise(self, steps: Complexes, size: float) -> None:
        """Noise shows as jerks of most points; a blink or a syllable jerks only some."""
        count = self._point_count
        jerks = np.abs(steps[:count] - self._steps[:count])
        jerks.partition(count // 2)
        wanted = _TOLERANCE_PER_JERK * float(jerks[count // 2]) / size
        wanted = max(_MIN_TOLERANCE, min(wanted, 2 * self._tolerance, _MAX_TOLERANCE))
        seconds, self._gauged_at = self._age - self._gauged_at, self._age
        self._tolerance = low_pass(self._tolerance, wanted, seconds, _NOISE_SETTLING_TIME).real

    def _packed(self, observation: Observation) -> Complexes:
        centre, axis = observation.frame
        values = np.empty(len(self._weights), np.complex64)
        values[0], values[1] = centre, centre + axis
        values[2 : self._point_count] = observation.points
        for name, part in self._slices.items():
            values[part] = observation.outputs[name].ravel()
        return values


def _expressive_points(scheme: Scheme) -> NDArray[np.bool_]:
    """Which points are on eyes or lips, by their own or their group's name; all if none says so."""
    expressive = np.array([bool(_EXPRESSIVE_NAMES.search(name)) for name in scheme.points], bool)
    for name, members in scheme.groups.items():
        expressive[list(members)] |= bool(_EXPRESSIVE_NAMES.search(name))
    return expressive if expressive.any() else ~expressive


def low_pass(held: complex, seen: complex, seconds: float, settling_time: float) -> complex:
    """One step of a first-order low-pass filter."""
    return seen + (held - seen) * math.exp(-seconds / settling_time)
