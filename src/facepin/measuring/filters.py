"""Keeping only the faces that are good enough."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facepin.engine.finder import Finder, shared_finder
from facepin.errors import require_number
from facepin.faces import Faces
from facepin.geometry import box_sizes
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture

_HIGHEST = {
    "min_size": math.inf,
    "min_sharpness": 1,
    "max_turn": 180,
    "min_eye_open": 1,
    "max_cut_off": 1,
    "max_covered": 1,
}


@dataclass(frozen=True, kw_only=True)
class FaceFilter:
    """Limits on the measures of `facepin.measure`. A face fails one that cannot be measured on it.

    Raises:
        FacepinError: a limit is out of range.

    Example:
        >>> faces = facepin.find("photo.jpg")
        >>> len(facepin.FaceFilter(max_turn=25, min_eye_open=0.12).apply("photo.jpg", faces))
        1
    """

    min_size: float | None = None
    """In pixels."""
    min_sharpness: float | None = None
    """0 to 1; a crisp face has 0.5 or more."""
    max_turn: float | None = None
    """The degrees by which the head faces away from the camera, in yaw and pitch together."""
    min_eye_open: float | None = None
    """For each eye that is seen, of which there must be one."""
    max_cut_off: float | None = None
    """The share of the face past the picture's edge."""
    max_covered: float | None = None
    """The share behind a hand, a mask, sunglasses or the like."""
    largest: bool = False
    """Of the faces that pass the other limits, keep only the largest."""

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            if name != "largest":
                require_number(name, limit, 0, _HIGHEST[name])

    @property
    def limits(self) -> dict[str, float | bool]:
        """Those that are set, by name."""
        given = vars(self).items()
        return {name: limit for name, limit in given if limit is not None and limit is not False}

    @property
    def needs_mesh(self) -> bool:
        """Whether the faces' boxes alone do not settle it."""
        return bool(self.limits.keys() - {"min_size", "largest"})

    def apply(
        self, image: ImageLike, faces: Faces, *, bgr: bool = False, mesh: Finder | None = None
    ) -> Faces:
        """Those of `faces` that pass, unchanged and in their order.

        Args:
            image: the picture in which `faces` were found.
            faces: from any landmarker. The mesh is run on them if a limit needs it.
            bgr: an array is in OpenCV's channel order, not RGB.
            mesh: what does that; by default `Finder(landmarker="mesh")`.

        Raises:
            FacepinError: the image cannot be read.
        """
        if self.min_size is not None:
            faces = faces[box_sizes(faces.boxes) >= self.min_size]
        if self.needs_mesh and len(faces):
            faces = faces[self._passes(load(image, bgr=bgr), faces, mesh)]
        if self.largest and len(faces):
            return faces[[int(box_sizes(faces.boxes).argmax())]]
        return faces

    def _passes(self, picture: Picture, faces: Faces, mesh: Finder | None) -> NDArray[np.bool_]:
        # Imported here, since reading the mesh's scheme would slow every start.
        from facepin.measuring.measures import is_mesh, measure_faces

        if not is_mesh(faces):
            faces = (mesh or shared_finder(landmarker="mesh")).find(picture, boxes=faces.boxes)
        measures, passes = measure_faces(picture.rgb, faces), np.ones(len(faces), bool)
        eye_open = np.fmin(measures.right_eye_open, measures.left_eye_open)
        for limit, values, within in (
            (self.min_sharpness, measures.sharpness, np.greater_equal),
            (self.min_eye_open, eye_open, np.greater_equal),
            (self.max_turn, measures.turn, np.less_equal),
            (self.max_cut_off, measures.cut_off, np.less_equal),
            (self.max_covered, measures.covered, np.less_equal),
        ):
            if limit is not None:
                passes &= within(values, limit)
        return passes
