"""The detections of one face over some seconds, and the masks that they give."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from facepin.geometry import Floats, box_centres, box_sides
from facepin.tracking.association import buffered

# In seconds.
NEIGHBOUR_REACH = 0.11  # frames this close show much the same; one each way at 10 a second
_HOLD = 0.5  # before a face's first sighting and after its last
_HOLD_AT_EDGE = 4.0  # a face that walks in shows long before enough of it does to be detected
_SPEED_WINDOW = 0.4
LOOK_AHEAD = _HOLD_AT_EDGE + _SPEED_WINDOW

MIN_HELD_FRAMES = 2  # for a time-lapse
_MIN_SIZE_SHARE = 0.8  # of a face's largest box; a mask's margin makes up the rest
_FRAGMENT_SHARE = 0.35  # of its area
HEAD_MARGIN = 0.25  # round a face's box, as a share of it


class Moment(NamedTuple):
    """One frame's place in the video."""

    time: float
    frame: int
    shot: int
    size: tuple[int, int]


@dataclass(eq=False)
class Stretch:
    """A part of a trail that can be taken for one person."""

    is_crossing: bool = False
    """Whether it lies on another face, with which it may be confused."""
    number: int | None = None
    """Given with its first mask."""


@dataclass(eq=False)
class Sighting:
    """One detection."""

    moment: Moment
    box: Floats
    score: float
    needed: float
    stretch: Stretch
    is_credible: bool = False
    """Whether it is worth a mask, by its own score and by its neighbours'."""


class Placed(NamedTuple):
    """A mask's box, and the sightings from which it comes."""

    box: Floats
    sources: tuple[Sighting, ...]


class Trail:
    """Sightings in order of time. Moments must be asked for in order too."""

    def __init__(self) -> None:
        self.sightings: list[Sighting] = []
        self.is_face = False
        """Whether it has left doubt behind, so that weak sightings and gaps are masked too."""
        self.is_certain = False
        """Whether a single sighting was proof enough."""

    def between(self, start: float, end: float) -> list[Sighting]:
        """The sightings from `start` up to `end`."""
        return self.sightings[self._index(start) : self._index(end)]

    def sighting_at(self, now: Moment) -> Sighting | None:
        i = self._index(now.time)
        is_seen = i < len(self.sightings) and self.sightings[i].moment is now
        return self.sightings[i] if is_seen else None

    def forget_before(self, now: Moment) -> None:
        """Drop the sightings that no later mask depends on."""
        del self.sightings[: max(0, self._index(now.time - _SPEED_WINDOW) - 1)]

    def mask_at(self, now: Moment) -> Placed | None:
        if not self.is_face:
            return self._doubtful_mask(now)
        sightings, i = self.sightings, self._index(now.time)
        if sighting := self.sighting_at(now):
            return Placed(self._whole(sighting), (sighting,))
        if i == 0:
            later = min(self._index(sightings[0].moment.time + _SPEED_WINDOW), len(sightings) - 1)
            return self._beyond(sightings[0], sightings[later], now)
        if i == len(sightings):
            return self._beyond(sightings[-1], sightings[0], now)
        before, after = sightings[i - 1 : i + 1]
        return Placed(_union(self._whole(before), self._whole(after)), (before, after))

    def _doubtful_mask(self, now: Moment) -> Placed | None:
        """Doubtful detections flicker over all sorts of things, so they are hardly carried."""
        near = self.between(now.time - NEIGHBOUR_REACH, now.time + NEIGHBOUR_REACH)
        near = [sighting for sighting in near if sighting.moment.shot == now.shot]
        if not any(sighting.is_credible for sighting in near):
            return None
        nearest = min(near, key=lambda sighting: abs(sighting.moment.time - now.time))
        return Placed(self._whole(nearest), (nearest,))

    def _whole(self, sighting: Sighting) -> Floats:
        """The box, nearly as large as any near it in time: a face partly seen gets a small one."""
        time = sighting.moment.time
        near = self.between(time - _SPEED_WINDOW, time + _SPEED_WINDOW)
        all_sides = box_sides(np.array([other.box for other in near]))
        largest = all_sides.max(axis=0)
        (centre,), (sides,) = box_centres(sighting.box[None]), box_sides(sighting.box[None])
        half = np.maximum(sides, _MIN_SIZE_SHARE * largest) / 2
        box = np.concatenate([centre - half, centre + half])
        if sides.prod() >= _FRAGMENT_SHARE * largest.prod():
            return box
        # A fragment, such as a brow, may lie anywhere in the face, so its centre tells little.
        areas = all_sides.prod(axis=1)
        fuller = compress(near, areas >= _FRAGMENT_SHARE * areas.max())
        return _union(box, min(fuller, key=lambda other: abs(other.moment.time - time)).box)

    def _index(self, time: float) -> int:
        return bisect_left(self.sightings, time, key=lambda sighting: sighting.moment.time)

    def _beyond(self, end: Sighting, inner: Sighting, now: Moment) -> Placed | None:
        """The mask past one `end`, where the face may have stood still or kept its speed."""
        if end.moment.shot != now.shot:
            return None
        elapsed = now.time - end.moment.time
        is_held = abs(elapsed) <= _HOLD or abs(now.frame - end.moment.frame) <= MIN_HELD_FRAMES
        if inner is end:
            return Placed(end.box, (end,)) if is_held else None
        shift = (end.box - inner.box).reshape(2, 2).mean(axis=0)
        if not (is_held or (abs(elapsed) <= _HOLD_AT_EDGE and _is_leaving(end, shift))):
            return None
        box = self._whole(end)
        moved = box + np.tile(shift, 2) * (elapsed / (end.moment.time - inner.moment.time))
        return Placed(_union(box, moved) if is_held else moved, (end,))


def _is_leaving(end: Sighting, shift: Floats) -> bool:
    """Whether the head is cut by an edge of the picture towards which it has moved."""
    (head,) = buffered(end.box[None], HEAD_MARGIN)
    outwards = ((head[:2] < 0) & (shift < 0)) | ((head[2:] > end.moment.size) & (shift > 0))
    return bool(outwards.any())


def _union(a: Floats, b: Floats) -> Floats:
    return np.concatenate([np.minimum(a[:2], b[:2]), np.maximum(a[2:], b[2:])])
