"""A choice of networks, arbitration and merging: one row of the paper's table."""

from dataclasses import dataclass
from typing import Literal

from facepin.classic.rowley.arbitration import HIDDEN_LAYERS, RULES
from facepin.errors import FacepinError

NETWORKS = 3
_MAX_DISTANCE = 8

Arbitration = Literal["and", "or", "vote", "perceptron", "hidden", "two-hidden"]


@dataclass(frozen=True)
class System:
    """The choices that `RowleyDetector.load` takes. Impossible ones raise a `FacepinError`."""

    networks: tuple[int, ...] = (0, 1)
    """Which of the three networks run. One alone needs no arbitration."""
    arbitration: Arbitration = "and"
    arbitration_distance: int = 0
    """For AND, OR and voting: how near detections must be to count as the same."""
    distance: int = 1
    count: int = 3
    """With `distance`, the paper's threshold(distance, count). (0, 1) merges nothing."""
    overlap_elimination: bool = True
    skin: bool = False
    """In the fast variant, seek candidates only on skin tones."""

    def __post_init__(self) -> None:
        chosen = list(self.networks) if isinstance(self.networks, tuple | list) else []
        known = [*RULES, *HIDDEN_LAYERS]
        repeated = len(set(chosen)) < len(chosen)
        if not chosen or repeated or not set(chosen) <= set(range(NETWORKS)):
            raise FacepinError(f"networks is a tuple of some of 0, 1 and 2; got {self.networks!r}")
        if self.arbitration not in known:
            raise FacepinError(f"arbitration is one of {known}; got {self.arbitration!r}")
        if self.arbitration not in ("and", "or") and chosen != list(range(NETWORKS)):
            raise FacepinError(f"{self.arbitration!r} needs networks=(0, 1, 2); got {chosen}")
        for name in ("arbitration_distance", "distance"):
            value = getattr(self, name)
            if not (isinstance(value, int) and 0 <= value <= _MAX_DISTANCE):
                raise FacepinError(f"{name} must be from 0 to {_MAX_DISTANCE}; got {value!r}")
        if not (isinstance(self.count, int) and 1 <= self.count <= (2 * self.distance + 1) ** 3):
            raise FacepinError(
                f"count must be 1 or more, and fit in a cube of distance {self.distance}; "
                f"got {self.count!r}"
            )
