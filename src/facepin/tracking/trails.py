"""Choosing a video's masks by the evidence of neighbouring frames.

Detections are joined into trails, and a frame's masks are settled only once the next seconds have
been seen. Only boxes wait meanwhile, never pixels.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, box_iou
from facepin.tracking.association import match_boxes
from facepin.tracking.trail import (
    HEAD_MARGIN,
    LOOK_AHEAD,
    MIN_HELD_FRAMES,
    NEIGHBOUR_REACH,
    Moment,
    Sighting,
    Stretch,
    Trail,
)

# In seconds.
_MAX_GAP = 2.0
_MAX_GAP_OVER_CUT = 0.3  # a flash, or a hand over the lens, looks like two cuts
_MAX_GAP_IN_DOUBT = 0.3
_MAX_GAP_IN_STRETCH = 0.5  # after a longer one, it may be another person
_MIN_STEP = 0.001

_LIKELY_FACE, _CERTAIN_FACE = 0.5, 0.85  # scores; one frame at the second is proof enough
_FACE_SCORE_RATIO = 3.0  # a trail whose mean is this many times what it needs is a face's too

_MIN_IOU = 0.2
_MIN_WEAK_IOU = 0.4  # weak detections are many, and would lead a face's trail astray
_CROSSING_IOU, _PARTED_IOU = 0.25, 0.1  # with another face, at a crossing's start and at its end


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
    """What each must score to be masked in a photo."""
    transition: bool = False
    """Whether one shot blends into another here. Masks carry on, under new numbers."""


class SettledFrame(NamedTuple):
    """What to hide in one frame, and what was detected but is not hidden."""

    boxes: Floats
    """(N, 4), with no margin added."""
    trails: NDArray[np.int64]
    """(N,): each one's number, new after a long gap, a crossing or a cut. None is reused."""
    scores: Floats
    """(N,): its score in this frame; NaN where the mask is carried from other frames."""
    detections: Floats
    """(N, 4): the box that has that score; NaN likewise."""
    weak_boxes: Floats
    """(K, 4)."""
    weak_scores: Floats
    """(K,)."""


class Trails:
    """Turns each frame's detections into each frame's masks.

    Args:
        threshold: the finder's, and so the most that a face can have scored where it is missed.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._trails: list[Trail] = []
        self._numbers = count()
        self._last_transition = -np.inf
        self._unjudged: deque[tuple[Moment, list[Trail]]] = deque()
        self._nearby: deque[Moment] = deque()

    def masks(self, frames: Iterable[Sighted]) -> Iterator[SettledFrame]:
        """Each frame's masks, in order, a few seconds behind `frames`."""
        waiting: deque[Moment] = deque()
        time, shot = -np.inf, 0
        for index, frame in enumerate(frames):
            time, shot = max(frame.time, time + _MIN_STEP), shot + frame.cut
            if frame.cut or frame.transition:
                self._last_transition = time
            self._judge_before(time - NEIGHBOUR_REACH)
            waiting.append(now := Moment(time, index, shot, frame.size))
            self._nearby.append(now)
            self._unjudged.append((now, self._extend(now, frame)))
            while time - waiting[0].time > LOOK_AHEAD and len(waiting) > MIN_HELD_FRAMES + 1:
                yield self._settle(waiting.popleft())
        self._judge_before(np.inf)
        yield from map(self._settle, waiting)

    def _extend(self, now: Moment, frame: Sighted) -> list[Trail]:
        """Add each detection to a trail, and return those."""
        owners, trails = self._owners(now, frame), []
        overlaps = self._overlaps_with_others(now, frame.boxes, owners)
        for i, (score, needed) in enumerate(np.stack([frame.scores, frame.needed], 1).tolist()):
            if (trail := owners.get(i)) is None:
                self._trails.append(trail := Trail())
            stretch = self._stretch(trail, now, overlaps[i])
            trail.sightings.append(Sighting(now, frame.boxes[i], score, needed, stretch))
            trail.is_certain |= score >= _CERTAIN_FACE
            trail.is_face |= trail.is_certain
            trails.append(trail)
        return trails

    def _overlaps_with_others(
        self, now: Moment, boxes: Floats, owners: dict[int, Trail]
    ) -> list[float]:
        """Each box's greatest overlap with where a face other than its own was last seen."""
        faces = [t for t in self._trails if t.is_certain and _is_within(t, now, _MAX_GAP)]
        faces = [t for t in faces if t.sightings[-1].moment.shot == now.shot]
        overlaps = box_iou(boxes, np.array([t.sightings[-1].box for t in faces]).reshape(-1, 4))
        columns = {trail: column for column, trail in enumerate(faces)}
        for row, trail in owners.items():
            if trail in columns:
                overlaps[row, columns[trail]] = 0
        greatest: list[float] = overlaps.max(axis=1, initial=0).tolist()
        return greatest

    def _stretch(self, trail: Trail, now: Moment, overlap: float) -> Stretch:
        """That of a new sighting: the last one's, if it can be taken for the same person.

        Boxes alone cannot tell who is who after two faces have crossed.
        """
        if trail.sightings:
            last = trail.sightings[-1]
            is_crossing = overlap >= (_PARTED_IOU if last.stretch.is_crossing else _CROSSING_IOU)
            is_recent = _is_within(trail, now, _MAX_GAP_IN_STRETCH)
            is_same_shot = last.moment.time >= self._last_transition
            if is_recent and is_same_shot and is_crossing == last.stretch.is_crossing:
                return last.stretch
        return Stretch(is_crossing=overlap >= _CROSSING_IOU)

    def _owners(self, now: Moment, frame: Sighted) -> dict[int, Trail]:
        """As in ByteTrack, faces choose first, and take a weak detection only if none is left."""
        faces, doubtful = [], []
        for trail in self._trails:
            is_same_shot = trail.sightings[-1].moment.shot == now.shot
            if not trail.is_face:
                if is_same_shot and _is_within(trail, now, _MAX_GAP_IN_DOUBT):
                    doubtful.append(trail)
            elif _is_within(trail, now, _MAX_GAP if is_same_shot else _MAX_GAP_OVER_CUT):
                faces.append(trail)
        in_view = [trail for trail in faces if _is_within(trail, now, NEIGHBOUR_REACH)]
        strong, every = np.flatnonzero(frame.scores >= frame.needed), np.arange(len(frame.scores))
        owners: dict[int, Trail] = {}
        for candidates, rows, min_iou in [
            (in_view, strong, _MIN_IOU),
            (faces, strong, _MIN_IOU),
            (faces, every, _MIN_WEAK_IOU),
            (doubtful, every, _MIN_WEAK_IOU),
        ]:
            taken = set(owners.values())
            trails = [trail for trail in candidates if trail not in taken]
            free = [row for row in rows.tolist() if row not in owners]
            if trails and free:
                ends = np.array([trail.sightings[-1].box for trail in trails])
                matches = match_boxes(frame.boxes[free], ends, min_iou, buffer=HEAD_MARGIN)
                owners |= {free[i]: trails[j] for i, j in matches.items()}
        return owners

    def _judge_before(self, time: float) -> None:
        """Weigh each sighting by its trail's mean score over the frames round it.

        A real face scores much the same in the next frame, and a chance likeness does not.
        """
        while self._unjudged and self._unjudged[0][0].time < time:
            moment, trails = self._unjudged.popleft()
            start, end = moment.time - NEIGHBOUR_REACH, moment.time + NEIGHBOUR_REACH
            while self._nearby[0].time < start:
                self._nearby.popleft()
            frames = sum(m.shot == moment.shot and m.time < end for m in self._nearby)
            for trail in trails:
                sighting = trail.sighting_at(moment)
                assert sighting is not None
                near = [s for s in trail.between(start, end) if s.moment.shot == moment.shot]
                mean = self._threshold + sum(s.score - self._threshold for s in near) / frames
                sighting.is_credible = sighting.score >= _LIKELY_FACE or mean >= sighting.needed
                trail.is_face |= mean >= min(_FACE_SCORE_RATIO * sighting.needed, _LIKELY_FACE)

    def _settle(self, now: Moment) -> SettledFrame:
        boxes, numbers, scores, detections, weak, alive = [], [], [], [], [], []
        for trail in self._trails:
            sighting, mask = trail.sighting_at(now), trail.mask_at(now)
            if mask:
                # A long gap is masked under both numbers, in case only one is kept clear.
                for stretch in dict.fromkeys(source.stretch for source in mask.sources):
                    if stretch.number is None:
                        stretch.number = next(self._numbers)
                    boxes.append(mask.box)
                    numbers.append(stretch.number)
                    scores.append(sighting.score if sighting else np.nan)
                    detections.append(sighting.box if sighting else np.full(4, np.nan))
            elif sighting:
                weak.append(sighting)
            if sighting:
                trail.forget_before(now)
            if mask or trail.sightings[-1].moment.time >= now.time:
                alive.append(trail)
        self._trails = alive
        return SettledFrame(
            np.array(boxes, np.float32).reshape(-1, 4),
            np.array(numbers, np.int64),
            np.array(scores, np.float32),
            np.array(detections, np.float32).reshape(-1, 4),
            np.array([sighting.box for sighting in weak], np.float32).reshape(-1, 4),
            np.array([sighting.score for sighting in weak], np.float32),
        )


def _is_within(trail: Trail, now: Moment, seconds: float) -> bool:
    """Whether it was seen in that time. In a slow video, the shot's last frame will do too."""
    last = trail.sightings[-1].moment
    is_next = (now.frame, now.shot) == (last.frame + 1, last.shot)
    return now.time - last.time <= (_MAX_GAP if is_next else seconds)
