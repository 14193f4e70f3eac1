"""Noticing gradual changes of shot, which no two neighbouring frames show.

In a dissolve or a wipe, the middle of a span of time is made of its two ends. In motion it is not.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels
from facepin.tracking.appearance import Appearance
from facepin.tracking.shots import is_new_scene

_INTERVAL = 0.07  # seconds between the samples kept
_HALF_SPANS = (1, 2, 4, 8, 16)  # in samples
_MIN_SHARE = 0.25  # that each end has in the middle

_MIN_DISSOLVE_CHANGE = 0.04  # from start to end, as a share of the brightness
_MIN_EDGE_LOSS = 0.05  # in the middle, against the ends
# As a share of the change. The more the edges have faded, the more motion may spoil the blend.
_BLEND_ERROR, _BLEND_ERROR_PER_EDGE_LOSS = 0.15, 1.3
_MAX_BLEND_ERROR = 0.35
_MIN_RESIDUAL = 0.1

_MIN_WIPE_CHANGE = 25.0  # grey levels
_MAX_WIPE_ERROR = 0.2  # as a share of the change
_MAX_LAST_STEP = 0.1  # likewise

Sample = TypeVar("Sample")


class _History(Generic[Sample]):
    """Samples from the last few seconds."""

    def __init__(self) -> None:
        self.samples: deque[Sample] = deque(maxlen=2 * _HALF_SPANS[-1] + 1)
        self._time = -np.inf

    def is_due(self, time: float) -> bool:
        return time - self._time >= _INTERVAL

    def add(self, sample: Sample, time: float) -> list[tuple[Sample, Sample]]:
        """Keep `sample`, and return the start and the middle of each span that ends with it."""
        samples, self._time = self.samples, time
        samples.append(sample)
        halves = (half for half in _HALF_SPANS if 2 * half < len(samples))
        return [(samples[-1 - 2 * half], samples[-1 - half]) for half in halves]


class _Head(NamedTuple):
    time: float
    appearance: Appearance
    edge_strength: float

    @classmethod
    def of(cls, appearance: Appearance, time: float) -> "_Head":
        edges = cv2.Laplacian(appearance.patch[..., 1], cv2.CV_16S, ksize=3)
        return cls(time, appearance, cv2.norm(edges))


@dataclass
class _Scene:
    time: float
    samples: Pixels

    @cached_property
    def as_head(self) -> _Head:
        return _Head.of(Appearance.of_picture(self.samples), self.time)


class DissolveDetector:
    """Tests one head for three signs of a dissolve, so that it works within one studio too.

    The middle of a span is a blend of its ends. It has weaker edges than they have, which a change
    of light does not give. And the ends show different heads.
    """

    def __init__(self) -> None:
        self._history: _History[_Head] = _History()
        self._resume_at = -np.inf

    def update(self, appearance: Appearance, time: float, urgent: bool) -> bool:
        """Whether the head has dissolved by now. Some frames are skipped, unless `urgent`."""
        if time < self._resume_at or not (urgent or self._history.is_due(time)):
            return False
        end = _Head.of(appearance, time)
        for start, middle in self._history.add(end, time):
            if _is_dissolve(start, middle, end):
                # It is noticed about halfway, and its second half is no second dissolve.
                self._history, self._resume_at = _History(), time + (time - start.time) / 2
                return True
        return False


class TransitionDetector:
    """Tests the whole picture, as `CutDetector.samples`, for a wipe or a dissolve."""

    def __init__(self) -> None:
        self._history: _History[_Scene] = _History()
        self._spans: list[tuple[_Scene, _Scene]] = []

    def update(self, samples: Pixels, time: float, urgent: bool) -> None:
        """Take the next frame. Some are skipped, unless `urgent`."""
        self._spans = []
        if urgent or self._history.is_due(time):
            self._spans = self._history.add(_Scene(time, samples), time)

    def has_wiped(self) -> bool:
        """Whether a wipe of any shape has ended at this frame."""
        scenes = self._history.samples
        return self._noticed(
            _is_wipe(start.samples, middle.samples, scenes[-2].samples, scenes[-1].samples)
            for start, middle in self._spans
        )

    def has_dissolved(self, within: float = np.inf) -> bool:
        """Whether a dissolve is well under way at this frame, `within` so many seconds."""
        scenes = self._history.samples
        return self._noticed(
            _is_dissolve(start.as_head, middle.as_head, scenes[-1].as_head)
            for start, middle in self._spans
            if scenes[-1].time - start.time <= within
        )

    def _noticed(self, verdicts: Iterable[bool]) -> bool:
        """Each transition is reported once."""
        if not any(verdicts):
            return False
        self._history, self._spans = _History(), []
        return True


def _is_dissolve(start: _Head, middle: _Head, end: _Head) -> bool:
    if middle.edge_strength >= (1 - _MIN_EDGE_LOSS) * max(start.edge_strength, end.edge_strength):
        return False  # the quickest test, and it settles most
    first, second, last = (_colours(head) for head in (start, middle, end))
    change, progress = last - first, second - first
    total_change = abs(change).sum()
    if total_change <= _MIN_DISSOLVE_CHANGE * last.sum():
        return False
    share = float(progress @ change / (change @ change))
    if not _MIN_SHARE < share < 1 - _MIN_SHARE:
        return False
    expected_edges = (1 - share) * start.edge_strength + share * end.edge_strength
    edge_loss = 1 - middle.edge_strength / expected_edges
    blend_error = abs(progress - share * change).sum() / total_change
    allowed = min(_BLEND_ERROR + _BLEND_ERROR_PER_EDGE_LOSS * edge_loss, _MAX_BLEND_ERROR)
    return bool(
        edge_loss > _MIN_EDGE_LOSS
        and blend_error < allowed
        and start.appearance.match(end.appearance).residual > _MIN_RESIDUAL
    )


def _colours(head: _Head) -> Floats:
    """At half the size, where a little motion matters less."""
    return cv2.resize(head.appearance.patch, None, fx=0.5, fy=0.5).astype(np.float32).ravel()


def _is_wipe(start: Pixels, middle: Pixels, last_but_one: Pixels, end: Pixels) -> bool:
    change = cv2.norm(start, end, cv2.NORM_L1)
    if change < _MIN_WIPE_CHANGE * end.size:
        return False
    if cv2.norm(last_but_one, end, cv2.NORM_L1) > _MAX_LAST_STEP * change:
        return False  # it may not have reached every face yet
    from_start, from_end = (cv2.absdiff(middle, other).sum(axis=2) for other in (start, end))
    return bool(
        min(from_start.sum(), from_end.sum()) > _MIN_SHARE * change
        and np.minimum(from_start, from_end).sum() < _MAX_WIPE_ERROR * change
        and is_new_scene(start, end)
    )
