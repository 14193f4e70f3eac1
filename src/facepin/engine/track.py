"""What is remembered of one face from frame to frame."""

from typing import NamedTuple

import numpy as np

from facepin.engine.looks import likeness, partial_likeness
from facepin.engine.smoothing import eased, smoothed
from facepin.geometry import Complexes, Floats

_SPEED_SETTLING_TIME = 0.1  # seconds
_LONGEST_LEAD = 1.0  # seconds for which a face is expected to keep its speed
# In likeness. A talking face loses under 0.03 a frame; two people in one studio differ by 0.1 to 0.7.
_ALLOWED_CHANGE, _CHANGE_A_SECOND, _MOST_CHANGE = 0.1, 0.4, 0.28


class Sighting(NamedTuple):
    """One face in one frame."""

    centre: complex
    axis: complex
    points: Complexes
    confidence: Floats
    score: float
    look: Floats
    box: Floats | None = None
    """Only if the detector saw it."""


class Track:
    def __init__(self, id: int, first: Sighting, time: float) -> None:
        self.id, self.time, self.last = id, time, first
        self.known_look = first.look
        """From when no other face was near."""
        self.confirmed = time
        """When the detector last saw it."""
        self.detected_score = first.score
        self.speed = 0j
        self._usual_change = _ALLOWED_CHANGE / 4
        self._held = _joined(first)
        self.fit_box(first)

    @property
    def points(self) -> Complexes:
        return self._held[2:]

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The detector's box, moved and scaled with the face since."""
        centre, tip = self._held[:2].tolist()
        middle = centre + self._box_offset * (tip - centre)
        half = self._box_half * abs(tip - centre)
        low, high = middle - half, middle + half
        return low.real, low.imag, high.real, high.imag

    def fit_box(self, sighting: Sighting) -> None:
        assert sighting.box is not None
        x0, y0, x1, y1 = sighting.box.tolist()
        self._box_offset = (complex(x0 + x1, y0 + y1) / 2 - sighting.centre) / sighting.axis
        self._box_half = complex(x1 - x0, y1 - y0) / 2 / abs(sighting.axis)

    def expected(self, time: float) -> tuple[complex, complex]:
        """The centre and axis of the frame in which to look for it."""
        centre, tip = self._held[:2].tolist()
        return centre + self.speed * min(time - self.time, _LONGEST_LEAD), tip - centre

    def resemblance(self, look: Floats, time: float) -> float:
        """Negative if `look` differs more than this face could have changed by `time`."""
        allowed = _ALLOWED_CHANGE + 2 * self._usual_change + _CHANGE_A_SECOND * (time - self.time)
        least = 1 - min(allowed, _MOST_CHANGE)
        alike = likeness(self.last.look, look)
        if alike < least:
            alike = max(partial_likeness(old, look) for old in (self.last.look, self.known_look))
        return alike - least

    def move(self, sighting: Sighting, time: float) -> None:
        elapsed, before = time - self.time, complex(self._held[0])
        self._held = smoothed(self._held, _joined(sighting), abs(sighting.axis), elapsed)
        speed = (complex(self._held[0]) - before) / elapsed
        self.speed = eased(self.speed, speed, elapsed, _SPEED_SETTLING_TIME)
        self._usual_change += 0.3 * (
            1 - likeness(self.last.look, sighting.look) - self._usual_change
        )
        self.time, self.last = time, sighting


def _joined(sighting: Sighting) -> Complexes:
    """The frame as two more points, so that it is smoothed with the rest."""
    joined = np.empty(len(sighting.points) + 2, np.complex64)
    joined[0], joined[1] = sighting.centre, sighting.centre + sighting.axis
    joined[2:] = sighting.points
    return joined
