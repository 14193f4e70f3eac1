"""Labels in memory, whatever file they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from facepin.geometry import Floats, bounding_boxes
from facepin.media import decoding
from facepin.media.opening import open_image
from facepin.schemes import Scheme

SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
"""The names that tools give the parts of a data set, and the part that each means."""


@dataclass
class LabelledFace:
    """One face's box, points or both, in the pixels of its upright picture.

    Example:
        >>> LabelledFace(landmarks=np.float32([[10, 20], [30, 25]])).bounds.tolist()
        [10.0, 20.0, 30.0, 25.0]
    """

    box: Floats | None = None
    """(4,): x0, y0, x1, y1."""
    landmarks: Floats | None = None
    """(K, 2), NaN where a point is missing."""
    sets: tuple[str, ...] | None = None
    """The subsets in which it counts; empty means "ignore this face"."""
    model_labelled: bool = False
    """A model proposed it and nobody has confirmed it."""
    extra: dict[str, Any] = field(default_factory=dict)
    """The other keys of its JSON form, such as `score` and `occluded`."""

    @property
    def ignored(self) -> bool:
        """Training and evaluation take it for neither a face nor background."""
        return self.sets == ()

    @property
    def has_points(self) -> bool:
        """At least one of its points has a position."""
        return self.landmarks is not None and not np.isnan(self.landmarks).all()

    @property
    def bounds(self) -> Floats | None:
        """(4,): the box with its corners in order, or else the points' extent."""
        if self.box is not None:
            return np.sort(self.box.reshape(2, 2), axis=0).ravel()
        if self.landmarks is not None and self.has_points:
            return bounding_boxes(self.landmarks)
        return None


@dataclass
class LabelledImage:
    """A picture's path and its faces.

    Example:
        >>> LabelledImage(Path("a.jpg"), extra={"width": 640, "height": 480}).size()
        (640, 480)
    """

    path: Path
    """Where the picture is, from the working folder."""
    faces: list[LabelledFace] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    """The other keys of its JSON line, such as `width` and `height`."""
    labelled: bool = True
    """False if it is only listed, so that having no `faces` does not mean that it shows none."""

    @classmethod
    def named(cls, name: object, extra: dict[str, Any]) -> Self:
        """An image without faces, from a name in a labels file.

        Raises:
            ValueError: `name` is no text that could name a file.
        """
        if not isinstance(name, str) or not name or "\0" in name:
            raise ValueError(f"expected a picture's name, got {name!r:.80}")
        return cls(Path(name), [], extra)

    @property
    def split(self) -> str | None:
        """The part of the data set that it is in: "train", "val", "test", or None if unsaid."""
        subsets = (name for face in self.faces for name in face.sets or ())
        names = [str(self.extra.get("split")), *subsets]
        return next((SPLITS[name] for name in names if name in SPLITS), None)

    @property
    def recorded_size(self) -> tuple[int, int] | None:
        """The width and height that the labels give, if they do."""
        width, height = self.extra.get("width"), self.extra.get("height")
        if isinstance(width, int) and isinstance(height, int) and min(width, height) > 0:
            return width, height
        return None

    def size(self) -> tuple[int, int]:
        """Width and height as recorded, or else from the picture's header.

        Raises:
            ImageError: no size is recorded, and the picture cannot be read.
        """
        return self.recorded_size or upright_size(self.path)


@dataclass
class Labels:
    """A set of labelled pictures, whose points all follow one scheme.

    Example:
        >>> face = LabelledFace(np.float32([160, 90, 360, 330]))
        >>> labels = Labels([LabelledImage(Path("a.jpg"), [face])], Scheme.numbered(0))
        >>> len(list(labels.faces()))
        1
    """

    images: list[LabelledImage]
    scheme: Scheme

    def __repr__(self) -> str:
        counts = f"{len(self.images):,} pictures, {len(list(self.faces())):,} faces"
        return f"<Labels: {counts}, scheme {self.scheme.name!r}>"

    def faces(self) -> Iterator[LabelledFace]:
        """Every face of every picture, in order."""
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


def upright_size(path: Path) -> tuple[int, int]:
    """A picture's width and height as it is shown, from its header."""
    with open_image(path) as opened:
        return decoding.upright_size(opened)
