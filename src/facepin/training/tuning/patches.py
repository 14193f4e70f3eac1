"""Finding the face that each label belongs to, and cutting it out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track

from facepin.datasets import LabelledFace, LabelledImage
from facepin.engine.finder import Finder
from facepin.engine.landmarks.refinement import refine_crop_at_any_roll
from facepin.geometry import Floats, Pixels, Similarity, to_complex
from facepin.media.images import load
from facepin.media.picture import Picture

SIDE, MARGIN = 288, 2.4  # room for every shift and turn of a training crop
FACE_SIZE = SIDE / MARGIN
_FARTHEST = 1.3  # from a face's centre to the middle of its labels, in face sizes


class Patch(NamedTuple):
    picture: int
    pixels: Pixels
    points: Floats
    """In the patch's pixels."""


def cut_patches(images: Sequence[LabelledImage]) -> tuple[list[Patch], list[LabelledImage]]:
    """An upright patch for each face with points, and the pictures where one was not found.

    The frame comes from the shipped models, as it will when the new model runs.
    """
    finders = Finder(threshold=0.3), Finder(min_face=8, threshold=0.1)
    patches, lost = [], []
    shown = track(images, "reading photos", console=Console(stderr=True), transient=True)
    for number, image in enumerate(shown):
        picture = load(image.path)
        found: dict[Finder, Similarity] = {}
        for face in (face for face in image.faces if face.has_points and not face.ignored):
            assert face.landmarks is not None
            for finder in finders:
                if finder not in found:
                    found[finder] = finder.find_with_frames(picture)[1]
                if frame := _nearest(found[finder], face.landmarks):
                    break
            else:
                frame = _from_box(finders[0], picture, face)
            if not frame:
                lost.append(image)
                continue
            points = frame.inverse().apply(face.landmarks)[0] * FACE_SIZE + (SIDE - 1) / 2
            patches.append(Patch(number, picture.crops(frame, SIDE, MARGIN)[0], points))
    return patches, lost


def _nearest(frames: Similarity, points: Floats) -> Similarity | None:
    known = to_complex(points[np.isfinite(points[:, 0])])
    gaps = abs(known - frames.centres[:, None]).mean(axis=1) / frames.sizes
    return frames[[gaps.argmin()]] if len(gaps) and gaps.min() < _FARTHEST else None


def _from_box(finder: Finder, picture: Picture, face: LabelledFace) -> Similarity | None:
    box = face.bounds
    if box is None or finder.landmarker is None or (box[2:] - box[:2]).min() < 8:
        return None
    located = refine_crop_at_any_roll(finder.landmarker, picture, Similarity.from_boxes(box[None]))
    return (
        located.frames if located.face_scores is not None and located.face_scores[0] > 0.1 else None
    )
