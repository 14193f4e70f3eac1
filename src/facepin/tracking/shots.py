"""Noticing where one shot ends and the next begins, and whether anything moves in one."""

from enum import Enum, auto
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, Pixels
from facepin.tracking.appearance import correlation_distance, detail
from facepin.tracking.association import buffered

_WIDTH, _HEIGHT = 48, 36  # samples a frame
_BLOCK, _SEARCH = 12, 12  # in samples

# In grey levels, for a picture of full contrast. A dimmer one is held to less.
_MIN_JOLT = 3.0
_MIN_MISMATCH = 8.0
_MIN_MOTION = 36.0  # for a single sample, so well above noise
_FULL_CONTRAST, _BLANK_CONTRAST = 40.0, 1.5  # as deviations of the brightness
_LOWEST_LEVEL = 0.25

_MIN_MOVED_SAMPLES = 4  # a swaying shoulder changes fewer, and someone who comes in more
_JOLT_RATIO = 1.5  # against the usual change, which noise and steady motion set
_USUAL_RATE, _USUAL_RATE_AFTER_JOLT = 0.2, 0.4  # how quickly the usual change follows
_MAX_UNEXPLAINED = 0.4  # the share of a block's own variance that its best match may leave
_CUT_UNMATCHED_SHARE = 0.66
_MAX_EXPOSURE_STEP = 1.25  # the most that flicker or the camera changes the light in a frame
_MAX_RELIT_DISTANCE, _UNRELATED_DISTANCE = 0.2, 0.8
_BLANK_WEIGHT = 0.25
_HEAD_MARGIN = 0.4  # how far hair and collar reach past a face's box, as a share of it
_CHANNEL_MEAN = np.full((1, 3), 1 / 3)


class Change(Enum):
    """How a frame differs from the one before."""

    STEADY = auto()
    JOLT = auto()
    """Much more changed than usual, but the scene is the same."""
    CUT = auto()


class CutDetector:
    """Most frames cost one sparse comparison; only a jolt is searched by block matching."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self.samples: Any = None
        """The last frame, as a sparse grid of its pixels."""
        self._marked: Any = None
        self._usual_change = 0.0

    def compare(self, pixels: Pixels) -> Change:
        """How this frame differs from the one before. The first is a cut."""
        before, shape = self.samples, self._shape
        after: Any = cv2.resize(pixels, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_NEAREST)
        self.samples, self._shape = after, pixels.shape
        if shape != pixels.shape:
            return Change.CUT
        change = cv2.norm(before, after, cv2.NORM_L1) / before.size
        excess = change - _JOLT_RATIO * self._usual_change
        is_jolt = excess > _MIN_JOLT * _LOWEST_LEVEL and excess > _MIN_JOLT * _level(before, after)
        if is_jolt and is_new_scene(before, after):
            return Change.CUT
        rate = _USUAL_RATE_AFTER_JOLT if is_jolt else _USUAL_RATE
        self._usual_change += rate * (change - self._usual_change)
        return Change.JOLT if is_jolt else Change.STEADY

    def is_blank(self) -> bool:
        """Whether the last frame shows nothing, as in the middle of a fade."""
        return _contrast(self.samples) < _BLANK_CONTRAST

    def mark(self) -> None:
        """Make the last frame the one that `has_motion` compares with."""
        self._marked = self.samples

    def has_motion(self, faces: Floats) -> bool:
        """Whether anything but the heads in (N, 4) boxes has changed since the marked frame."""
        changes = cv2.transform(cv2.absdiff(self.samples, self._marked), _CHANNEL_MEAN)
        zoom = [_WIDTH / self._shape[1], _HEIGHT / self._shape[0]] * 2
        heads = buffered(faces, _HEAD_MARGIN) * zoom
        for x0, y0, x1, y1 in np.ceil(heads).clip(0).astype(int).tolist():
            changes[y0:y1, x0:x1] = 0
        return bool(np.count_nonzero(changes > _MIN_MOTION) >= _MIN_MOVED_SAMPLES)


def _contrast(samples: Pixels) -> float:
    return float(cv2.meanStdDev(samples)[1].max())


def _level(before: Pixels, after: Pixels) -> float:
    """What scales the limits in grey levels, so that they hold in a dim picture."""
    contrast = max(_contrast(before), _contrast(after))
    return min(max(contrast / _FULL_CONTRAST, _LOWEST_LEVEL), 1)


def is_new_scene(before: Pixels, after: Pixels) -> bool:
    """Whether neither motion nor a lamp explains the change between two frames' samples."""
    distance = correlation_distance(detail(before), detail(after))
    if distance <= _MAX_RELIT_DISTANCE:
        return False
    unmatched, blank = _match_blocks(before, after)
    # Any two dark scenes share black blocks. If no detail has stayed, those count for little.
    blank_weight = _BLANK_WEIGHT if distance >= _UNRELATED_DISTANCE else 1
    weights = np.where(blank & ~unmatched, blank_weight, 1)
    return bool(np.average(unmatched, weights=weights) >= _CUT_UNMATCHED_SHARE)


def _match_blocks(before: Pixels, after: Pixels) -> NDArray[np.bool_]:
    """(2, N): which blocks of `after` look like nothing near them before, and which are blank."""
    old, new = (cv2.blur(samples, (3, 3)) for samples in (before, after))
    gain = (np.median(new) + 1) / (np.median(old) + 1)
    old = cv2.convertScaleAbs(old, alpha=np.clip(gain, 1 / _MAX_EXPOSURE_STEP, _MAX_EXPOSURE_STEP))
    min_variance, blocks = (_MIN_MISMATCH * _level(before, after)) ** 2, []
    for y, x in product(range(0, _HEIGHT, _BLOCK), range(0, _WIDTH, _BLOCK)):
        block = new[y : y + _BLOCK, x : x + _BLOCK]
        top, left = max(0, y - _SEARCH), max(0, x - _SEARCH)
        near = old[top : y + _BLOCK + _SEARCH, left : x + _BLOCK + _SEARCH]
        error = cv2.matchTemplate(near, block, cv2.TM_SQDIFF).min() / block.size
        variance = np.square(cv2.meanStdDev(block)[1]).mean()
        blocks.append((error > min_variance + _MAX_UNEXPLAINED * variance, variance < min_variance))
    return np.array(blocks).T
