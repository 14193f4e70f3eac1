"""Keeping one box for each face."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, box_centres, box_sides

_NMS_IOU = 0.4
_WHOLE_FACE_SCORE = 0.75  # from here a box may hold parts, and is never taken for one
_MIN_WHOLE_WIDTH = 100  # in pixels


def one_box_a_face(boxes: Floats, scores: Floats) -> NDArray[np.intp]:
    """The rows, best first, that survive non-maximum suppression and are no part of a face."""
    rectangles = np.hstack([boxes[:, :2], box_sides(boxes)])
    kept = np.asarray(cv2.dnn.NMSBoxes(rectangles, scores, 0, _NMS_IOU), np.intp)  # type: ignore[arg-type]
    if len(kept) > 1:
        kept = kept[~_parts_of_faces(boxes[kept], scores[kept])]
    return kept


def _parts_of_faces(boxes: Floats, scores: Floats) -> NDArray[np.bool_]:
    """Weak boxes inside a strong, far larger one: a fine level sees an eye, not its face."""
    widths = box_sides(boxes)[:, 0]
    whole = (scores >= _WHOLE_FACE_SCORE) & (widths > _MIN_WHOLE_WIDTH)
    centres = box_centres(boxes)[:, None]
    inside = ((boxes[whole, :2] < centres) & (centres < boxes[whole, 2:])).all(axis=2)
    far_smaller = 2 * widths[:, None] < widths[whole]
    return np.asarray((inside & far_smaller).any(axis=1) & (scores < _WHOLE_FACE_SCORE))
