"""Detection against false detections, on labels of six points, as the CMU+MIT sets have."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facepin.datasets import LabelledImage
from facepin.errors import LabelError
from facepin.faces import Faces
from facepin.geometry import Floats

_POINTS = 6  # eyes, nose, then the mouth's corner, middle and other corner
_EYES_AND_MOUTH = [0, 1, 4]
_LARGEST_BOX = 4.5  # times the distance between the eyes, or from them to the mouth


@dataclass(frozen=True)
class Curve:
    """Every detection of a set, best first."""

    scores: Floats
    right: NDArray[np.bool_]
    faces: int

    @property
    def false_detections(self) -> NDArray[np.int64]:
        return np.cumsum(~self.right)

    def within(self, false_detections: int) -> float:
        """The percentage of faces found before one more false detection than this."""
        return 100 * int(self.right[self.false_detections <= false_detections].sum()) / self.faces

    def at(self, threshold: float) -> tuple[float, int]:
        """The percentage of faces found, and the number of false detections."""
        right = self.right[self.scores >= threshold]
        return 100 * int(right.sum()) / self.faces, int((~right).sum())


def six_points(image: LabelledImage) -> Floats:
    """(N, 6, 2)."""
    points = [face.landmarks for face in image.faces]
    if any(face is None or len(face) != _POINTS for face in points):
        raise LabelError(f"{image.path}: expected six points a face, as in the CMU+MIT labels")
    return np.array(points, np.float32).reshape(-1, _POINTS, 2)


def covers(boxes: Floats, points: Floats) -> NDArray[np.bool_]:
    """(N, M): whether a box holds both eyes and the mouth of a face, and is not oversized."""
    held = points[:, _EYES_AND_MOUTH]
    left, right, mouth = held.swapaxes(0, 1)
    spans = np.linalg.norm([left - right, (left + right) / 2 - mouth], axis=2).max(axis=0)
    sides = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    inside = (boxes[:, None, None, :2] <= held) & (held <= boxes[:, None, None, 2:])
    covered: NDArray[np.bool_] = inside.all(axis=(2, 3)) & (sides[:, None] <= _LARGEST_BOX * spans)
    return covered


def curve(results: Iterable[tuple[Faces, Floats]], *, repeats_are_false: bool = True) -> Curve:
    """Score each picture's faces, best first, against its (M, 6, 2) labels.

    Without `repeats_are_false`, further detections of a face count neither way, which suits
    systems that merge nothing.
    """
    scores, right, faces = [], [], 0
    for found, points in results:
        faces += len(points)
        waiting = np.ones(len(points), bool)
        for score, covered in zip(found.scores, covers(found.boxes, points), strict=True):
            hits = np.flatnonzero(covered & waiting)
            waiting[hits[:1]] = False
            if len(hits) or repeats_are_false or not covered.any():
                scores.append(score)
                right.append(len(hits) > 0)
    if not faces:
        raise LabelError("the labels hold no faces")
    ranked, outcomes = np.array(scores, np.float32), np.array(right, bool)
    order = np.lexsort((outcomes, -ranked))  # in a tie, the false ones come first
    return Curve(ranked[order], outcomes[order], faces)
