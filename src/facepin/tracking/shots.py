"""Noticing where one shot ends and the next begins, and whether anything stirs in one."""

from enum import Enum, auto
from itertools import product
from typing import Any

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels

_WIDTH, _HEIGHT = 48, 36  # samples a frame
_BLOCK, _REACH = 12, 12  # in samples
# In grey levels.
_LEAST_JOLT = 3.0
_LEAST_MISMATCH = 8.0
_LEAST_STIR = 36.0  # for a single sample, so well above noise

_JOLT_RATIO = 1.5  # against the usual change, which noise and steady motion set
_UNEXPLAINED = 0.4  # the share of a block's own variance that its best match may leave
_UNMATCHED_SHARE = 0.66
_HEAD = 0.4  # how far hair and collar reach past a face's box, as a share of it
_EXPOSURE_STEP = 1.25  # the most that flicker or the camera changes the light in a frame


class Change(Enum):
    STEADY = auto()
    JOLT = auto()
    """Much more changed than usual, but the scene is the same."""
    CUT = auto()


class CutDetector:
    """Most frames cost one sparse comparison; only a jolt is searched for motion to explain it."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._samples: Any = None
        self._marked: Any = None
        self._usual = 0.0

    def compare(self, pixels: Pixels) -> Change:
        """How this frame differs from the one before. The first is a cut."""
        before, shape = self._samples, self._shape
        self._samples = cv2.resize(pixels, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_NEAREST)
        self._shape = pixels.shape
        if shape != pixels.shape:
            return Change.CUT
        change = cv2.norm(before, self._samples, cv2.NORM_L1) / before.size
        jolt = change > _JOLT_RATIO * self._usual + _LEAST_JOLT
        if jolt and _unmatched_share(before, self._samples) >= _UNMATCHED_SHARE:
            return Change.CUT
        self._usual += (0.4 if jolt else 0.2) * (change - self._usual)
        return Change.JOLT if jolt else Change.STEADY

    def mark(self) -> None:
        """Make the last frame the one that `has_motion` compares with."""
        self._marked = self._samples

    def has_motion(self, faces: Floats) -> bool:
        """Whether anything but the heads in (N, 4) boxes has changed since the marked frame."""
        changes = cv2.absdiff(self._samples, self._marked).mean(axis=2)
        zoom = [_WIDTH / self._shape[1], _HEIGHT / self._shape[0]] * 2
        margins = _HEAD * (faces[:, 2:] - faces[:, :2])
        heads = (faces + np.hstack([-margins, margins])) * zoom
        for x0, y0, x1, y1 in np.ceil(heads).clip(0).astype(int).tolist():
            changes[y0:y1, x0:x1] = 0
        return bool(changes.max() > _LEAST_STIR)


def _unmatched_share(before: Pixels, after: Pixels) -> float:
    """The share of the blocks in `after` that look like nothing near them in `before`."""
    old, new = (cv2.blur(samples, (3, 3)) for samples in (before, after))
    gain = np.clip((np.median(new) + 1) / (np.median(old) + 1), 1 / _EXPOSURE_STEP, _EXPOSURE_STEP)
    old = cv2.convertScaleAbs(old, alpha=gain)
    unmatched = []
    for y, x in product(range(0, _HEIGHT, _BLOCK), range(0, _WIDTH, _BLOCK)):
        block = new[y : y + _BLOCK, x : x + _BLOCK]
        near = old[max(0, y - _REACH) :, max(0, x - _REACH) :]
        near = near[: min(y, _REACH) + _BLOCK + _REACH, : min(x, _REACH) + _BLOCK + _REACH]
        error = cv2.matchTemplate(near, block, cv2.TM_SQDIFF).min() / block.size
        variance = np.square(cv2.meanStdDev(block)[1]).mean()
        unmatched.append(error > _LEAST_MISMATCH**2 + _UNEXPLAINED * variance)
    return float(np.mean(unmatched))
