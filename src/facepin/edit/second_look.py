"""A second look at the large detections that are too doubtful for a mask.

The detector scores a face in a poster, or one that fills the picture, little higher than a cat or a
cushion. A landmarker tells them apart well, so it may win a mask for one, but never cost one.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from facepin.edit.mask_choice import ALWAYS_MASKED, needed_scores
from facepin.engine.finder import Finder
from facepin.engine.judging import first_frames
from facepin.engine.landmarks.refinement import refine_crop
from facepin.engine.loading import load_model
from facepin.engine.protocols import Landmarker
from facepin.faces import Faces
from facepin.geometry import box_sizes, to_points
from facepin.media.images import ImageLike
from facepin.media.picture import Picture

_MIN_FACE_SCORE = 0.9
# From this size in pixels, this share of the threshold is enough to be looked at.
_MIN_FAINT_SIZE, _FAINT_SHARE = 100, 1 / 3
_LIFT = 1.2  # times the score needed, so that it holds up among weaker frames of a video


def find_for_masks(finder: Finder, image: ImageLike) -> Faces:
    """As `finder.find`, but a weak detection that is plainly a face scores enough for a mask."""
    picture = finder.load(image)
    faces = _with_faint_large_ones(finder, picture)
    needed = needed_scores(faces.boxes, (picture.width, picture.height), finder.threshold)
    is_weak = faces.scores < needed
    if not is_weak.any():
        return faces
    located = refine_crop(_landmarker(), picture, first_frames(faces[is_weak]))
    assert located.face_scores is not None
    # A crop may slide onto a face that has a mask already.
    centres, masked = to_points(located.frames.centres)[:, None], faces.boxes[~is_weak]
    is_inside = (centres > masked[:, :2]) & (centres < masked[:, 2:])
    is_covered = np.any(np.all(is_inside, axis=2), axis=1)
    lifted = np.flatnonzero(is_weak)[(located.face_scores >= _MIN_FACE_SCORE) & ~is_covered]
    scores = faces.scores.copy()
    scores[lifted] = np.minimum(_LIFT * needed[lifted], ALWAYS_MASKED)
    return replace(faces, scores=scores)[scores >= finder.threshold]


def _with_faint_large_ones(finder: Finder, picture: Picture) -> Faces:
    if finder.landmarker is not None:  # it has had its say on them
        return finder.find(picture)
    faces = finder.detector.detect(picture, finder.min_face, _FAINT_SHARE * finder.threshold)
    return faces[(faces.scores >= finder.threshold) | (box_sizes(faces.boxes) >= _MIN_FAINT_SIZE)]


@cache
def _landmarker() -> Landmarker:
    landmarker: Landmarker = load_model("landmarker", "fast", 1, "cpu")
    return landmarker
