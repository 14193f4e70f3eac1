"""Labels in memory, whatever file they came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facepin.geometry import Floats
from facepin.schemes import Scheme


@dataclass
class LabelledFace:
    box: Floats | None = None
    """(4,): x0, y0, x1, y1."""
    landmarks: Floats | None = None
    """(K, 2), NaN where a point is missing."""
    sets: tuple[str, ...] | None = None
    """The subsets in which it counts; empty means "ignore this face"."""
    model_labelled: bool = False
    """A model proposed it and nobody has confirmed it."""
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def ignored(self) -> bool:
        return self.sets == ()


@dataclass
class LabelledImage:
    path: Path
    """Where the picture is, from the working folder."""
    faces: list[LabelledFace] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass
class Labels:
    images: list[LabelledImage]
    scheme: Scheme
