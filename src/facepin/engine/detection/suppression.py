"""Keeping one box for each face."""

import cv2
import numpy as np

from facepin.geometry import Floats, Indices, box_centres, box_sides, pairs_within, to_complex

_NMS_IOU = 0.4
_MAX_BOXES_AT_ONCE = 4096  # the time of one suppression grows with the square of its boxes
_SEAM_REACH = 2  # in box sizes: only a long chain of overlaps carries a suppression further

_WHOLE_FACE_SCORE = 0.75  # from here a box may hold parts, and is never taken for one
_MIN_WHOLE_WIDTH = 100  # in pixels
_MIN_SHARE_INSIDE = 0.75  # of a part's area


def one_box_a_face(boxes: Floats, scores: Floats) -> Indices:
    """The rows, best first, that survive non-maximum suppression and are no part of a face."""
    kept = non_maximum_suppression(boxes, scores)
    if len(kept) > 1:
        kept = np.delete(kept, _parts_of_faces(boxes[kept], scores[kept]))
    return kept


def non_maximum_suppression(boxes: Floats, scores: Floats) -> Indices:
    """The rows that greedy suppression keeps, best first. A crowd is halved, with an overlap."""
    sides = box_sides(boxes)
    if len(boxes) > _MAX_BOXES_AT_ONCE:
        centres = box_centres(boxes)
        axis = centres.std(axis=0).argmax()
        past_seam = centres[:, axis] - np.median(centres[:, axis])
        near_seam = abs(past_seam) < _SEAM_REACH * sides[:, axis]
        if near_seam.mean() < 0.4:  # otherwise the halves are hardly smaller
            kept = np.zeros(len(boxes), bool)
            for half in (past_seam < 0, past_seam >= 0):
                (rows,) = (half | near_seam).nonzero()
                survivors = rows[non_maximum_suppression(boxes[rows], scores[rows])]
                kept[survivors[half[survivors]]] = True
            (rows,) = kept.nonzero()
            return rows[np.argsort(-scores[rows], kind="stable")]
    rectangles = np.hstack([boxes[:, :2], sides])
    return np.asarray(cv2.dnn.NMSBoxes(rectangles, scores, 0, _NMS_IOU), np.intp)  # type: ignore[arg-type]


def _parts_of_faces(boxes: Floats, scores: Floats) -> Indices:
    """Weak boxes inside a strong, large one: a fine level sees an eye or half of a face."""
    sides, centres = box_sides(boxes), box_centres(boxes)
    is_whole = (scores >= _WHOLE_FACE_SCORE) & (sides[:, 0] > _MIN_WHOLE_WIDTH)
    if not is_whole.any():
        return np.empty(0, np.intp)
    whole, part = pairs_within(to_complex(centres), np.where(is_whole, sides.max(axis=1), 0))
    centre_inside = (2 * abs(centres[part] - centres[whole]) < sides[whole]).all(axis=1)
    far_smaller = 2 * sides[part, 0] < sides[whole, 0]
    shared = np.minimum(boxes[part, 2:], boxes[whole, 2:])
    shared -= np.maximum(boxes[part, :2], boxes[whole, :2])
    mostly_inside = (shared / sides[part]).prod(axis=1) >= _MIN_SHARE_INSIDE
    parts: Indices = part[
        centre_inside & (far_smaller | mostly_inside) & (scores[part] < _WHOLE_FACE_SCORE)
    ]
    return parts
