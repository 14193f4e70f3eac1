"""Carrying masks to the frames in which the detector misses a face.

Sightings are joined into trails, and a frame's masks are settled only once the next seconds have
been seen. Only boxes wait meanwhile, never pixels.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats
from facepin.tracking.association import buffered, match_boxes

# In seconds.
_LONGEST_GAP = 2.0
_LONGEST_GAP_OVER_CUT = 0.3  # a flash, or a hand over the lens, looks like two cuts
_HOLD = 0.5  # before a trail's first sighting and after its last
_HOLD_IF_FAINT = 0.1
_HOLD_AT_EDGE = 4.0  # a face that walks in shows long before enough of it does to be detected
_SPEED_WINDOW = 0.4
_LEAST_STEP = 0.001

_LEAST_HELD_FRAMES = 2
# The verifier lowers no score past this, so that its mistakes never shorten a mask.
_MIN_SCORE_TO_HOLD = 0.15
_MIN_IOU = 0.2
_HEAD_MARGIN = 0.25  # round a face's box, as a share of it


class Sighted(NamedTuple):
    """What was found in one frame."""

    time: float
    size: tuple[int, int]
    """Width and height."""
    cut: bool
    """Whether a new shot starts here."""
    boxes: Floats
    scores: Floats
    needed: Floats
    """What each must score to be masked with no help from other frames."""
    clear: NDArray[np.bool_] | None = None
    """Which of the faces are to stay visible."""


class FrameMasks(NamedTuple):
    """What to hide in one frame, and what was detected but is not hidden."""

    boxes: Floats
    """(N, 4), with no margin added."""
    trails: NDArray[np.int64]
    """(N,): each one's trail. Numbers count from 0 and are never reused."""
    scores: Floats
    """(N,): its score in this frame; NaN where the mask is carried from other frames."""
    detections: Floats
    """(N, 4): the box that has that score; NaN likewise."""
    weak_boxes: Floats
    """(K, 4)."""
    weak_scores: Floats
    """(K,)."""


class _Moment(NamedTuple):
    time: float
    frame: int
    shot: int
    size: tuple[int, int]


class _Sighting(NamedTuple):
    moment: _Moment
    box: Floats
    score: float
    clear: bool


class _Trail:
    def __init__(self) -> None:
        self.sightings: list[_Sighting] = []
        self.number: int | None = None
        """Given with its first mask."""
        self.is_face = False
        """Whether any sighting reached the score that it needed."""
        self.sure = False
        """Whether any sighting was more than faint. Faint ones flicker over all sorts of things."""

    def sighting_at(self, now: _Moment) -> _Sighting | None:
        i = self._index(now.time)
        is_seen = i < len(self.sightings) and self.sightings[i].moment is now
        return self.sightings[i] if is_seen else None

    def mask_at(self, now: _Moment) -> Floats | None:
        """Moments must be asked for in order."""
        sightings = self.sightings
        i = self._index(now.time)
        if i < len(sightings) and sightings[i].moment is now:
            box = None if sightings[i].clear else self._whole(sightings[i])
            del sightings[: max(0, self._index(now.time - _SPEED_WINDOW) - 1)]
            return box
        if i == 0:
            later = min(self._index(sightings[0].moment.time + _SPEED_WINDOW), len(sightings) - 1)
            return self._beyond(sightings[0], sightings[later], now)
        if i == len(sightings):
            return self._beyond(sightings[-1], sightings[0], now)
        before, after = sightings[i - 1 : i + 1]
        nearest = min(now.time - before.moment.time, after.moment.time - now.time)
        if (before.clear and after.clear) or not (self.sure or nearest <= _HOLD_IF_FAINT):
            return None
        return _union(self._whole(before), self._whole(after))

    def _whole(self, sighting: _Sighting) -> Floats:
        """The box, as large as any near it in time: a face partly seen gets too small a one."""
        time = sighting.moment.time
        near = self.sightings[self._index(time - _SPEED_WINDOW) : self._index(time + _SPEED_WINDOW)]
        corners = np.array([other.box for other in near]).reshape(-1, 2, 2)
        half = (corners[:, 1] - corners[:, 0]).max(axis=0) / 2
        centre = (sighting.box[:2] + sighting.box[2:]) / 2
        return np.concatenate([centre - half, centre + half])

    def _index(self, time: float) -> int:
        return bisect_left(self.sightings, time, key=lambda sighting: sighting.moment.time)

    def _beyond(self, end: _Sighting, inner: _Sighting, now: _Moment) -> Floats | None:
        """The mask past one `end`, where the face may have stood still or kept its speed."""
        if end.clear or end.moment.shot != now.shot:
            return None
        elapsed = now.time - end.moment.time
        held = abs(elapsed) <= (_HOLD if self.sure else _HOLD_IF_FAINT)
        held |= self.sure and abs(now.frame - end.moment.frame) <= _LEAST_HELD_FRAMES
        if inner is end:
            return end.box if held else None
        (head,) = buffered(end.box[None], _HEAD_MARGIN)
        past_start, past_end = head[:2] < 0, head[2:] > now.size
        at_edge = self.sure and (past_start | past_end).any()
        if not (held or (at_edge and abs(elapsed) <= _HOLD_AT_EDGE)):
            return None
        shift = (end.box - inner.box).reshape(2, 2).mean(axis=0)
        box = self._whole(end)
        moved = box + np.tile(shift, 2) * (elapsed / (end.moment.time - inner.moment.time))
        leaving = (past_start & (shift < 0)) | (past_end & (shift > 0))
        if held:
            return _union(box, moved)
        return moved if leaving.any() else None


class Trails:
    """Turns each frame's sightings into each frame's masks."""

    def __init__(self) -> None:
        self.masked = 0
        """How many faces have had a mask so far. One that leaves and returns counts again."""
        self._trails: list[_Trail] = []

    def masks(self, frames: Iterable[Sighted]) -> Iterator[FrameMasks]:
        """Each frame's masks, in order, a few seconds behind `frames`."""
        waiting: deque[_Moment] = deque()
        time, shot = -np.inf, 0
        for index, frame in enumerate(frames):
            time, shot = max(frame.time, time + _LEAST_STEP), shot + frame.cut
            waiting.append(_Moment(time, index, shot, frame.size))
            self._extend(waiting[-1], frame)
            while (
                time - waiting[0].time > _HOLD_AT_EDGE + _SPEED_WINDOW
                and len(waiting) > _LEAST_HELD_FRAMES
            ):
                yield self._settle(waiting.popleft())
        yield from map(self._settle, waiting)

    def _extend(self, now: _Moment, frame: Sighted) -> None:
        def is_open(last: _Moment) -> bool:
            longest = _LONGEST_GAP if last.shot == now.shot else _LONGEST_GAP_OVER_CUT
            return now.time - last.time <= longest

        trails = [trail for trail in self._trails if is_open(trail.sightings[-1].moment)]
        ends = np.array([trail.sightings[-1].box for trail in trails], np.float32).reshape(-1, 4)
        owners = match_boxes(frame.boxes, ends, _MIN_IOU, buffer=_HEAD_MARGIN)
        for i, box in enumerate(frame.boxes):
            if i in owners:
                trail = trails[owners[i]]
            else:
                self._trails.append(trail := _Trail())
            clear = frame.clear is not None and bool(frame.clear[i])
            trail.sightings.append(_Sighting(now, box, float(frame.scores[i]), clear))
            trail.is_face |= bool(frame.scores[i] >= frame.needed[i])
            trail.sure |= bool(frame.scores[i] >= _MIN_SCORE_TO_HOLD)

    def _settle(self, now: _Moment) -> FrameMasks:
        boxes, numbers, scores, detections, weak, alive = [], [], [], [], [], []
        for trail in self._trails:
            sighting, box = trail.sighting_at(now), trail.mask_at(now)
            if box is not None and trail.is_face:
                if trail.number is None:
                    trail.number, self.masked = self.masked, self.masked + 1
                boxes.append(box)
                numbers.append(trail.number)
                scores.append(sighting.score if sighting else np.nan)
                detections.append(sighting.box if sighting else np.full(4, np.nan))
            elif sighting and not trail.is_face:
                weak.append(sighting)
            if box is not None or trail.sightings[-1].moment.time >= now.time:
                alive.append(trail)
        self._trails = alive
        return FrameMasks(
            np.array(boxes, np.float32).reshape(-1, 4),
            np.array(numbers, np.int64),
            np.array(scores, np.float32),
            np.array(detections, np.float32).reshape(-1, 4),
            np.array([sighting.box for sighting in weak], np.float32).reshape(-1, 4),
            np.array([sighting.score for sighting in weak], np.float32),
        )


def _union(a: Floats, b: Floats) -> Floats:
    return np.concatenate([np.minimum(a[:2], b[:2]), np.maximum(a[2:], b[2:])])
