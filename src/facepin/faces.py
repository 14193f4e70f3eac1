"""The result type."""

from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from facepin import tables
from facepin.camera import FIELD_OF_VIEW, camera_matrix, place_heads
from facepin.errors import FacepinError, needs_extra
from facepin.geometry import Doubles, Floats
from facepin.pose import average_head, euler_angles, head_rotations
from facepin.schemes import NO_POINTS, Scheme

if TYPE_CHECKING:
    import pandas

OPTIONAL_OUTPUTS = ("depth", "visibility", "expressions", "gaze", "rotation")
"""The fields of `Faces` that only some landmarkers fill."""
_MAY_BE_NONE = frozenset(("ids", *OPTIONAL_OUTPUTS))


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """One row of `Faces`, whose fields it has without their first axis.

    `draw`, `align` and `anonymize` take it in the place of `Faces`.

    Example:
        >>> face = facepin.find("photo.jpg")[0]
        >>> face.box.shape, face.landmarks.shape, face.pose.shape
        ((4,), (68, 2), (3,))
    """

    box: Floats
    """(4,): x0, y0, x1, y1."""
    score: float
    """0 to 1."""
    landmarks: Floats
    """(K, 2)."""
    confidence: Floats
    """(K,), 0 to 1."""
    id: int | None = None
    """Its track, in video."""
    _: KW_ONLY
    scheme: Scheme
    """The names of its points."""
    depth: Floats | None = None
    """(K,)."""
    visibility: Floats | None = None
    """(K,)."""
    expressions: Floats | None = None
    """(E,)."""
    gaze: Floats | None = None
    """(2,): yaw and pitch."""
    rotation: Floats | None = None
    """(3, 3)."""

    def __repr__(self) -> str:
        track = "" if self.id is None else f"id={self.id}, "
        box = ", ".join(f"{edge:.0f}" for edge in self.box)
        return f"Face({track}box=[{box}], score={self.score:.2f}, {_contents(as_faces(self))})"

    @property
    def five_points(self) -> Floats:
        """(5, 2), as `Faces.five_points`."""
        points: Floats = as_faces(self).five_points[0]
        return points

    @property
    def pose(self) -> Floats:
        """(3,): yaw, pitch and roll in degrees, as `Faces.pose`."""
        angles: Floats = as_faces(self).pose[0]
        return angles


@dataclass(frozen=True, eq=False, repr=False)
class Faces:
    """The N faces of one picture, as parallel arrays.

    Coordinates are (x, y) in the upright picture, with (0, 0) the centre of its top-left pixel.
    An integer index gives one `Face`; a slice, mask or list gives `Faces`.

    Raises:
        FacepinError: an array has the wrong shape.

    Example:
        >>> faces = facepin.find("photo.jpg")
        >>> faces[faces.scores > 0.6]
        Faces(1 face, 68 points of 'ibug68', rotation)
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
    """The names of the K points, and how they relate."""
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
        count = len(self.boxes)
        for name, row_shape in _row_shapes(self.scheme).items():
            values = getattr(self, name)
            if values is None and name in _MAY_BE_NONE:
                continue
            shape = (count, *row_shape)
            array = np.asarray(values, np.int64 if name == "ids" else np.float32)
            if array.shape != shape:
                raise FacepinError(f"expected {name} of shape {shape}, got {array.shape}")
            if array is not values:
                object.__setattr__(self, name, array)

    @classmethod
    def empty(cls, scheme: Scheme = NO_POINTS, optional_outputs: Collection[str] = ()) -> Self:
        """No faces, with the shapes of `scheme` and with the optional fields named, as "depth"."""
        shapes = _row_shapes(scheme)
        names = ("boxes", "scores", "landmarks", "confidence", *optional_outputs)
        arrays: dict[str, Any] = {name: np.empty((0, *shapes[name]), np.float32) for name in names}
        return cls(scheme=scheme, **arrays)

    @classmethod
    def from_boxes(cls, boxes: Floats, scores: Floats) -> Self:
        """Faces without points, from (N, 4) boxes as x0, y0, x1, y1 and (N,) scores.

        Example:
            >>> Faces.from_boxes([[160, 90, 360, 330]], [0.9])
            Faces(1 face, no points)
        """
        points = np.empty((len(boxes), 0, 2), np.float32)
        return cls(boxes, scores, points, points[..., 0], NO_POINTS)

    def __repr__(self) -> str:
        count = "1 face" if len(self) == 1 else f"{len(self):,} faces"
        return f"Faces({count}, {_contents(self)})"

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        return tables.html_table(self)

    def __len__(self) -> int:
        return len(self.boxes)

    def __iter__(self) -> Iterator[Face]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Face: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Faces": ...
    def __getitem__(self, index: Any) -> "Face | Faces":
        boxes, scores = self.boxes[index], self.scores[index]
        points = self.landmarks[index], self.confidence[index]
        ids = None if self.ids is None else self.ids[index]
        outputs = {name: values[index] for name, values in self.optional_outputs.items()}
        if boxes.ndim == 1:
            track = None if ids is None else int(ids)
            return Face(boxes, float(scores), *points, track, scheme=self.scheme, **outputs)
        return Faces(boxes, scores, *points, self.scheme, ids, **outputs)

    @property
    def optional_outputs(self) -> dict[str, Floats]:
        """Those of `depth`, `visibility`, `expressions`, `gaze` and `rotation` that are given."""
        outputs = {name: getattr(self, name) for name in OPTIONAL_OUTPUTS}
        return {name: values for name, values in outputs.items() if values is not None}

    @property
    def five_points(self) -> Floats:
        """(N, 5, 2): eyes, nose tip and mouth corners, the subject's right one first.

        Raises:
            FacepinError: the scheme does not say where they are.
        """
        if self.scheme.five is None:
            raise FacepinError(
                f"the scheme {self.scheme.name!r} does not say where eyes, nose and mouth are: "
                'use the `fast` landmarker, or give the scheme a "five" entry'
            )
        return np.stack([self.landmarks[:, group].mean(axis=1) for group in self.scheme.five], 1)

    @property
    def has_pose(self) -> bool:
        """Whether the model gave a rotation, or its points say where eyes, nose and mouth are."""
        return self.rotation is not None or self.scheme.five is not None or _is_ibug68(self.scheme)

    @property
    def pose(self) -> Floats:
        """(N, 3): yaw, pitch and roll in degrees, all 0 for a face that looks at the camera.

        Yaw is positive towards the picture's right, pitch upwards, and roll clockwise.

        Raises:
            FacepinError: `has_pose` is false.
        """
        if not len(self):
            return np.empty((0, 3), np.float32)
        return euler_angles(self._rotations())

    def head_transforms(
        self, image_size: tuple[int, int], field_of_view: float = FIELD_OF_VIEW
    ) -> Floats:
        """Each head's rotation and position in front of the camera.

        The head is taken to be an average adult's, so a child seems farther off than it is.

        Args:
            image_size: the picture's width and height.
            field_of_view: from its top to its bottom, in degrees.

        Returns:
            (N, 4, 4) matrices from the head's coordinates to the camera's. Both are in
            centimetres, with x right, y down and z away; the head's start between its eyes.

        Raises:
            FacepinError: an argument is out of range, or the scheme has no five points.

        Example:
            >>> faces = facepin.find("photo.jpg")
            >>> x, y, distance = faces.head_transforms((512, 600), 40)[0, :3, 3]
            >>> bool(40 < distance < 80)
            True
        """
        camera = camera_matrix(image_size, field_of_view)
        name, points = self._points_of_average_head()
        return place_heads(*average_head(name), points, self._rotations(), camera)

    def _rotations(self) -> Floats | Doubles:
        if self.rotation is not None:
            return self.rotation
        name, points = self._points_of_average_head()
        return head_rotations(points, name)

    def _points_of_average_head(self) -> tuple[str, Floats]:
        if _is_ibug68(self.scheme):
            return "ibug68", self.landmarks
        if self.scheme.name == "mesh" and self.scheme == Scheme.load("mesh"):
            return "mesh", self.landmarks
        return "five", self.five_points

    def to_records(self) -> list[dict[str, Any]]:
        """The "faces" of a JSON line: a dictionary a face, rounded, with None for NaN.

        Example:
            >>> list(facepin.find("photo.jpg").to_records()[0])
            ['box', 'score', 'landmarks', 'confidence', 'pose']
        """
        return tables.face_records(self, tables.extra_fields(self))

    def to_pandas(self) -> "pandas.DataFrame":
        """One row a face, with the columns that `facepin find` gives a face in CSV.

        Raises:
            FacepinError: pandas is not installed.

        Example:
            >>> table = facepin.find("photo.jpg").to_pandas()
            >>> table[["score", "chin_x", "chin_y", "yaw"]].shape
            (1, 4)
        """
        with needs_extra("pandas"):
            import pandas

        fields = tables.extra_fields(self)
        names = tables.number_columns(self.scheme, fields)
        table = pandas.DataFrame(tables.number_rows(self, fields), columns=names)
        table.insert(0, "face", np.arange(len(self)))
        table.insert(1, "id", pandas.array(tables.track_ids(self), "Int64"))
        return table


def as_faces(faces: Faces | Face) -> Faces:
    """`faces` itself, or `Faces` of one row for a `Face`; anything else is a `FacepinError`."""
    if isinstance(faces, Faces):
        return faces
    if not isinstance(faces, Face):
        raise FacepinError(f"expected faces as Faces or one Face; got {type(faces).__name__}")
    row = {"boxes": faces.box, "scores": faces.score, "ids": faces.id}
    row |= {name: getattr(faces, name) for name in ("landmarks", "confidence", *OPTIONAL_OUTPUTS)}
    arrays: dict[str, Any] = {name: [value] for name, value in row.items() if value is not None}
    return Faces(scheme=faces.scheme, **arrays)


def best_first(scores: Floats, threshold: float) -> NDArray[np.intp]:
    """The rows that score at least `threshold`; equal ones keep their order."""
    order = np.argsort(-scores, kind="stable")
    return order[scores[order] >= threshold]


def _row_shapes(scheme: Scheme) -> dict[str, tuple[int, ...]]:
    points = len(scheme)
    return {
        "boxes": (4,),
        "scores": (),
        "landmarks": (points, 2),
        "confidence": (points,),
        "ids": (),
        "depth": (points,),
        "visibility": (points,),
        "expressions": (len(scheme.expressions),),
        "gaze": (2,),
        "rotation": (3, 3),
    }


def _is_ibug68(scheme: Scheme) -> bool:
    return len(scheme) == 68 and scheme.points == Scheme.load("ibug68").points


def _contents(faces: Faces) -> str:
    points = f"{len(faces.scheme)} points of {faces.scheme.name!r}" if faces.scheme else "no points"
    return ", ".join([points, *faces.optional_outputs])
