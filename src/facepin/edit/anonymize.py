"""Hiding the faces in one picture."""

from itertools import count

import cv2

from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.edit.masks.frames import Mask, box_fault, with_margin
from facepin.edit.masks.keeping import masks_of, settle
from facepin.edit.masks.painting import Method, Shape, check_style, hide, margin_for
from facepin.edit.masks.scan import face_boxes, still_masks
from facepin.edit.second_look import find_for_masks
from facepin.engine.finder import shared_finder
from facepin.errors import FacepinError
from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Pixels
from facepin.media.images import ImageLike, load


def anonymize(
    image: ImageLike,
    faces: Faces | Face | None = None,
    method: Method = "solid",
    *,
    bgr: bool = False,
    keep: Faces | Face | None = None,
    shape: Shape = "rectangle",
    margin: float | None = None,
) -> Pixels:
    """A copy of the upright picture with its faces hidden.

    Args:
        image: a path, bytes, a binary file, a PIL image or an array. It is never changed.
        faces: those to hide; by default all that are found, with settings that miss few.
        method: "solid" for black, "mosaic" or "blur".
        bgr: whether an array, and the result, are in OpenCV's channel order.
        keep: faces to leave clear, except where another face overlaps them.
        shape: "rectangle" or "ellipse".
        margin: added all round each face, as a share of its longer side. By default 0.2 for a
            rectangle and 0.07 for an ellipse.

    Returns:
        (H, W, 3) uint8 pixels.

    Raises:
        FacepinError: the picture cannot be read, a setting is faulty, or a given face's box is
            inverted, not finite, or wholly outside the picture.

    Example:
        >>> hidden = facepin.anonymize("examples/photos/grace_hopper.jpg")
        >>> hidden[240, 260].tolist()
        [0, 0, 0]
    """
    check_style(method, shape, margin)
    picture, margin = load(image, bgr=bgr), margin_for(shape, margin)
    size = picture.width, picture.height
    if faces is None:
        finder = shared_finder(**RECALL_SETTINGS)
        found = find_for_masks(finder, picture)
        masks = still_masks(found, size, finder.threshold, margin, count()).masks
    else:
        boxes = face_boxes(_checked(faces, size)).tolist()
        masks = [Mask(i, with_margin(box, margin), 1.0, box) for i, box in enumerate(boxes)]
    kept = () if keep is None else masks_of(_checked(keep, size), masks)
    canvas = picture.rgb.copy()
    hide(canvas, settle(masks, kept, ()).cover, method, shape)
    if bgr:
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas)
    return canvas


def _checked(given: Faces | Face, size: tuple[int, int]) -> Faces:
    faces = as_faces(given)
    for box in faces.boxes.tolist():
        if fault := box_fault(box, size):
            raise FacepinError(fault)
    return faces
