"""The two stages joined, behind the `Detector` protocol."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from facepin.classic.rowley import arbitration, merging, scan
from facepin.classic.rowley.detections import Detections
from facepin.classic.rowley.kernels import CANDIDATE_SIDE, SIDE
from facepin.classic.rowley.network import Networks
from facepin.classic.rowley.pyramid import grey, pyramid, zooms
from facepin.classic.rowley.system import System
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
    smallest_face = float(SIDE)

    def __init__(self, file: ModelFile, **choices: Any) -> None:
        """`choices` are fields of `System`, and replace those that the file gives."""
        self.file = file
        try:
            parts = _read_parts(file)
            stored = System(**file.metadata["system"])
            self.all_networks = Networks(SIDE, *parts.pop("networks"))
            candidate = parts.pop("candidate", None)
            self.candidate_network = candidate and Networks(CANDIDATE_SIDE, *candidate)
            self.arbiters = {
                name: list(map(arbitration.Layer, parts[name][::2], parts[name][1::2]))
                for name in arbitration.HIDDEN_LAYERS
            }
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{file.path} is not a model of `facepin train rowley`") from error
        self.system = replace(stored, **choices)
        if self.system.skin and not self.candidate_network:
            raise FacepinError("the skin-tone restriction is part of rowley-fast only")
        self.networks = self.all_networks.pick(self.system.networks)

    @classmethod
    def load(cls, model: StrPath = "rowley", **choices: Any) -> Self:
        """A shipped model or a file, with any fields of `System` chosen."""
        return cls(ModelFile(catalogue.model_path("detector", model), threads=1), **choices)

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        return self.decide(self.scan(picture, min_face), threshold)

    def scan(self, picture: Picture, min_face: float = SIDE) -> Detections:
        """Stage one: what each network makes of the windows."""
        width, height = (
            max(1, round(s * SIDE / min_face)) for s in (picture.width, picture.height)
        )
        if width * height > MAX_PIXELS:
            raise ImageError(
                f"a min_face of {min_face:g} would enlarge the picture past {MAX_PIXELS:,} pixels"
            )
        rgb = picture.resized(width, height)
        skin = scan.skin_mask(rgb) if self.system.skin else None
        parts = (
            part
            for level in pyramid(grey(rgb))
            for part in (
                scan.scan_candidates(level, self.networks, self.candidate_network, skin)
                if self.candidate_network
                else scan.scan_everywhere(level, self.networks)
            )
        )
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
        squares, scores = squares[scores >= threshold], scores[scores >= threshold]
        boxes = np.tile(squares[:, :2], 2) + squares[:, 2:] * _BOX - 0.5
        faces = Faces.from_boxes(boxes.astype(np.float32), scores)
        return faces[merging.eliminate_overlaps(squares)] if system.overlap_elimination else faces


def _read_parts(file: ModelFile) -> dict[str, list[Floats]]:
    """The weights, which the graph gives as its outputs after the first."""
    names = file.metadata["weights"]
    _, *arrays = file.run(np.zeros((1, SIDE, SIDE), np.float32))
    parts: dict[str, list[Floats]] = {}
    for name, array in zip(names, arrays, strict=True):
        parts.setdefault(name.split(".")[0], []).append(array)
    return parts
