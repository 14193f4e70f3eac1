"""Crops of faces, in the geometries that other models, passports and thumbnails need."""

import math
from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from facepin.edit.framing import Framing, SizeLike
from facepin.edit.templates import Size, Template
from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Pixels, Similarity
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture

_MOST_SAMPLES = 3  # each way


def align(
    image: ImageLike,
    faces: Faces | Face,
    template: Template = "arcface",
    size: SizeLike | None = None,
    margin: float | None = None,
    *,
    head_height: float | None = None,
    eye_line: float | None = None,
    rotate: bool = True,
    inside: bool = False,
    bgr: bool = False,
) -> Pixels:
    """Cut an upright crop of each face.

    Args:
        image: the picture in which `faces` were found.
        faces: with a scheme that says where eyes, nose and mouth are.
        template: "arcface", "ffhq", "plain" for the face's box with the eyes level, "passport",
            or "group" for one crop that holds every face.
        size: the side in pixels, or (width, height). By default it is the template's own.
        margin: the room on each side, as a share of the box: 0.25 for "plain", 0.75 for "group".
        head_height: from crown to chin, as a share of the crop's height.
        eye_line: how far down the eyes are, as a share of the crop's height.
        rotate: whether to turn the face upright.
        inside: move the crop, and shrink it if need be, so that it stays inside the picture.
        bgr: an array given, and the crops, are in OpenCV's channel order instead of RGB.

    Returns:
        (N, height, width, 3), or (height, width, 3) for one `Face`; black past the picture's edge.
        For "group", N is 1, or 0 without faces.

    Raises:
        FacepinError: the image cannot be read, a setting is out of range, or a face lacks a
            point to align by.

    Example:
        >>> faces = facepin.find("photo.jpg")
        >>> facepin.align("photo.jpg", faces).shape
        (1, 112, 112, 3)
        >>> facepin.align("photo.jpg", faces[0], "passport", (350, 450)).shape
        (450, 350, 3)
    """
    framing = Framing.checked(template, size, margin, head_height, eye_line, rotate, inside)
    picture = load(image, bgr=bgr)
    transforms = framing.transforms(as_faces(faces), Size(picture.width, picture.height))
    crops = np.empty((len(transforms), framing.size.height, framing.size.width, 3), np.uint8)
    for slot, crop in zip(crops, cut_crops(picture, transforms, framing.size), strict=True):
        slot[:] = cv2.cvtColor(crop, cv2.COLOR_RGB2BGR) if bgr else crop
    return crops[0] if isinstance(faces, Face) else crops


def cut_crops(picture: Picture, transforms: Similarity, size: Size) -> Iterator[Pixels]:
    """The RGB crop for each of `crop_transforms`, one at a time, as many large ones fill memory."""
    side = max(size)  # a picture gives squares, of which the crop is the top or left part
    centres = transforms.centres + Size(side, side).middle * transforms.axes
    squares = Similarity(centres, transforms.axes * side)
    picture = picture.unstretched()
    for i, shrinkage in enumerate(transforms.sizes.tolist()):
        # Several samples a pixel keep fine patterns from aliasing.
        samples = min(max(1, math.ceil(shrinkage - 0.01)), _MOST_SAMPLES)
        (square,) = picture.crops(squares[i : i + 1], samples * side)
        fine = square[: samples * size.height, : samples * size.width]
        yield cast(Pixels, cv2.resize(fine, size, interpolation=cv2.INTER_AREA))


def crop_transforms(
    faces: Faces | Face,
    template: Template = "arcface",
    size: SizeLike | None = None,
    margin: float | None = None,
    *,
    head_height: float | None = None,
    eye_line: float | None = None,
    rotate: bool = True,
    inside: bool = False,
    image_size: tuple[int, int] | None = None,
) -> Similarity:
    """The transform from each crop's pixels to the picture's.

    It takes the arguments of `align`, and raises the same errors.

    Args:
        image_size: the picture's (width, height), which `inside` and "group" need.

    Returns:
        One transform a crop. `.apply(points)` maps points back to the picture, and
        `.inverse().apply(points)` into the crop.

    Example:
        >>> faces = facepin.find("photo.jpg")
        >>> facepin.crop_transforms(faces).inverse().apply(faces.landmarks).shape
        (1, 68, 2)
    """
    framing = Framing.checked(template, size, margin, head_height, eye_line, rotate, inside)
    return framing.transforms(as_faces(faces), None if image_size is None else Size(*image_size))
