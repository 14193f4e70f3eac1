"""The result type."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from facepin.errors import FacepinError
from facepin.geometry import Floats
from facepin.pose import euler_angles, head_angles
from facepin.schemes import NO_POINTS, Scheme

OPTIONAL_OUTPUTS = ("depth", "visibility", "expressions", "gaze", "rotation")
"""The fields of `Faces` that only some landmarkers fill."""


@dataclass(frozen=True, eq=False)
class Face:
    """One row of `Faces`."""

    box: Floats
    score: float
    landmarks: Floats
    confidence: Floats
    id: int | None = None
    _: KW_ONLY
    depth: Floats | None = None
    visibility: Floats | None = None
    expressions: Floats | None = None
    gaze: Floats | None = None
    rotation: Floats | None = None


@dataclass(frozen=True, eq=False)
class Faces:
    """The N faces of one picture, as parallel arrays.

    Coordinates are (x, y) in the upright picture, with (0, 0) the centre of its top-left pixel.
    """

    boxes: Floats
    """(N, 4): x0, y0, x1, y1."""
    scores: Floats
    """(N,), 0 to 1."""
    landmarks: Floats
    """(N, K, 2)."""
    confidence: Floats
    """(N, K), 0 to 1."""
    scheme: Scheme
    ids: NDArray[np.int64] | None = None
    """(N,) track ids, in video."""
    _: KW_ONLY
    depth: Floats | None = None
    """(N, K), in pixels, growing away from the camera."""
    visibility: Floats | None = None
    """(N, K), 0 to 1: low where a point is covered, or behind the head."""
    expressions: Floats | None = None
    """(N, E), 0 to 1, named by `scheme.expressions`."""
    gaze: Floats | None = None
    """(N, 2): yaw and pitch in degrees, with the signs of `pose`; NaN if the eyes are unseen."""
    rotation: Floats | None = None
    """(N, 3, 3): from the head's axes to the picture's, x right, y down and z away."""

    def __post_init__(self) -> None:
        n, k = len(self.boxes), len(self.scheme)
        shapes = {"boxes": (n, 4), "scores": (n,), "landmarks": (n, k, 2), "confidence": (n, k)}
        optional_shapes = {
            "ids": (n,),
            "depth": (n, k),
            "visibility": (n, k),
            "expressions": (n, len(self.scheme.expressions)),
            "gaze": (n, 2),
            "rotation": (n, 3, 3),
        }
        for name, shape in (shapes | optional_shapes).items():
            values = getattr(self, name)
            if values is None and name in optional_shapes:
                continue
            array = np.asarray(values, np.int64 if name == "ids" else np.float32)
            if array.shape != shape:
                raise FacepinError(f"expected {name} of shape {shape}, got {array.shape}")
            object.__setattr__(self, name, array)

    @classmethod
    def empty(cls, scheme: Scheme = NO_POINTS) -> Self:
        points = np.empty((0, len(scheme), 2), np.float32)
        boxes = np.empty((0, 4), np.float32)
        return cls(boxes, boxes[:, 0], points, points[..., 0], scheme)

    @classmethod
    def from_boxes(cls, boxes: Floats, scores: Floats) -> Self:
        """Faces without points."""
        points = np.empty((len(boxes), 0, 2), np.float32)
        return cls(boxes, scores, points, points[..., 0], NO_POINTS)

    def __len__(self) -> int:
        return len(self.boxes)

    def __iter__(self) -> Iterator[Face]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Face: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Faces": ...
    def __getitem__(self, index: Any) -> "Face | Faces":
        """An integer gives a `Face`; a slice, mask or list gives `Faces`."""
        boxes, scores = self.boxes[index], self.scores[index]
        points = self.landmarks[index], self.confidence[index]
        ids = None if self.ids is None else self.ids[index]
        outputs = {name: values[index] for name, values in self.optional_outputs.items()}
        if boxes.ndim == 1:
            return Face(boxes, float(scores), *points, None if ids is None else int(ids), **outputs)
        return Faces(boxes, scores, *points, self.scheme, ids, **outputs)

    @property
    def optional_outputs(self) -> dict[str, Floats]:
        """Those of `depth`, `visibility`, `expressions`, `gaze` and `rotation` that are given."""
        outputs = {name: getattr(self, name) for name in OPTIONAL_OUTPUTS}
        return {name: values for name, values in outputs.items() if values is not None}

    @property
    def five_points(self) -> Floats:
        """(N, 5, 2): eyes, nose tip and mouth corners, the subject's right one first."""
        if self.scheme.five is None:
            raise FacepinError(
                f"the scheme {self.scheme.name!r} does not say where eyes, nose and mouth are: "
                'use the `fast` landmarker, or give the scheme a "five" entry'
            )
        return np.stack([self.landmarks[:, group].mean(axis=1) for group in self.scheme.five], 1)

    @property
    def pose(self) -> Floats:
        """(N, 3): yaw, pitch and roll in degrees, all 0 for a face that looks at the camera.

        Yaw is positive towards the picture's right, pitch upwards, and roll clockwise.
        """
        if not len(self):
            return np.empty((0, 3), np.float32)
        if self.rotation is not None:
            return euler_angles(self.rotation)
        if self.scheme.points == Scheme.load("ibug68").points:
            return head_angles(self.landmarks, "ibug68")
        return head_angles(self.five_points, "five")

    def to_records(self) -> list[dict[str, Any]]:
        """The "faces" of a JSON line."""

        def rounded(values: Floats, digits: int) -> Any:
            return values.astype(np.float64).round(digits).tolist()

        columns = {"box": rounded(self.boxes, 2), "score": rounded(self.scores, 4)}
        if len(self.scheme):
            columns["landmarks"] = rounded(self.landmarks, 2)
            columns["confidence"] = rounded(self.confidence, 3)
        if self.ids is not None:
            columns["id"] = self.ids.tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def best_first(scores: Floats, threshold: float) -> NDArray[np.intp]:
    """The rows that score at least `threshold`; equal ones keep their order."""
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= threshold)]


def check_faces(faces: object) -> None:
    if not isinstance(faces, Faces):
        hint = " (faces[[i]] selects one)" if isinstance(faces, Face) else ""
        raise FacepinError(f"expected faces as Faces{hint}; got {type(faces).__name__}")
