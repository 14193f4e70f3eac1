"""The two stages joined, behind the `Detector` protocol."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from facepin.classic.rowley import arbitration, merging, scan
from facepin.classic.rowley.detections import Detections, Squares
from facepin.classic.rowley.kernels import CANDIDATE_SIDE, SIDE
from facepin.classic.rowley.network import Networks
from facepin.classic.rowley.preprocessing import Indices
from facepin.classic.rowley.pyramid import grey, pyramid, zooms
from facepin.classic.rowley.system import Arbitration, System
from facepin.engine import catalogue
from facepin.engine.model_file import ModelFile
from facepin.errors import FacepinError, ImageError, ModelError
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.geometry import Floats
from facepin.media.arrays import MAX_PIXELS
from facepin.media.picture import Picture

# From a window's centre, in windows: ear to ear and hairline to chin, as `fast` draws its boxes.
_BOX = np.array([-0.53, -0.73, 0.53, 0.66], np.float32)


class RowleyDetector:
    """Rowley, Baluja and Kanade's detector, as a `Detector`. Make one with `load`."""

    smallest_face = float(SIDE)

    def __init__(self, file: ModelFile, system: System | None = None) -> None:
        """`system` replaces the one that the file gives."""
        self.file = file
        try:
            parts = _read_parts(file)
            self.system = system or System(**file.metadata["system"])
            self.all_networks = Networks(SIDE, *parts["networks"])
            self.candidate_network = None
            if "candidate" in parts:
                self.candidate_network = Networks(CANDIDATE_SIDE, *parts["candidate"])
            self.arbiters = {name: _as_layers(parts[name]) for name in arbitration.HIDDEN_LAYERS}
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{file.path} is not a model of `facepin train rowley`") from error
        if self.system.skin and not self.candidate_network:
            raise FacepinError("the skin-tone restriction is part of rowley-fast only")
        self.networks = self.all_networks.pick(self.system.networks)

    def __repr__(self) -> str:
        return f"RowleyDetector({self.file.path.name!r}, {self.system})"

    @classmethod
    def load(
        cls,
        model: StrPath = "rowley",
        *,
        networks: tuple[int, ...] | None = None,
        arbitration: Arbitration | None = None,
        arbitration_distance: int | None = None,
        distance: int | None = None,
        count: int | None = None,
        overlap_elimination: bool | None = None,
        skin: bool | None = None,
    ) -> Self:
        """Open a model as one of the paper's systems. A choice left at None is the file's own.

        Args:
            model: "rowley", "rowley-fast", or a file from `facepin train rowley`.
            networks: which of the networks 0, 1 and 2 run.
            arbitration: "and" or "or"; with all three networks also "vote", "perceptron",
                "hidden" or "two-hidden".
            arbitration_distance: how near two networks' detections must be to count as one.
            distance: of the paper's threshold(distance, count).
            count: likewise. With a distance of 0, a count of 1 merges nothing.
            overlap_elimination: of overlapping detections, keep the best.
            skin: in the fast variant, seek candidates only on skin tones.

        Raises:
            FacepinError: the model is not of this kind, or the choices do not go together.

        Example:
            >>> voting = RowleyDetector.load(networks=(0, 1, 2), arbitration="vote")
            >>> voting.system.count
            3
        """
        choices: dict[str, Any] = {
            "networks": networks,
            "arbitration": arbitration,
            "arbitration_distance": arbitration_distance,
            "distance": distance,
            "count": count,
            "overlap_elimination": overlap_elimination,
            "skin": skin,
        }
        given = {name: value for name, value in choices.items() if value is not None}
        default = cls(ModelFile(catalogue.model_path("detector", model), threads=1))
        return cls(default.file, replace(default.system, **given))

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """See `Detector.detect`."""
        return self.decide(self.scan(picture, min_face), threshold)

    def scan(self, picture: Picture, min_face: float = SIDE) -> Detections:
        """Stage one: what each network makes of the windows."""
        width = max(1, round(picture.width * SIDE / min_face))
        height = max(1, round(picture.height * SIDE / min_face))
        if width * height > MAX_PIXELS:
            raise ImageError(
                f"a min_face of {min_face:g} would enlarge the picture past {MAX_PIXELS:,} pixels"
            )
        rgb = picture.resized(width, height)
        skin = scan.skin_mask(rgb) if self.system.skin else None
        parts: list[tuple[Indices, Floats]] = []
        for level in pyramid(grey(rgb)):
            if self.candidate_network:
                parts += scan.scan_candidates(level, self.networks, self.candidate_network, skin)
            else:
                parts += scan.scan_everywhere(level, self.networks)
        enlargement = width / picture.width, height / picture.height
        return Detections.join(parts, len(self.networks), zooms(width, height) / enlargement)

    def decide(self, found: Detections, threshold: float) -> Faces:
        """Stage two: arbitrate between the networks and merge what is left."""
        system = self.system
        if system.arbitration in arbitration.RULES:
            found = arbitration.by_rule(found, system.arbitration, system.arbitration_distance)
        else:
            found = arbitration.by_network(found, self.arbiters[system.arbitration])
        if not len(found):
            return Faces.empty()
        squares, scores = merging.threshold(found, system.distance, system.count)
        passed = scores >= threshold
        squares = Squares(squares.centres[passed], squares.sides[passed])
        boxes = np.tile(squares.centres, 2) + squares.sides[:, None] * _BOX - 0.5
        faces = Faces.from_boxes(boxes.astype(np.float32), scores[passed])
        return faces[merging.eliminate_overlaps(squares)] if system.overlap_elimination else faces


def _as_layers(arrays: list[Floats]) -> list[arbitration.Layer]:
    weights, biases = arrays[::2], arrays[1::2]
    return list(map(arbitration.Layer, weights, biases))


def _read_parts(file: ModelFile) -> dict[str, list[Floats]]:
    """The weights, which the graph gives as its outputs after the first."""
    names = file.metadata["weights"]
    _, *arrays = file.run(np.zeros((1, SIDE, SIDE), np.float32))
    parts: dict[str, list[Floats]] = {}
    for name, array in zip(names, arrays, strict=True):
        parts.setdefault(name.split(".")[0], []).append(array)
    return parts
