"""Drawing faces on their picture."""

import cv2
import numpy as np

from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Floats, Pixels
from facepin.media.images import ImageLike, load

_BOX, _EDGE = (0, 170, 255), (255, 255, 255)
_DOTS = (255, 70, 50), (60, 255, 120)  # doubtful, sure
_SHIFT = 4  # OpenCV takes fractions of a pixel as this many binary places
_SMALLEST_WITH_EDGES = 80


def draw(image: ImageLike, faces: Faces | Face, *, bgr: bool = False) -> Pixels:
    """A copy of the upright picture with boxes, ids and points, doubtful ones in red.

    The copy is RGB, or BGR with `bgr`.
    """
    faces = as_faces(faces)
    canvas = load(image, bgr=bgr).rgb.copy()
    edges = np.array(faces.scheme.edges, int).reshape(-1, 2)
    shown = np.isfinite(faces.landmarks.sum(axis=2))
    points, corners = _fixed(np.where(shown[..., None], faces.landmarks, 0)), _fixed(faces.boxes)
    sizes = (faces.boxes[:, 2:] - faces.boxes[:, :2]).max(axis=1)
    for i, (size, box) in enumerate(zip(sizes.tolist(), corners.tolist(), strict=True)):
        line = max(1, round(size / 250))
        cv2.rectangle(canvas, box[:2], box[2:], _BOX, line, cv2.LINE_8, _SHIFT)
        if faces.ids is not None:
            corner = box[0] >> _SHIFT, (box[1] >> _SHIFT) - 4 * line
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(
                canvas, str(faces.ids[i]), corner, font, 0.6 * line, _BOX, line, cv2.LINE_AA
            )
        if size >= _SMALLEST_WITH_EDGES:
            segments = list(points[i, edges[shown[i, edges].all(axis=1)]])
            cv2.polylines(canvas, segments, False, _EDGE, line, cv2.LINE_AA, _SHIFT)
    radii = sizes / (110 if len(faces.scheme) > 10 else 50)
    _dots(canvas, points[shown], radii[shown.nonzero()[0]], faces.confidence[shown] >= 0.5)
    if bgr:
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas)
    return canvas


def _dots(canvas: Pixels, points: np.ndarray, radii: Floats, sure: np.ndarray) -> None:
    # A crowd has too many for a call each, and at its size a disc is two pixels square anyway.
    tiny, (height, width), (x, y) = radii < 1.2, canvas.shape[:2], points.T >> _SHIFT
    squares = tiny & (x >= 0) & (y >= 0) & (x < width - 1) & (y < height - 1)
    pixels, starts = canvas.view("V3"), y * width + x
    for colour, chosen in zip(_DOTS, (~sure, sure), strict=True):
        pixels.put(np.add.outer((0, 1, width, width + 1), starts[chosen & squares]), bytes(colour))
        discs = chosen & ~squares
        for point, radius in zip(
            points[discs].tolist(), _fixed(radii[discs]).tolist(), strict=True
        ):
            cv2.circle(canvas, point, radius, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)


def _fixed(values: Floats) -> np.ndarray:
    return np.rint(values * 2**_SHIFT).astype(np.int32)  # type: ignore[no-any-return]
