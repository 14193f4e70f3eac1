"""The paper's table of systems, from one scan of each picture."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track

from facepin.classic.rowley import RowleyDetector
from facepin.classic.rowley.kernels import SIDE
from facepin.datasets import LabelledImage
from facepin.engine.loading import load_model
from facepin.evaluation import cmu
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.media.images import load
from facepin.media.picture import Picture

FULL, FAST, MODERN = "rowley", "rowley-fast", "fast (the modern detector)"
FALSE_BUDGETS = 2, 10, 31, 95, 167
HEADER = ["System", "Found at 0.5", "False at 0.5", *(f"Within {n}" for n in FALSE_BUDGETS)]

_ALL = 0, 1, 2
_UNMERGED = {"distance": 0, "count": 1, "overlap_elimination": False}
_ONCE = {"distance": 2, "count": 1}
SYSTEMS: dict[str, dict[str, Any]] = {
    **{f"network {n}, unmerged": {"networks": (n,), **_UNMERGED} for n in _ALL},
    **{f"network {n}, threshold(2, 1)": {"networks": (n,), **_ONCE} for n in _ALL},
    "AND(0), unmerged": {"networks": (0, 1), **_UNMERGED},
    "AND(0), threshold(2, 1)": {"networks": (0, 1), **_ONCE},
    "AND(2), threshold(2, 1)": {"networks": (0, 1), "arbitration_distance": 2, **_ONCE},
    "OR(0), threshold(2, 1)": {"networks": (0, 1), "arbitration": "or", **_ONCE},
    "voting(0), threshold(2, 1)": {"networks": _ALL, "arbitration": "vote", **_ONCE},
    **{
        f"{title}, threshold(2, 1)": {"networks": _ALL, "arbitration": name, **_ONCE}
        for name, title in [
            ("perceptron", "perceptron"),
            ("hidden", "5 hidden units"),
            ("two-hidden", "two layers of 5"),
        ]
    },
    FULL: {},
}


class Models(NamedTuple):
    """The two variants to study, as shipped names or files."""

    full: StrPath = "rowley"
    fast: StrPath = "rowley-fast"


class Comparison:
    """Runs several systems on a picture. Those of the full detector share one scan."""

    def __init__(self, models: Models, systems: Mapping[str, dict[str, Any]] = SYSTEMS) -> None:
        self._deciders = {
            name: RowleyDetector.load(models.full, **choices) for name, choices in systems.items()
        }
        used = {n for decider in self._deciders.values() for n in decider.system.networks}
        self._scanner = RowleyDetector.load(
            models.full, networks=_ALL[: max(used) + 1], arbitration="or"
        )
        self._others = {
            FAST: RowleyDetector.load(models.fast),
            MODERN: load_model("detector", "fast", None, "cpu"),
        }

    def run(self, picture: Picture, min_face: float = SIDE) -> dict[str, Faces]:
        """All that each system finds, whatever its score."""
        found = self._scanner.scan(picture, min_face)
        faces = {}
        for name, decider in self._deciders.items():
            by_its_networks = replace(found, scores=found.scores[:, decider.system.networks])
            faces[name] = decider.decide(by_its_networks, threshold=0)
        for name, detector in self._others.items():
            faces[name] = detector.detect(picture, min_face, threshold=0)
        return faces

    def run_all(
        self, images: list[LabelledImage], min_face: float = SIDE
    ) -> list[dict[str, Faces]]:
        progress = track(images, "scanning", console=Console(stderr=True), transient=True)
        return [self.run(load(image.path), min_face) for image in progress]


def curves(images: list[LabelledImage], results: list[dict[str, Faces]]) -> dict[str, cmu.Curve]:
    """Each system's curve, from what `Comparison.run_all` gave for `images`."""
    points = list(map(cmu.six_points, images))
    return {
        name: cmu.curve(
            zip((result[name] for result in results), points, strict=True),
            repeats_are_false=not name.endswith("unmerged"),
        )
        for name in results[0]
    }


def rows(scored: Mapping[str, cmu.Curve]) -> Iterator[list[object]]:
    """The table's lines, under `HEADER`."""
    for name, curve in scored.items():
        found, false = curve.at(0.5)
        yield [name, f"{found:.1f}%", false, *(f"{curve.within(n):.1f}%" for n in FALSE_BUDGETS)]
