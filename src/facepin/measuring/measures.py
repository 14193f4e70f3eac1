"""All that is measured of the faces in one picture."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facepin.errors import FacepinError
from facepin.faces import OPTIONAL_OUTPUTS, Faces
from facepin.geometry import Floats, Pixels, bounding_boxes, box_sizes
from facepin.measuring.covering import hidden_points
from facepin.measuring.openings import openings
from facepin.measuring.quality import sharpness_and_exposure
from facepin.measuring.surface import hidden_shares
from facepin.schemes import Scheme
from facepin.tables import BOX_COLUMNS

_MESH = Scheme.load("mesh")
_FEATURES = [i for part in ("right_brow", "left_brow", "outer_lips") for i in _MESH.groups[part]]
_NEAR_A_CUT = 0.2  # in face sizes
_IN_PIXELS_OR_DEGREES = 10  # how many of the first columns are, and so need fewer digits


class Measures(NamedTuple):
    """The columns of the table, each (N,) for N faces, with NaN for what cannot be seen."""

    boxes: Floats
    """(N, 4)."""
    size: Floats
    yaw: Floats
    pitch: Floats
    roll: Floats
    gaze_yaw: Floats
    gaze_pitch: Floats
    score: Floats
    right_eye_open: Floats
    left_eye_open: Floats
    mouth_open: Floats
    sharpness: Floats
    exposure: Floats
    cut_off: Floats
    covered: Floats
    expressions: Floats
    """(N, E)."""

    @classmethod
    def columns(cls, scheme: Scheme) -> list[str]:
        """The names of the columns of `rows`."""
        return [*BOX_COLUMNS, *cls._fields[1:-1], *scheme.expressions]

    def rows(self) -> NDArray[np.float64]:
        """(N, columns), rounded for storing."""
        columns = np.vstack([self.boxes.T, self[1:-1], self.expressions.T], dtype=np.float64)
        rows = columns.T.round(3)
        rows[:, :_IN_PIXELS_OR_DEGREES] = rows[:, :_IN_PIXELS_OR_DEGREES].round(1)
        return rows

    @property
    def turn(self) -> Floats:
        """(N,): the degrees by which each head faces away from the camera."""
        facing = np.cos(np.radians(self.yaw)) * np.cos(np.radians(self.pitch))
        degrees: Floats = np.degrees(np.arccos(facing))
        return degrees


def is_mesh(faces: Faces) -> bool:
    """Whether `faces` have all that is needed to measure them."""
    return len(faces.scheme) == len(_MESH) and len(faces.optional_outputs) == len(OPTIONAL_OUTPUTS)


def require_mesh(faces: Faces) -> None:
    """Raise a `FacepinError` unless `faces` can be measured."""
    if not is_mesh(faces):
        raise FacepinError(
            f"measuring needs the `mesh` landmarker, or one with its outputs; got {faces.scheme}"
        )


def measure_faces(pixels: Pixels, faces: Faces) -> Measures:
    """Measure the faces that the mesh found in these (H, W, 3) RGB pixels."""
    require_mesh(faces)
    assert faces.gaze is not None
    assert faces.expressions is not None
    pose, sizes = faces.pose, box_sizes(faces.boxes)

    in_picture, clear_of_cuts = _placed_points(faces, pixels, sizes)
    hidden = hidden_points(faces)
    opened = openings(faces, pose, in_picture & ~hidden)
    unseen = np.isnan(opened)
    gaze = np.where(unseen[:, :2].all(axis=1, keepdims=True), np.nan, faces.gaze)
    # An expression is known if any of the parts that show it is seen.
    expressions = np.where(
        ~unseen @ _showing_parts(faces.scheme.expressions), faces.expressions, np.nan
    )

    regions = bounding_boxes(faces.landmarks[:, _FEATURES])
    qualities = [sharpness_and_exposure(pixels, *face) for face in zip(regions, sizes, strict=True)]
    return Measures._make(
        [
            faces.boxes,
            sizes,
            *pose.T,
            *gaze.T,
            faces.scores,
            *opened.T,
            *np.array(qualities, np.float32).reshape(-1, 2).T,
            *hidden_shares(faces, in_picture, hidden & clear_of_cuts),
            expressions,
        ]
    )


def _placed_points(
    faces: Faces, pixels: Pixels, sizes: Floats
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """(N, 478) twice: which points are in the picture, and which well away from where it cuts them.

    Visibility fades towards such an edge, though nothing covers the face there.
    """
    x, y = faces.landmarks[..., 0] + 0.5, faces.landmarks[..., 1] + 0.5
    height, width = pixels.shape[:2]
    from_edges = np.stack([x, y, width - x, height - y])
    overhangs = (-from_edges.min(axis=2, keepdims=True)).clip(0, _NEAR_A_CUT * sizes[:, None])
    return np.all(from_edges >= 0, axis=0), np.all(from_edges >= overhangs, axis=0)


@cache
def _showing_parts(expressions: tuple[str, ...]) -> NDArray[np.bool_]:
    """(3, E): whether the right eye, the left eye and the mouth show each expression."""
    parts = np.zeros((3, len(expressions)), bool)
    for column, name in zip(parts.T, expressions, strict=True):
        if name.startswith(("eye", "brow")):
            column[:2] = not name.endswith("Left"), not name.endswith("Right")
        else:
            column[2] = True
    return parts
