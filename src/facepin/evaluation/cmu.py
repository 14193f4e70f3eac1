"""Detection against false detections, on labels of six points, as the CMU+MIT sets have."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facepin.datasets import LabelledImage
from facepin.errors import LabelError
from facepin.faces import Faces
from facepin.geometry import Floats, box_sizes

_POINTS = 6  # eyes, nose, then the mouth's corner, middle and other corner
MOUTH_MIDDLE = 4
_EYES_AND_MOUTH = [0, 1, MOUTH_MIDDLE]
_MAX_BOX_SIDE = 4.5  # times the distance between the eyes, or from them to the mouth


@dataclass(frozen=True)
class Curve:
    """Every detection of a set, best first."""

    scores: Floats
    true_positives: NDArray[np.bool_]
    faces: int
    """How many are labelled."""

    @property
    def false_detections(self) -> NDArray[np.int64]:
        """How many there have been, after each detection."""
        return np.cumsum(~self.true_positives)

    def within(self, false_detections: int) -> float:
        """The percentage of faces found before one more false detection than this."""
        hits = self.true_positives[self.false_detections <= false_detections]
        return 100 * int(hits.sum()) / self.faces

    def at(self, threshold: float) -> tuple[float, int]:
        """The percentage of faces found, and the number of false detections."""
        hits = self.true_positives[self.scores >= threshold]
        return 100 * int(hits.sum()) / self.faces, int((~hits).sum())


def six_points(image: LabelledImage) -> Floats:
    """The (N, 6, 2) points of a picture's faces; any other number is a `LabelError`."""
    points = [face.landmarks for face in image.faces]
    if any(face is None or len(face) != _POINTS for face in points):
        raise LabelError(f"{image.path}: expected six points a face, as in the CMU+MIT labels")
    return np.array(points, np.float32).reshape(-1, _POINTS, 2)


def covers(boxes: Floats, points: Floats) -> NDArray[np.bool_]:
    """(N, M): whether a box holds both eyes and the mouth of a face, and is not oversized."""
    held = points[:, _EYES_AND_MOUTH]
    left_eyes, right_eyes, mouths = held.swapaxes(0, 1)
    eye_distances = np.linalg.norm(left_eyes - right_eyes, axis=1)
    eyes_to_mouths = np.linalg.norm((left_eyes + right_eyes) / 2 - mouths, axis=1)
    spans = np.maximum(eye_distances, eyes_to_mouths)
    sides = box_sizes(boxes)
    top_lefts, bottom_rights = boxes[:, None, None, :2], boxes[:, None, None, 2:]
    inside = (top_lefts <= held) & (held <= bottom_rights)
    covered: NDArray[np.bool_] = inside.all(axis=(2, 3)) & (sides[:, None] <= _MAX_BOX_SIDE * spans)
    return covered


def curve(results: Iterable[tuple[Faces, Floats]], *, repeats_are_false: bool = True) -> Curve:
    """Score each picture's faces, best first, against its (M, 6, 2) labels.

    Without `repeats_are_false`, further detections of a face count neither way, which suits
    systems that merge nothing.
    """
    scores, true_positives, faces = [], [], 0
    for found, points in results:
        faces += len(points)
        unmatched = np.ones(len(points), bool)
        for score, covered in zip(found.scores, covers(found.boxes, points), strict=True):
            hits = np.flatnonzero(covered & unmatched)
            if len(hits):
                unmatched[hits[0]] = False
            is_repeat = covered.any() and not len(hits)
            if repeats_are_false or not is_repeat:
                scores.append(score)
                true_positives.append(len(hits) > 0)
    if not faces:
        raise LabelError("the labels hold no faces")
    all_scores, outcomes = np.array(scores, np.float32), np.array(true_positives, bool)
    order = np.lexsort((outcomes, -all_scores))  # in a tie, the false ones come first
    return Curve(all_scores[order], outcomes[order], faces)
