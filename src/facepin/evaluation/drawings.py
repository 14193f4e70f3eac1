"""Labels and a model's answers, drawn on their pictures for the report."""

import cv2
import numpy as np

from facepin.evaluation.landmarks import MISS
from facepin.evaluation.scoring import FaceResult, PictureResult
from facepin.geometry import Floats, Pixels, Similarity, to_complex
from facepin.media.images import load

_FACE_SIDE, _PICTURE_SIDE = 240, 490  # pixels
_MIN_CROP_SIDE = 48  # pixels of the picture
_GREEN, _RED, _YELLOW, _WHITE = (40, 255, 110), (255, 50, 50), (255, 220, 0), (255, 255, 255)
_SHIFT = 4  # OpenCV takes fractions of a pixel as this many binary places
_DOT_RADIUS = round(1.6 * 2**_SHIFT)


def crop_frame(face: FaceResult, margin: float) -> Similarity:
    """The upright square round a labelled face; its side is `margin` times the box's diagonal."""
    assert face.label.bounds is not None
    low, high = to_complex(face.label.bounds.reshape(2, 2))
    side = max(abs(high - low) * margin, _MIN_CROP_SIDE)
    return Similarity(np.array([(low + high) / 2]), np.array([side + 0j]))


def face_with_errors(face: FaceResult) -> Pixels:
    """A crop in which a line joins each labelled point to the model's."""
    assert face.label.landmarks is not None
    frame = crop_frame(face, margin=1.1)
    crop: Pixels = load(face.image).unstretched().crops(frame, _FACE_SIDE)[0]
    is_labelled = ~np.isnan(face.label.landmarks[:, 0])

    def in_crop(points: Floats) -> list[list[int]]:
        pixels = (frame.inverse().apply(points[is_labelled])[0] + 0.5) * _FACE_SIDE - 0.5
        fixed_point: list[list[int]] = (pixels * 2**_SHIFT).round().astype(int).tolist()
        return fixed_point

    labelled = in_crop(face.label.landmarks)
    found = in_crop(face.found) if face.found is not None and face.error < MISS else []
    for start, end in zip(labelled, found, strict=False):
        cv2.line(crop, start, end, _WHITE, 1, cv2.LINE_AA, _SHIFT)
    for points, colour in ((labelled, _GREEN), (found, _RED)):
        for point in points:
            cv2.circle(crop, point, _DOT_RADIUS, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)
    return crop


def picture_with_boxes(result: PictureResult) -> Pixels:
    """Faces found in green, faces missed in yellow, and false detections in red."""
    picture = load(result.image)
    zoom = _PICTURE_SIDE / max(picture.width, picture.height)
    sides = (max(1, round(side * zoom)) for side in (picture.width, picture.height))
    canvas = picture.unstretched().resized(*sides).copy()
    hits = result.found[result.matches.targets >= 0]
    for boxes, colour in (hits, _GREEN), (result.missed_boxes, _YELLOW), (result.false_boxes, _RED):
        for x0, y0, x1, y1 in (boxes * zoom).round().astype(int).tolist():
            cv2.rectangle(canvas, (x0, y0), (x1, y1), colour)
    return canvas
