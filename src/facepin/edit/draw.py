"""Drawing faces on their picture."""

import cv2
import numpy as np

from facepin.faces import Faces, check_faces
from facepin.geometry import Floats, Pixels
from facepin.media.images import ImageLike, load

_BOX, _EDGE, _SURE, _UNSURE = (0, 170, 255), (255, 255, 255), (60, 255, 120), (255, 70, 50)
_SHIFT = 4  # OpenCV takes fractions of a pixel as this many binary places
_SMALLEST_WITH_EDGES = 80


def draw(image: ImageLike, faces: Faces, *, bgr: bool = False) -> Pixels:
    """A copy of the upright picture with boxes, ids and points, doubtful ones in red.

    The copy is RGB, or BGR with `bgr`.
    """
    check_faces(faces)
    canvas = load(image, bgr=bgr).rgb.copy()
    edges = np.array(faces.scheme.edges, int).reshape(-1, 2)
    for face in faces:
        size = float((face.box[2:] - face.box[:2]).max())
        line = max(1, round(size / 250))
        low, high = _fixed(face.box.reshape(2, 2)).tolist()
        cv2.rectangle(canvas, low, high, _BOX, line, cv2.LINE_AA, _SHIFT)
        if face.id is not None:
            corner = int(face.box[0]), int(face.box[1]) - 4 * line
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(canvas, str(face.id), corner, font, 0.6 * line, _BOX, line, cv2.LINE_AA)
        shown = np.isfinite(face.landmarks.sum(axis=1))
        points = _fixed(np.nan_to_num(face.landmarks))
        if size >= _SMALLEST_WITH_EDGES:
            segments = list(points[edges[shown[edges].all(axis=1)]])
            cv2.polylines(canvas, segments, False, _EDGE, line, cv2.LINE_AA, _SHIFT)
        radius = round(size / (110 if len(points) > 10 else 50) * 2**_SHIFT)
        for point, confidence in zip(points[shown].tolist(), face.confidence[shown], strict=True):
            colour = _SURE if confidence >= 0.5 else _UNSURE
            cv2.circle(canvas, point, radius, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)
    if bgr:
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas)
    return canvas


def _fixed(points: Floats) -> np.ndarray:
    return np.asarray(np.round(points * 2**_SHIFT), np.int32)
