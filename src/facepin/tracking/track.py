"""What is remembered of one face from frame to frame."""

from facepin.geometry import Box, Floats
from facepin.schemes import Scheme
from facepin.tracking.appearance import Appearance, Match
from facepin.tracking.observation import Frame, Observation
from facepin.tracking.smoothing import Smoother, low_pass
from facepin.tracking.transitions import DissolveDetector

# In seconds.
_VELOCITY_SETTLING_TIME = 0.1
_MAX_EXTRAPOLATION = 1.0
_SLIP_MEMORY = 0.3

# As distances between appearances.
_TALKING_CHANGE = 0.04  # the most in one frame
_PLAIN_CHANGE = 0.08  # needs no closer look
_RESIDUAL, _RESIDUAL_A_SECOND = 0.05, 0.3
_MAX_STEADY_RESIDUAL, _MAX_RESIDUAL = 0.15, 0.4  # before and after allowing for a turn
_TURN_RESIDUAL = 0.1
_RESIDUAL_GROWTH = 2.0  # from one frame of a turn to the next
_MAX_SLIP = 0.16  # face sizes
_RECENT_DECAY = 0.75  # what is left of the recent change after a frame
_NO_CHANGE = Match(0.0, 0.0, 0j)


class Track:
    """One face. It is *tentative*, with no id, until the tracker confirms it."""

    def __init__(self, first: Observation, box: Floats, time: float, scheme: Scheme) -> None:
        self.id: int | None = None
        self.born = self.time = self.detected = time
        """When it was first seen, last seen, and last found by the detector."""
        self.last, self.detector_score = first, first.score
        self.clear_appearance = first.appearance
        """From when it was last calm, with no other face near."""
        self.occluded = False
        """Whether, since it was last seen, it has passed behind another face."""
        self.smoother, self.dissolves = Smoother(first, scheme), DissolveDetector()
        self._velocity = self._slip = 0j
        self._recent_change = _TALKING_CHANGE  # nothing yet says that it is still
        self._recent_residual = 0.0
        self._matches: dict[Appearance, Match] = {}
        self.fit_box(box)

    def frame_at(self, time: float) -> Frame:
        """Where it will be if it keeps its velocity."""
        centre, axis = self.smoother.frame
        return Frame(centre + self._velocity * min(time - self.time, _MAX_EXTRAPOLATION), axis)

    def box_at(self, time: float) -> Box:
        """The detector's box, moved and scaled with the face since."""
        centre, axis = self.frame_at(time)
        middle, half = centre + self._box_offset * axis, self._box_half * abs(axis)
        low, high = middle - half, middle + half
        return low.real, low.imag, high.real, high.imag

    def fit_box(self, box: Floats) -> None:
        """Take the detector's box for the last observation."""
        (x0, y0, x1, y1), (centre, axis) = box.tolist(), self.last.frame
        self._box_offset = (complex(x0 + x1, y0 + y1) / 2 - centre) / axis
        self._box_half = complex(x1 - x0, y1 - y0) / 2 / abs(axis)

    @property
    def is_calm(self) -> bool:
        """Whether it has looked much the same for the last few frames."""
        return self._recent_change <= _PLAIN_CHANGE

    @property
    def is_changing(self) -> bool:
        """Whether it has lately changed more from frame to frame than a talking face does."""
        return self._recent_change > _TALKING_CHANGE

    @property
    def has_changed(self) -> bool:
        """Whether it has just changed as only a quick turn, or another person, would explain."""
        return self._recent_residual > _TURN_RESIDUAL

    def continues_as(self, appearance: Appearance, time: float) -> bool:
        """Whether the face in the very next frame can be this one."""
        is_plain = self.last.appearance.change(appearance) <= _PLAIN_CHANGE
        return is_plain or self.likeness(appearance, time) >= 0

    def likeness(self, appearance: Appearance, time: float) -> float:
        """Up to 1; negative if `appearance` differs more than this face could have by `time`.

        A turn builds up over frames and a cut does not, so a face that was changing may go on.
        """
        steady = _RESIDUAL + self._recent_change + _RESIDUAL_A_SECOND * (time - self.time)
        turning = _RESIDUAL_GROWTH * self._recent_residual
        allowed = min(min(steady, _MAX_STEADY_RESIDUAL) + turning, _MAX_RESIDUAL)

        def rate(match: Match, earlier_slip: complex) -> float:
            # A head that passes in front drags the frame off the face, a little with each step.
            # A turn moves the features as far, but covers nothing.
            if abs(earlier_slip + match.slip) > _MAX_SLIP and match.residual > _RESIDUAL:
                return -1.0
            return 1 - match.residual_if_covered / allowed

        likeness = rate(self._match_with_last(appearance), self._slip)
        if likeness < 0 and self.clear_appearance is not self.last.appearance:
            likeness = rate(self.clear_appearance.match(appearance), 0j)
        return likeness

    def update(self, observation: Observation, time: float) -> None:
        """Take a later observation of the same face."""
        elapsed, before = time - self.time, self.smoother.frame.centre
        self.smoother.update(observation, elapsed)
        velocity = (self.smoother.frame.centre - before) / elapsed
        self._velocity = low_pass(self._velocity, velocity, elapsed, _VELOCITY_SETTLING_TIME)

        change = self.last.appearance.change(observation.appearance)
        match = _NO_CHANGE
        if change > _PLAIN_CHANGE:
            match = self._match_with_last(observation.appearance)
        self._recent_change = max(change, _RECENT_DECAY * self._recent_change)
        residual = match.residual_if_covered
        self._recent_residual = max(residual, _RECENT_DECAY * self._recent_residual)
        self._slip = match.slip + low_pass(self._slip, 0, elapsed, _SLIP_MEMORY)
        self.time, self.last, self.occluded = time, observation, False
        self._matches.clear()

    def _match_with_last(self, appearance: Appearance) -> Match:
        if appearance not in self._matches:
            self._matches[appearance] = self.last.appearance.match(appearance)
        return self._matches[appearance]
