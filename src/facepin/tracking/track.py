"""What is remembered of one face from frame to frame."""

from typing import NamedTuple

import numpy as np

from facepin.geometry import Complexes, Floats
from facepin.tracking.appearance import likeness, partial_likeness
from facepin.tracking.smoothing import Smoother, eased

_SPEED_SETTLING_TIME = 0.1  # seconds
_LONGEST_LEAD = 1.0  # seconds for which a face is expected to keep its speed
# In likeness: a talking face loses under 0.03 a frame, and two people differ by 0.1 or more.
_ALLOWED_CHANGE, _CHANGE_A_SECOND, _MOST_CHANGE = 0.08, 0.3, 0.24


class Place(NamedTuple):
    """One row of `Similarity`."""

    centre: complex
    axis: complex


class Sighting(NamedTuple):
    """One face in one frame."""

    place: Place
    points: Complexes
    confidence: Floats
    score: float
    look: Floats
    outputs: dict[str, Floats]
    """Its row of each of the landmarker's optional outputs."""
    box: Floats | None = None
    """Only if the detector saw it."""
    rough: bool = False
    """Whether the place is the detector's alone."""


class Track:
    def __init__(self, id: int, first: Sighting, time: float) -> None:
        self.id, self.time, self.last = id, time, first
        self.known_look = first.look
        """From when no other face was near."""
        self.confirmed, self.detected_score = time, first.score
        """When the detector last saw it, and how surely."""
        self.eclipsed = False
        """Whether, since it was last seen, it has passed behind another face."""
        self._speed = 0j
        self._usual_change = _ALLOWED_CHANGE / 4
        self._smoother = Smoother(_joined(first))
        assert first.box is not None
        self.fit_box(first.box)

    @property
    def points(self) -> Complexes:
        return self._smoother.points[2:]

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The detector's box, moved and scaled with the face since."""
        centre, axis = self.expected(self.time)
        middle, half = centre + self._box_offset * axis, self._box_half * abs(axis)
        low, high = middle - half, middle + half
        return low.real, low.imag, high.real, high.imag

    def fit_box(self, box: Floats) -> None:
        (x0, y0, x1, y1), (centre, axis) = box.tolist(), self.last.place
        self._box_offset = (complex(x0 + x1, y0 + y1) / 2 - centre) / axis
        self._box_half = complex(x1 - x0, y1 - y0) / 2 / abs(axis)

    def expected(self, time: float) -> Place:
        centre, tip = self._smoother.points[:2].tolist()
        return Place(centre + self._speed * min(time - self.time, _LONGEST_LEAD), tip - centre)

    def resemblance(self, look: Floats, time: float) -> float:
        """Negative if `look` differs more than this face could have changed by `time`."""
        allowed = _ALLOWED_CHANGE + 2 * self._usual_change + _CHANGE_A_SECOND * (time - self.time)
        least = 1 - min(allowed, _MOST_CHANGE)
        alike = likeness(self.last.look, look)
        if alike < least:
            alike = max(partial_likeness(old, look) for old in (self.last.look, self.known_look))
        return alike - least

    def move(self, sighting: Sighting, time: float) -> None:
        elapsed, before = time - self.time, complex(self._smoother.points[0])
        self._smoother.update(_joined(sighting), abs(sighting.place.axis), elapsed)
        speed = (complex(self._smoother.points[0]) - before) / elapsed
        self._speed = eased(self._speed, speed, elapsed, _SPEED_SETTLING_TIME)
        change = 1 - likeness(self.last.look, sighting.look)
        self._usual_change += 0.3 * (change - self._usual_change)
        self.time, self.last, self.eclipsed = time, sighting, False


def _joined(sighting: Sighting) -> Complexes:
    """The place as two more points, so that it is smoothed with the rest."""
    centre, axis = sighting.place
    joined = np.empty(len(sighting.points) + 2, np.complex64)
    joined[0], joined[1], joined[2:] = centre, centre + axis, sighting.points
    return joined
