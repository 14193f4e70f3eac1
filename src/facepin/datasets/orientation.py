"""Making sure that labels are in the coordinates of their picture, as it is shown.

A camera may store a photo on its side, with an EXIF tag that says how to turn it. Tools that ignore
the tag label the pixels as stored.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facepin.datasets.labels import LabelledImage, upright_size
from facepin.errors import ImageError, LabelError
from facepin.geometry import Floats
from facepin.media.decoding import SIDEWAYS, orientation
from facepin.media.opening import open_image

# The EXIF orientations that reverse x and y, once a sideways picture's axes are swapped.
_REVERSES_X, _REVERSES_Y = (2, 3, 6, 7), (3, 4, 7, 8)


def to_upright(image: LabelledImage) -> LabelledImage:
    """From the coordinates of the stored pixels. Unchanged if the picture cannot be read."""
    return _reoriented(image, to_stored=False)


def to_stored(image: LabelledImage) -> LabelledImage:
    """The reverse of `to_upright`."""
    return _reoriented(image, to_stored=True)


def size_fault(image: LabelledImage) -> str | None:
    """A sentence if the size that the labels record is not the picture's."""
    if image.recorded_size is None:
        return None
    try:
        actual = upright_size(image.path)
    except ImageError:  # labels can be converted and scored without their pictures
        return None
    if actual == image.recorded_size:
        return None
    sizes = (*actual, *image.recorded_size)
    return "{} is {} x {} pixels, but was labelled at {} x {}".format(image.path, *sizes)


def with_checked_sizes(images: list[LabelledImage], file: Path) -> list[LabelledImage]:
    """The images, turned upright where the recorded size shows that the tool ignored EXIF.

    Raises:
        LabelError: a size differs otherwise. Either it or the picture may be the wrong one.
    """
    checked = []
    for image in images:
        fault = size_fault(image)
        if fault and _orientation(image.path) in SIDEWAYS:
            image = to_upright(image)
            fault = size_fault(image) and fault
        if fault:
            raise LabelError(
                f"{file}: {fault}. Give the folder of the pictures that were labelled with "
                "--images, or correct the size if the coordinates fit this picture"
            )
        checked.append(image)
    return checked


def _orientation(picture: Path) -> int:
    try:
        with open_image(picture) as opened:
            return orientation(opened)
    except ImageError:
        return 1


def _reoriented(image: LabelledImage, *, to_stored: bool) -> LabelledImage:
    tag = _orientation(image.path)
    if tag == 1:
        return image
    last_pixel = np.subtract(upright_size(image.path), 1)
    axes = [1, 0] if tag in SIDEWAYS else [0, 1]

    def flipped(points: Floats) -> Floats:
        reverses = [tag in _REVERSES_X, tag in _REVERSES_Y]
        return np.where(reverses, last_pixel - points, points).astype(np.float32)

    def moved(points: Floats) -> Floats:
        return flipped(points)[:, axes] if to_stored else flipped(points[:, axes])

    faces = [replace(face) for face in image.faces]
    for face in faces:
        if face.box is not None:
            face.box = np.sort(moved(face.box.reshape(2, 2)), axis=0).ravel()
        if face.landmarks is not None:
            face.landmarks = moved(face.landmarks)
    extra = dict(image.extra)
    if image.recorded_size and tag in SIDEWAYS:
        extra["height"], extra["width"] = image.recorded_size
    return replace(image, faces=faces, extra=extra)
