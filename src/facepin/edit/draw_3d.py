"""Drawing what a mesh has beyond points: its surface, its irises, the gaze and the head's axes."""

from functools import cache

import cv2
import numpy as np

from facepin.edit.lines import draw_segments
from facepin.faces import Face
from facepin.geometry import Floats, Indices, Pixels, to_complex, to_points
from facepin.pose import rotation_matrices
from facepin.schemes import Scheme

_SURFACE, _IRIS, _GAZE = (200, 235, 255), (60, 255, 120), (255, 220, 0)
_AXES = (255, 60, 60), (60, 220, 60), (60, 120, 255)  # rightward, downward, forward
_SURFACE_OPACITY = 0.45
_GAZE_LENGTH, _AXIS_LENGTH = 0.4, 0.25  # in sizes of the box
_IRIS_OUTLINE = np.exp(1j * np.linspace(0, 2 * np.pi, 17))


def draw_surface(canvas: Pixels, face: Face, shown: np.ndarray, width: int) -> None:
    """The triangles' sides whose ends are both `shown`, faintly, so that the face shows through."""
    sides = _triangle_sides(face.scheme)
    sides = sides[shown[sides].all(axis=1)]
    if not len(sides):
        return
    left, top = np.floor(face.landmarks[shown].min(axis=0)).clip(0).astype(int)
    right, bottom = np.ceil(face.landmarks[shown].max(axis=0)).clip(0).astype(int) + 1
    region = canvas[top:bottom, left:right]
    if region.size:
        lined = region.copy()
        draw_segments(lined, face.landmarks[sides] - (left, top), _SURFACE, max(1, width // 2))
        region[:] = cv2.addWeighted(lined, _SURFACE_OPACITY, region, 1 - _SURFACE_OPACITY, 0)


def draw_eyes(canvas: Pixels, face: Face, shown: np.ndarray, size: float, width: int) -> None:
    """A ring round each iris that is `shown`, and a line the way that it looks."""
    if face.gaze is None or not np.isfinite(face.gaze).all():
        return
    (eyeball,) = rotation_matrices(np.array([[*face.gaze, face.pose[2]]]))
    for side in ("right", "left"):
        (pupil,), rim = (face.scheme.groups[f"{side}_{part}"] for part in ("pupil", "iris"))
        if shown[pupil]:
            centre = face.landmarks[pupil]
            radius = np.linalg.norm(face.landmarks[list(rim)] - centre, axis=1).mean()
            ring = to_points(to_complex(centre) + radius * _IRIS_OUTLINE)
            draw_segments(canvas, np.stack([ring[:-1], ring[1:]], axis=1), _IRIS, width)
            _draw_ray(canvas, centre, -_GAZE_LENGTH * size * eyeball[:2, 2], _GAZE, width)


def draw_axes(canvas: Pixels, face: Face, size: float, width: int) -> None:
    """The head's axes, from the tip of the nose."""
    (rotation,) = rotation_matrices(face.pose[None])
    directions = (rotation * (1, 1, -1))[:2].T
    for direction, colour in zip(directions, _AXES, strict=True):
        _draw_ray(canvas, face.five_points[2], _AXIS_LENGTH * size * direction, colour, width + 1)


def _draw_ray(
    canvas: Pixels, start: Floats, step: np.ndarray, colour: tuple[int, int, int], width: int
) -> None:
    if np.isfinite(start + step).all():
        draw_segments(canvas, np.array([[start, start + step]]), colour, width)


@cache
def _triangle_sides(scheme: Scheme) -> Indices:
    """(S, 2), each once."""
    corners = np.array(scheme.triangles, np.intp)
    sides = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2)
    return np.unique(np.sort(sides), axis=0)
