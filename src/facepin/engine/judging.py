"""The landmarker's verdict on detections: their points, and one score from both stages."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from facepin.engine.landmarks import overlaps
from facepin.engine.landmarks.refinement import refine_crop_at_any_roll
from facepin.engine.protocols import Landmarker, Located
from facepin.faces import Faces
from facepin.geometry import Floats, Indices, Similarity, box_iou
from facepin.media.picture import Picture

LIKELY_DETECTION = 0.4
"""From this score a detection is worth other rolls, and a full decode, before it is refused."""
_MIN_SIZE_FOR_OTHER_ROLLS = 18  # pixels
# In pixels. The landmarker's weight rises between them, since at the first it sees only a blur.
_WEIGHTED_SIZES = (10, 30)
_MAX_LANDMARKER_WEIGHT = 0.5
# A box shows no roll or turn of the head, so its frame is often off even on an easy face.
_GIVEN_BOX_TOLERANCE = 1.5
_MIN_REDETECTION_IOU = 0.15
_REFUSED = -1.0  # a score under any threshold


class Judged(NamedTuple):
    """A row for each of N detections or given boxes."""

    boxes: Floats
    scores: Floats
    located: Located


def first_frames(detections: Faces) -> Similarity:
    """Where the landmarker looks first."""
    if detections.scheme.name == "five":
        return Similarity.from_detections(detections.boxes, detections.landmarks)
    return Similarity.from_boxes(detections.boxes)


def combine_scores(detector_scores: Any, face_scores: Any, sizes: Any) -> Any:
    """Their weighted geometric mean, for arrays or for one face's numbers."""
    weight = np.interp(sizes, _WEIGHTED_SIZES, (0, _MAX_LANDMARKER_WEIGHT))
    return detector_scores ** (1 - weight) * face_scores**weight


def judge_each(landmarker: Landmarker, picture: Picture, detections: Faces) -> Judged:
    """Judge one or more detections, each on its own."""
    frames = first_frames(detections)
    likely = detections.scores >= LIKELY_DETECTION
    expected = likely & (frames.sizes > _MIN_SIZE_FOR_OTHER_ROLLS)
    located = refine_crop_at_any_roll(landmarker, picture, frames, expected)
    scores = detections.scores
    if located.face_scores is not None:
        scores = combine_scores(scores, located.face_scores, frames.sizes)
    return Judged(detections.boxes.copy(), scores, located)


def judge_together(
    landmarker: Landmarker,
    picture: Picture,
    detections: Faces,
    threshold: float,
    detect: Callable[[Picture], Faces],
) -> Judged:
    """As `judge_each`, but no two that reach `threshold` are the same face.

    A detection whose crop slid onto its neighbour is detected and judged again with that neighbour
    painted over, which finds a face behind it.
    """
    judged = boxes, scores, located = judge_each(landmarker, picture, detections)
    if len(detections) == 1 or located.face_scores is None:
        return judged
    duplicates, displaced, fronts = overlaps.find_collisions(
        first_frames(detections), located.frames, scores, threshold
    )
    scores[duplicates] = _REFUSED
    if len(displaced):
        covered = overlaps.paint_over(picture, fronts)
        rear = judge_each(landmarker, covered, _redetected(detections, displaced, detect(covered)))
        distinct = overlaps.are_apart(rear.located.frames, fronts)
        boxes[displaced], scores[displaced] = rear.boxes, np.where(distinct, rear.scores, _REFUSED)
        located.overwrite(displaced, rear.located)
    # The landmarker is too ready to see a face in an ear or in hair to lift a detection there.
    suspects = overlaps.on_close_up_heads(located, scores >= threshold)
    scores[suspects] = np.minimum(scores[suspects], detections.scores[suspects])
    return judged


def judge_boxes(landmarker: Landmarker, picture: Picture, boxes: Floats) -> Judged:
    """Judge one or more given boxes. Their scores are the landmarker's alone."""
    frames = Similarity.from_boxes(boxes)
    located = refine_crop_at_any_roll(landmarker, picture, frames, tolerance=_GIVEN_BOX_TOLERANCE)
    if located.face_scores is None:
        return Judged(boxes, np.ones(len(boxes), np.float32), located)
    if len(boxes) > 1:
        _, displaced, fronts = overlaps.find_collisions(
            frames, located.frames, located.face_scores, threshold=0
        )
        if len(displaced):
            covered = overlaps.paint_over(picture, fronts)
            located.overwrite(displaced, landmarker.locate(covered, frames[displaced]))
    return Judged(boxes, located.face_scores, located)


def _redetected(detections: Faces, rows: Indices, again: Faces) -> Faces:
    """These `rows`, each replaced by the best of `again` that is nearer to it than to any other."""
    chosen = detections[rows]
    for i, row in enumerate(rows):
        (near,) = (box_iou(chosen.boxes[[i]], again.boxes)[0] >= _MIN_REDETECTION_IOU).nonzero()
        own = near[box_iou(again.boxes[near], detections.boxes).argmax(axis=1) == row]
        if len(own):
            best = again[own[0]]
            chosen.boxes[i], chosen.scores[i] = best.box, best.score
            chosen.landmarks[i] = best.landmarks
    return chosen
