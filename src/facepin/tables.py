"""`Faces` laid out for storing and showing: as records, as rows of numbers, and as HTML.

Every face has a box and a score, and points if its scheme has any. What else is stored is named
by a list of *extra fields*, since a file's columns are fixed before its first face is found.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from facepin.encoding import rounded, rounded_array, rounded_points
from facepin.geometry import Floats
from facepin.schemes import Scheme

if TYPE_CHECKING:
    from facepin.faces import Faces

BOX_COLUMNS = ("x0", "y0", "x1", "y1")
_POSE_COLUMNS = ("yaw", "pitch", "roll")
_PIXEL_DIGITS, _SCORE_DIGITS, _CONFIDENCE_DIGITS = 2, 4, 3
_EXTRA_DIGITS = {"pose": 2, "gaze": 2, "expressions": 3, "depth": _PIXEL_DIGITS}
EXTRA_FIELDS = tuple(_EXTRA_DIGITS)
"""In the order of their columns."""
_MAX_HTML_ROWS = 20


def extra_fields(faces: "Faces") -> tuple[str, ...]:
    """Those of `EXTRA_FIELDS` that `faces` have."""
    given = {"pose", *faces.optional_outputs} if faces.has_pose else set(faces.optional_outputs)
    return tuple(field for field in EXTRA_FIELDS if field in given)


def face_records(
    faces: "Faces", fields: Sequence[str], pose: Floats | None = None
) -> list[dict[str, Any]]:
    """A dictionary for each face, with these extra fields. `pose` saves fitting it again."""
    if not len(faces):
        return []
    values = {
        "box": rounded(faces.boxes, _PIXEL_DIGITS),
        "score": rounded(faces.scores, _SCORE_DIGITS),
    }
    if faces.scheme:
        values["landmarks"] = [rounded_points(points, _PIXEL_DIGITS) for points in faces.landmarks]
        values["confidence"] = rounded(faces.confidence, _CONFIDENCE_DIGITS)
    if faces.ids is not None:
        values["id"] = faces.ids.tolist()
    for field in fields:
        values[field] = rounded(_extra_values(faces, field, pose), _EXTRA_DIGITS[field])
    if "expressions" in values:
        names = faces.scheme.expressions
        values["expressions"] = [
            dict(zip(names, row, strict=True)) for row in values["expressions"]
        ]
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def number_columns(scheme: Scheme, fields: Sequence[str]) -> list[str]:
    """The names of the columns of `number_rows`."""
    points = point_columns(scheme, ("x", "y", "confidence"))
    extras = [name for field in fields for name in _extra_columns(scheme, field)]
    return ["score", *BOX_COLUMNS, *points, *extras]


def number_rows(
    faces: "Faces", fields: Sequence[str], pose: Floats | None = None
) -> NDArray[np.float64]:
    """(N, columns), with the arguments and the rounding of `face_records`."""
    points = rounded_array(faces.landmarks, _PIXEL_DIGITS)
    confidence = rounded_array(faces.confidence, _CONFIDENCE_DIGITS)
    return np.column_stack(
        [
            rounded_array(faces.scores, _SCORE_DIGITS),
            rounded_array(faces.boxes, _PIXEL_DIGITS),
            np.dstack([points, confidence]).reshape(len(faces), 3 * len(faces.scheme)),
            *(
                rounded_array(_extra_values(faces, field, pose), _EXTRA_DIGITS[field])
                for field in fields
            ),
        ]
    )


def point_columns(scheme: Scheme, parts: Sequence[str]) -> list[str]:
    """Such as `chin_x`, `chin_y`, for each point in turn."""
    return [f"{point}_{part}" for point in scheme.points for part in parts]


def track_ids(faces: "Faces") -> list[int | None]:
    """Each face's id, which is None outside video."""
    return [None] * len(faces) if faces.ids is None else faces.ids.tolist()


def html_table(faces: "Faces") -> str:
    """The id, score, box and pose of the first faces, under the `repr` of them all."""
    from html import escape

    shown = faces[:_MAX_HTML_ROWS]
    columns = {"face": list(map(str, range(len(shown))))}
    if shown.ids is not None:
        columns["id"] = list(map(str, shown.ids))
    columns["score"] = [f"{score:.2f}" for score in shown.scores]
    numbers = dict(zip(BOX_COLUMNS, shown.boxes.T, strict=True))
    if shown.has_pose:
        numbers |= dict(zip(_POSE_COLUMNS, shown.pose.T, strict=True))
    columns |= {name: [f"{value:.1f}" for value in values] for name, values in numbers.items()}
    rows = ["".join(f"<th>{name}</th>" for name in columns)]
    for cells in zip(*columns.values(), strict=True):
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    if hidden := len(faces) - len(shown):
        rows.append(f'<td colspan="{len(columns)}">and {hidden:,} more</td>')
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><caption>{escape(repr(faces))}</caption>{body}</table>"


def _extra_columns(scheme: Scheme, field: str) -> Sequence[str]:
    if field == "depth":
        return point_columns(scheme, ["depth"])
    if field == "expressions":
        return scheme.expressions
    return _POSE_COLUMNS if field == "pose" else ("gaze_yaw", "gaze_pitch")


def _extra_values(faces: "Faces", field: str, pose: Floats | None) -> Any:
    """(N, columns of the field); NaN if these faces lack it."""
    if field == "pose" and pose is not None:
        return pose
    if field in extra_fields(faces):
        return getattr(faces, field)
    return np.full((len(faces), len(_extra_columns(faces.scheme, field))), np.nan)
