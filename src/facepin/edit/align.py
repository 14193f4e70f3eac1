"""Upright square crops of faces, in the geometries that other models expect."""

import math
from collections.abc import Iterator
from typing import Literal, cast

import cv2
import numpy as np

from facepin.errors import FacepinError
from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Floats, Pixels, Similarity, to_complex
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture
from facepin.schemes.features import feature_groups

Template = Literal["arcface", "ffhq", "plain"]
SIZES = {"arcface": 112, "ffhq": 1024, "plain": 256}
MARGIN = 0.25
LARGEST_SIZE, LARGEST_MARGIN = 4096, 10
_MOST_SAMPLES = 3  # each way

# Eyes, nose tip and mouth corners in ArcFace's crop of 112 pixels.
_ARCFACE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ],
    np.float32,
)


def align(
    image: ImageLike,
    faces: Faces | Face,
    template: Template = "arcface",
    size: int | None = None,
    margin: float = MARGIN,
    *,
    bgr: bool = False,
) -> Pixels:
    """Cut an upright square crop of each face.

    Args:
        image: the picture in which `faces` were found.
        faces: with a scheme that says where eyes, nose and mouth are.
        template: "arcface", "ffhq", or "plain" for the face's box with the eyes level.
        size: the side in pixels; by default 112, 1024 and 256.
        margin: for "plain", the room on each side as a share of the box.
        bgr: an array given, and the crops, are in OpenCV's channel order instead of RGB.

    Returns:
        (N, size, size, 3), or (size, size, 3) for one `Face`; black past the picture's edge.

    Raises:
        FacepinError: the image cannot be read, a setting is out of range, or a face lacks a
            point to align by.

    Example:
        >>> faces = facepin.find("photo.jpg")
        >>> facepin.align("photo.jpg", faces).shape
        (1, 112, 112, 3)
        >>> facepin.align("photo.jpg", faces[0], "ffhq", 256).shape
        (256, 256, 3)
    """
    transforms = crop_transforms(faces, template, size, margin)
    side = checked_size(template, size, margin)
    picture = load(image, bgr=bgr)
    crops = np.empty((len(transforms), side, side, 3), np.uint8)
    for slot, crop in zip(crops, cut_crops(picture, transforms, side), strict=True):
        slot[:] = cv2.cvtColor(crop, cv2.COLOR_RGB2BGR) if bgr else crop
    return crops[0] if isinstance(faces, Face) else crops


def cut_crops(picture: Picture, transforms: Similarity, side: int) -> Iterator[Pixels]:
    """The RGB crop for each of `crop_transforms`, one at a time, as many large ones fill memory."""
    centres = transforms.centres + _crop_centre(side) * transforms.axes
    squares = Similarity(centres, transforms.axes * side)
    picture = picture.unstretched()
    for i, shrinkage in enumerate(transforms.sizes.tolist()):
        # Several samples a pixel keep fine patterns from aliasing.
        samples = min(max(1, math.ceil(shrinkage - 0.01)), _MOST_SAMPLES)
        (fine,) = picture.crops(squares[i : i + 1], samples * side)
        yield cast(Pixels, cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA))


def crop_transforms(
    faces: Faces | Face,
    template: Template = "arcface",
    size: int | None = None,
    margin: float = MARGIN,
) -> Similarity:
    """The transform from each crop's pixels to the picture's.

    It takes the arguments of `align`, and raises the same errors.

    Returns:
        One transform a face. `.apply(points)` maps points back to the picture, and
        `.inverse().apply(points)` into the crop.

    Example:
        >>> faces = facepin.find("photo.jpg")
        >>> facepin.crop_transforms(faces).inverse().apply(faces.landmarks).shape
        (1, 68, 2)
    """
    faces = as_faces(faces)
    side = checked_size(template, size, margin)
    if not len(faces):
        return Similarity(np.empty(0, np.complex64), np.empty(0, np.complex64))
    points, template_points = _anchors(faces)
    # Points are x + iy from here on, so that multiplying by -1j turns down into right.
    right_eye, left_eye = to_complex(points[:, :2]).T
    eyes, across = (right_eye + left_eye) / 2, left_eye - right_eye
    if not (np.isfinite(points).all() and across.all()):
        raise FacepinError("aligning needs every face's nose, mouth and two separate eyes")
    if template == "arcface":
        return Similarity.fit(points, template_points[None] * side / SIZES["arcface"]).inverse()
    if template == "ffhq":
        down = to_complex(points[:, 3:].mean(axis=1)) - eyes
        centres, rightward = eyes + 0.1 * down, across - 1j * down
        spans = np.maximum(4 * abs(across), 3.6 * abs(down))
    else:
        low, high = faces.boxes[:, :2], faces.boxes[:, 2:]
        centres, rightward = to_complex((low + high) / 2), across
        spans = (high - low).max(axis=1) * (1 + 2 * margin)
    steps = rightward / abs(rightward) * spans / side
    return Similarity(centres - steps * _crop_centre(side), steps)


def _crop_centre(side: int) -> complex:
    return complex(side - 1, side - 1) / 2


def _anchors(faces: Faces) -> tuple[Floats, Floats]:
    """Eyes, nose and the mouth's corners or else its middle; and their places for ArcFace."""
    groups = feature_groups(faces.scheme)
    if faces.scheme.five or not all(groups):
        return faces.five_points, _ARCFACE
    points = np.stack([faces.landmarks[:, list(group)].mean(axis=1) for group in groups], axis=1)
    return points, np.vstack([_ARCFACE[:3], _ARCFACE[3:].mean(axis=0)])


def checked_size(template: str, size: int | None, margin: float) -> int:
    """The crops' side, if these settings are sound."""
    if template not in SIZES:
        raise FacepinError(f"template must be one of {', '.join(SIZES)}; got {template!r}")
    if size is not None and not (isinstance(size, int | np.integer) and 1 <= size <= LARGEST_SIZE):
        raise FacepinError(f"size must be a whole number from 1 to {LARGEST_SIZE}; got {size!r}")
    if not (isinstance(margin, int | float | np.floating) and 0 <= margin <= LARGEST_MARGIN):
        raise FacepinError(f"margin must be from 0 to {LARGEST_MARGIN}; got {margin!r}")
    return int(size or SIZES[template])
