"""The settings of the three keypoint CNNs: the paper's, and improved ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from facepin.classic.keypoint_cnns import nets
from facepin.classic.keypoint_cnns.augmentation import Augmentation
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.training.loop import Schedule


@dataclass(frozen=True)
class Recipe:
    """A network, what it looks at, and how it is trained."""

    build: Callable[[int, GreyView], nets.KeypointNet]
    view: GreyView
    framing: Literal["photo", "box", "face"]
    """What the view is cut round. For whole photos, its span and centre come from the data."""
    augmentation: Augmentation
    epochs: int
    batch: int
    schedule: Schedule
    loss: Literal["squared", "distance"]
    nose_only: bool = False

    def with_effort(self, effort: float) -> "Recipe":
        """With a shorter or longer training."""
        return replace(self, epochs=ceil(self.epochs * effort))


def _tenth_from_halfway(progress: float) -> float:
    return 1.0 if progress < 0.5 else 0.1


_PAPER_NOSE = Recipe(
    nets.paper_nose,
    GreyView(80, 60, span=1),
    "photo",
    Augmentation(shift=0.1, flips=True),
    epochs=30,
    batch=4,
    schedule=Schedule(
        optimiser="adam",
        learning_rate=1e-3,
        rate_curve=lambda progress: 1.0,
        rate_factors={"confidence_head": 10},
        weight_decay=0,
        ema_decay=0,
        mixed_precision=False,
    ),
    loss="squared",
    nose_only=True,
)
_PAPER_IMM58 = replace(
    _PAPER_NOSE, build=nets.paper_imm58, view=GreyView(160, 120, 1), epochs=20, nose_only=False
)
_PAPER_RESNET = replace(
    _PAPER_IMM58,
    build=nets.paper_resnet18,
    view=GreyView(96, 96, span=1.5),
    framing="box",
    augmentation=Augmentation(shift=0.04, flips=True),
    epochs=10,
    batch=128,
    schedule=replace(_PAPER_NOSE.schedule, rate_curve=_tenth_from_halfway, mixed_precision=True),
)
_IMPROVED = Recipe(
    nets.voting_small,
    GreyView(64, 64, span=1.5),
    "face",
    Augmentation(shift=0.08, zoom=0.14, degrees=15, flips=True, lighting=True, covered=0.35),
    epochs=400,
    batch=32,
    schedule=Schedule(learning_rate=8e-3, ema_decay=0.99),
    loss="distance",
)

RECIPES = {
    "nose": {"paper": _PAPER_NOSE, "improved": replace(_IMPROVED, epochs=300, nose_only=True)},
    "imm58": {"paper": _PAPER_IMM58, "improved": _IMPROVED},
    "resnet18": {
        "paper": _PAPER_RESNET,
        "improved": replace(
            _IMPROVED,
            build=nets.voting_resnet18,
            view=_PAPER_RESNET.view,
            epochs=10,
            schedule=replace(_IMPROVED.schedule, learning_rate=4e-3),
        ),
    },
}
