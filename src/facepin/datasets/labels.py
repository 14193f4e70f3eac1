"""Labels in memory, whatever file they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from facepin.geometry import Floats, bounding_boxes
from facepin.media.images import SIDEWAYS, open_image, orientation
from facepin.schemes import Scheme


@dataclass
class LabelledFace:
    box: Floats | None = None
    """(4,): x0, y0, x1, y1."""
    landmarks: Floats | None = None
    """(K, 2), NaN where a point is missing."""
    sets: tuple[str, ...] | None = None
    """The subsets in which it counts; empty means "ignore this face"."""
    model_labelled: bool = False
    """A model proposed it and nobody has confirmed it."""
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def ignored(self) -> bool:
        return self.sets == ()

    @property
    def has_points(self) -> bool:
        return self.landmarks is not None and not np.isnan(self.landmarks).all()

    @property
    def bounds(self) -> Floats | None:
        """The box with its corners in order, or else the points' extent."""
        if self.box is None and self.landmarks is not None and self.has_points:
            return bounding_boxes(self.landmarks)
        return None if self.box is None else np.sort(self.box.reshape(2, 2), axis=0).ravel()


@dataclass
class LabelledImage:
    path: Path
    """Where the picture is, from the working folder."""
    faces: list[LabelledFace] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    labelled: bool = True
    """False if it is only listed, so that having no `faces` does not mean that it shows none."""

    @classmethod
    def named(cls, name: object, extra: dict[str, Any]) -> Self:
        """From a name in a labels file, which may have been written on Windows."""
        if not isinstance(name, str) or not name or "\0" in name:
            raise ValueError(f"expected a picture's name, got {name!r:.80}")
        return cls(Path(name.replace("\\", "/")), [], extra)

    def size(self) -> tuple[int, int]:
        """Width and height as recorded, or else from the picture's header."""
        width, height = self.extra.get("width"), self.extra.get("height")
        if isinstance(width, int) and isinstance(height, int) and min(width, height) > 0:
            return width, height
        with open_image(self.path) as opened:
            sideways = orientation(opened) in SIDEWAYS
            if sideways and opened.format != "TIFF":  # Pillow gives a TIFF's size as turned
                return opened.height, opened.width
            return opened.size


@dataclass
class Labels:
    images: list[LabelledImage]
    scheme: Scheme

    def faces(self) -> Iterator[LabelledFace]:
        return (face for image in self.images for face in image.faces)

    def confirmed(self) -> "Labels":
        """The pictures that someone vouches for, with any model-labelled face in them ignored.

        Among a model's output, a picture without faces counts only once it is confirmed.
        """
        from_model = any(face.model_labelled for face in self.faces())
        images = []
        for image in self.images:
            if image.faces:
                kept = not all(face.model_labelled for face in image.faces)
            else:
                kept = image.labelled and image.extra.get("confirmed", not from_model)
            if kept:
                faces = [replace(f, sets=()) if f.model_labelled else f for f in image.faces]
                images.append(replace(image, faces=faces))
        return Labels(images, self.scheme)
