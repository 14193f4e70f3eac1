"""Drawing faces on their picture."""

import cv2
import numpy as np

from facepin.edit.draw_3d import draw_axes, draw_eyes, draw_surface
from facepin.edit.lines import SHIFT, draw_segments, fixed_point
from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Floats, Pixels, box_sides
from facepin.media.images import ImageLike, load

_BOX, _EDGE = (0, 170, 255), (255, 255, 255)
_DOUBTFUL_DOT, _CONFIDENT_DOT = (255, 70, 50), (60, 255, 120)
_MIN_CONFIDENCE, _MIN_VISIBILITY = 0.5, 0.3
# The longer side of a box, in pixels.
_SMALLEST_WITH_EDGES, _SMALLEST_WITH_SURFACE = 80, 140


def draw(
    image: ImageLike, faces: Faces | Face, *, bgr: bool = False, axes: bool | None = None
) -> Pixels:
    """A copy of the upright picture with boxes, ids and points, doubtful ones in red.

    A mesh is drawn as its outlines, surface, irises and gaze, without what is out of sight.

    Args:
        image: a path, bytes, a binary file, a PIL image or an array. It is never changed.
        faces: what was found in it.
        bgr: whether an array, and the result, are in OpenCV's channel order.
        axes: whether to draw each head's axes; by default only a mesh has them.

    Returns:
        (H, W, 3) uint8 pixels.

    Raises:
        FacepinError: the picture cannot be read, or `axes` is asked of faces with no pose.

    Example:
        >>> facepin.draw("photo.jpg", facepin.find("photo.jpg"), axes=True).shape
        (600, 512, 3)
    """
    faces = as_faces(faces)
    canvas = load(image, bgr=bgr).rgb.copy()
    is_mesh = bool(faces.scheme.triangles)
    if axes is None:
        axes = is_mesh and faces.scheme.five is not None
    edges = np.array(faces.scheme.edges, int).reshape(-1, 2)
    shown = np.isfinite(faces.landmarks.sum(axis=2))
    if faces.visibility is not None:
        shown &= faces.visibility >= _MIN_VISIBILITY
    sizes = box_sides(faces.boxes).max(axis=1)
    corners = fixed_point(faces.boxes).tolist()
    for i, (size, box) in enumerate(zip(sizes.tolist(), corners, strict=True)):
        width = max(1, round(size / 250))
        _draw_box(canvas, box, None if faces.ids is None else faces.ids[i], width)
        if is_mesh and size >= _SMALLEST_WITH_SURFACE:
            draw_surface(canvas, faces[i], shown[i], width)
        if is_mesh or size >= _SMALLEST_WITH_EDGES:
            draw_segments(canvas, faces.landmarks[i, edges[shown[i, edges].all(1)]], _EDGE, width)
        if is_mesh and size >= _SMALLEST_WITH_EDGES:
            draw_eyes(canvas, faces[i], shown[i], size, width)
        if axes:
            draw_axes(canvas, faces[i], size, width)
    if not is_mesh:
        radii = sizes[shown.nonzero()[0]] / (110 if len(faces.scheme) > 10 else 50)
        confident = faces.confidence[shown] >= _MIN_CONFIDENCE
        _draw_dots(canvas, fixed_point(faces.landmarks[shown]), radii, confident)
    if bgr:
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas)
    return canvas


def _draw_box(canvas: Pixels, box: list[int], track: int | None, width: int) -> None:
    cv2.rectangle(canvas, box[:2], box[2:], _BOX, width, cv2.LINE_8, SHIFT)
    if track is not None:
        corner, font = (box[0] >> SHIFT, (box[1] >> SHIFT) - 4 * width), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(canvas, str(track), corner, font, 0.6 * width, _BOX, width, cv2.LINE_AA)


def _draw_dots(canvas: Pixels, points: np.ndarray, radii: Floats, confident: np.ndarray) -> None:
    # A crowd has too many for a call each, and at its size a disc is two pixels square anyway.
    height, width = canvas.shape[:2]
    x, y = points.T >> SHIFT
    as_squares = (radii < 1.2) & (x >= 0) & (y >= 0) & (x < width - 1) & (y < height - 1)
    pixels, starts = canvas.view("V3"), y * width + x
    for colour, chosen in ((_DOUBTFUL_DOT, ~confident), (_CONFIDENT_DOT, confident)):
        squares, discs = chosen & as_squares, chosen & ~as_squares
        pixels.put(np.add.outer((0, 1, width, width + 1), starts[squares]), bytes(colour))
        disc_radii = fixed_point(radii[discs]).tolist()
        for point, radius in zip(points[discs].tolist(), disc_radii, strict=True):
            cv2.circle(canvas, point, radius, colour, cv2.FILLED, cv2.LINE_AA, SHIFT)
