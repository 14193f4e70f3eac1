"""Keeping people clear, without uncovering anyone else."""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from facepin.edit.masks.frames import Mask, Track, box_array, longer_side
from facepin.edit.masks.painting import Cover
from facepin.faces import Faces
from facepin.geometry import Box, box_iou
from facepin.tracking.association import best_pairs

_LEAST_IOU = 0.1
# Farther off, a confident detection may be of someone just behind.
_CONFIDENT_IOU, _CONFIDENT_REACH = 0.25, 0.75
_DUPLICATE_IOU = 0.3
# In sizes of the kept face.
_LARGEST_DUPLICATE = 2.5
_LARGEST_FACE_IN_A_CORNER = 0.5


class Settled(NamedTuple):
    """One frame's masks, once those of the kept people are taken out."""

    shown: list[Mask]
    clear: list[Mask]
    """The kept people's own."""
    cover: Cover


def settle(masks: list[Mask], kept: Container[Track], real: Container[Track]) -> Settled:
    """Decide what becomes of the masks that meet a kept face.

    A real face stays masked, also where it overlaps the kept one. A doubtful mask goes if it is
    the kept face over again. All else is painted round the kept face.

    Args:
        masks: those of one frame.
        kept: the tracks to leave clear.
        real: the other tracks that are real faces, whatever they score in this frame.
    """
    clear = [mask for mask in masks if mask.track in kept]
    # A mask that is carried over a gap says too little about where its face is.
    seen = [mask.core for mask in clear if mask.face or mask.by_user]
    carried = [mask.box for mask in clear if not (mask.face or mask.by_user)]
    is_in_plain_view = all(m.is_confident or m.by_user for m in clear if m.core in seen)
    shown, other_faces = [], []
    for mask in masks:
        if mask.track in kept:
            continue
        if mask.by_user or mask.is_confident or mask.track in real:
            # Someone who is out of sight is not in front of a face that is in plain view.
            if mask.by_user or mask.score is not None or not is_in_plain_view:
                other_faces.append(mask.core)
        elif any(_is_on_face(mask.core, face) for face in seen) or _overlaps(mask.box, carried):
            continue
        elif any(_fits_in_corner(mask.core, face) for face in seen):
            other_faces.append(mask.core)
        shown.append(mask)
    return Settled(shown, clear, Cover([mask.box for mask in shown], seen, other_faces))


def masks_of(faces: Faces, masks: list[Mask]) -> dict[Track, int]:
    """For each track among `masks` that is one of `faces`, that face's row.

    Two finders' boxes for a small or turned face may be far apart, so overlap alone does not tell.
    """
    overlaps = box_iou(box_array([mask.core for mask in masks]), faces.boxes)
    affinities = np.zeros_like(overlaps)
    for i, row in zip(*overlaps.nonzero(), strict=True):
        box, face, overlap = masks[i].core, faces.boxes[row].tolist(), overlaps[i, row]
        if not masks[i].is_confident:
            affinities[i, row] = overlap * _is_on_face(box, face)
        elif overlap >= _CONFIDENT_IOU:
            smaller, larger = sorted([box, face], key=longer_side)
            affinities[i, row] = (1 + overlap) * _is_on_face(smaller, larger, _CONFIDENT_REACH)
    return {masks[i].track: row for i, row in best_pairs(affinities, _LEAST_IOU)}


def _is_on_face(box: Box, face: Box, reach: float = 1) -> bool:
    """Whether a box is centred in the face's own oval, where no other face can show.

    `reach` is the share of the oval's radius that counts.
    """
    x0, y0, x1, y1 = face
    across = (box[0] + box[2] - x0 - x1) / max(x1 - x0, 1)
    down = (box[1] + box[3] - y0 - y1) / max(y1 - y0, 1)
    is_centred = math.hypot(across, down) <= reach
    return is_centred and longer_side(box) <= _LARGEST_DUPLICATE * longer_side(face)


def _overlaps(box: Box, others: list[Box]) -> bool:
    return bool(others) and box_iou(box_array([box]), box_array(others)).max() >= _DUPLICATE_IOU


def _fits_in_corner(box: Box, face: Box) -> bool:
    """Whether it is small enough to be a face in the background, within this one's box."""
    return longer_side(box) < _LARGEST_FACE_IN_A_CORNER * longer_side(face)
