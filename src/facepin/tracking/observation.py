"""One face in one frame."""

from collections.abc import Mapping
from typing import NamedTuple

from facepin.geometry import Complexes, Floats
from facepin.tracking.appearance import Appearance


class Frame(NamedTuple):
    """One row of `Similarity`, in plain numbers, which are quicker than arrays of one."""

    centre: complex
    axis: complex


class Observation(NamedTuple):
    """What the models made of a face."""

    frame: Frame
    points: Complexes
    confidence: Floats
    outputs: Mapping[str, Floats]
    """Its row of each of the landmarker's optional outputs."""
    score: float
    appearance: Appearance
