"""The shipped detectors: one network searches an image pyramid, and another re-scores."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import product

import numpy as np

from facepin.engine.detection import cells
from facepin.engine.detection.candidates import Candidates
from facepin.engine.detection.levels import SMALLEST_FACE, Level, padded, tiles
from facepin.engine.detection.regions import FAINTEST_TRACE, Region, are_settled, regions_round
from facepin.engine.detection.suppression import one_box_a_face
from facepin.engine.detection.verifier import Verifier
from facepin.engine.model_file import ModelFile
from facepin.faces import Faces, best_first
from facepin.geometry import box_sides, to_points
from facepin.media.picture import Picture
from facepin.schemes import Scheme

# A file's "search". Without one, the picture is searched at every fourth size.
COARSE_TO_FINE = "coarse_to_fine"
"""At half size, and at full size only in the regions where that leaves doubt."""
TWO_SIZES = "two_sizes"
"""Wholly at both sizes, since a face that is missed at one is often found at the other."""

_SMALLEST_FACE_AT_HALF_SIZE = 10  # in that level's pixels
_MIN_SCORE = 0.005  # under it, nearly every cell would be a candidate


class CellDetector:
    """A `Detector` for files of the kind `cells`."""

    smallest_face = SMALLEST_FACE
    calibrated = True

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.load("five")
        self._search = file.metadata.get("search")

    @cached_property
    def verifier(self) -> Verifier | None:
        """What re-scores the doubtful detections, if the file has one."""
        return Verifier.of(self.file)

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """See `Detector.detect`."""
        if self.verifier is None:
            return self.search(picture, min_face, threshold)
        found = self.search(picture, min_face, min(threshold, self.verifier.settings.min_score))
        found = self.verifier.rescore(found, picture)
        if len(found) > 1:  # two boxes may have been refitted onto one face
            found = found[one_box_a_face(found.boxes, found.scores)]
        return found[best_first(found.scores, threshold)]

    def search(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """As `detect`, without the verifier."""
        threshold, finest = max(threshold, _MIN_SCORE), Level.finest(picture, min_face)
        half = finest.halved() if self._search in (COARSE_TO_FINE, TWO_SIZES) else None
        if half is None:
            found = self._search_levels(finest.and_coarser(), threshold)
        elif self._search == TWO_SIZES:
            half = half._replace(min_box=_SMALLEST_FACE_AT_HALF_SIZE * float(half.zoom[0]))
            found = self._search_levels([finest, *half.and_coarser()], threshold)
        else:
            found = self._search_coarse_to_fine(half, finest, threshold)
        scores = found.scores
        confidence = scores[:, None].repeat(len(self.scheme), axis=1)
        return Faces(found.boxes, scores, found.keypoints, confidence, self.scheme)

    def _search_levels(self, levels: Iterable[Level], threshold: float) -> Candidates:
        return _suppressed([self._scan(level, Region.whole(level), threshold) for level in levels])

    def _search_coarse_to_fine(self, half: Level, finest: Level, threshold: float) -> Candidates:
        coarse = self._search_levels(half.and_coarser(), min(threshold, FAINTEST_TRACE))
        if not len(coarse):
            return coarse
        settled = are_settled(coarse, finest)
        parts = [coarse[settled & (coarse.scores >= threshold)]]
        for region in regions_round(coarse[~settled], finest):
            if len(found := self._scan(finest, region, threshold)):
                parts.append(found[region.holds(found.boxes, finest)])
        return _suppressed(parts) if len(parts) > 1 else parts[0]

    def _scan(self, level: Level, region: Region, threshold: float) -> Candidates:
        """The cells that reach `threshold` with a box that is large enough for the level."""
        min_logit = math.log(threshold / max(1 - threshold, 1e-9)) / cells.LOGIT_SCALE
        min_output = min_logit / cells.UNITS[cells.LOGIT]
        outputs, cell_centres, strides = [], [], []
        down, across = tiles(region.top, region.bottom), tiles(region.left, region.right)
        for rows, columns in product(down, across):
            tile = padded(level.pixels[rows.seen, columns.seen])
            for stride, (grid,) in zip(cells.STRIDES, self.file.run(tile[None]), strict=True):
                owned = grid[rows.owned_cells(stride), columns.owned_cells(stride)]
                (hits,) = (owned[..., cells.LOGIT] >= min_output).ravel().nonzero()
                if len(hits):
                    y, x = divmod(hits, owned.shape[1])
                    first = complex(columns.first_owned // stride, rows.first_owned // stride)
                    outputs.append(owned[y, x])
                    cell_centres.append(x + 1j * y + (first + 0.5 + 0.5j))
                    strides += [stride] * len(hits)
        if not outputs:
            return Candidates.empty()
        found = Candidates.decode(
            np.concatenate(outputs),
            to_points(np.concatenate(cell_centres)),
            np.array(strides, np.float32)[:, None],
            level.zoom,
        )
        return found[box_sides(found.boxes).max(axis=1) >= level.min_box]


def _suppressed(parts: list[Candidates]) -> Candidates:
    """One for each face, best first."""
    joined = Candidates.join(parts)
    return joined[one_box_a_face(joined.boxes, joined.scores)] if len(joined) > 1 else joined
