"""Asking a landmarker again until its crop fits the face."""

import numpy as np
from numpy.typing import NDArray

from facepin.engine.protocols import Landmarker, Located
from facepin.geometry import Similarity
from facepin.media.picture import Picture

# In face sizes. Within these, a second pass would move the points by less than their error.
_CENTRE_TOLERANCE, _AXIS_TOLERANCE = 0.09, 0.22
_MAX_REPEATS = 2
_MIN_FACE_SCORE = 0.5  # below it, the landmarker sees no upright face
# A blurred or covered face may pass for a face at any roll, but only the right roll makes its
# points much more certain. This is the share of their doubt, 1 - confidence, that may be left.
_MAX_DOUBT_LEFT = 0.75
_OTHER_ROLLS = np.exp(1j * np.radians([60, 120, 180, 240, 300])).astype(np.complex64)
# An inverted face may pass for an upright one, but its points are then vague however large it is.
_MIN_CONFIDENCE, _CLEAR_SIZE = 0.6, 50
_HALF_TURN = np.array([-1], np.complex64)


def refine_crop(
    landmarker: Landmarker, picture: Picture, frames: Similarity, tolerance: float = 1
) -> Located:
    """Locate points, and again wherever they show that the frame was well off.

    `tolerance` scales how far off that is.
    """
    located = landmarker.locate(picture, frames)
    for _ in range(_MAX_REPEATS):
        corrected, sizes = located.frames, tolerance * frames.sizes
        shifted = abs(corrected.centres - frames.centres) > _CENTRE_TOLERANCE * sizes
        turned_or_scaled = abs(corrected.axes - frames.axes) > _AXIS_TOLERANCE * sizes
        (off,) = (shifted | turned_or_scaled).nonzero()
        if not len(off):
            break
        frames = corrected.copy()  # `located` is about to change
        located.overwrite(off, landmarker.locate(picture, frames[off]))
    return located


def refine_crop_at_any_roll(
    landmarker: Landmarker,
    picture: Picture,
    frames: Similarity,
    expected: NDArray[np.bool_] | bool = True,
    tolerance: float = 1,
) -> Located:
    """As `refine_crop`, but where a face is `expected` and none is clear, try the frame turned.

    A face seen at another roll takes that face score. It takes those points only if they are
    clearly better, since nearly all such faces are upright and merely hard to see.
    """
    located = refine_crop(landmarker, picture, frames, tolerance)
    if located.face_scores is None:
        return located
    unseen = located.face_scores < _MIN_FACE_SCORE
    least_sum = _MIN_CONFIDENCE * located.confidence.shape[1]  # a sum is quicker than a mean
    vague = (located.confidence.sum(axis=1) < least_sum) & (frames.sizes > _CLEAR_SIZE)
    for i in ((unseen | vague) & expected).nonzero()[0]:
        rolls = _OTHER_ROLLS if unseen[i] else _HALF_TURN
        centres = np.full_like(rolls, frames.centres[i])
        turned = landmarker.locate(picture, Similarity(centres, frames.axes[i] * rolls))
        assert turned.face_scores is not None
        if turned.face_scores.max() <= _MIN_FACE_SCORE:
            continue
        best = refine_crop(landmarker, picture, turned.frames[[turned.face_scores.argmax()]])
        assert best.face_scores is not None
        if best.face_scores[0] > _MIN_FACE_SCORE:
            located.face_scores[i] = max(located.face_scores[i], best.face_scores[0])
            if 1 - best.confidence.mean() <= _MAX_DOUBT_LEFT * (1 - located.confidence[i].mean()):
                located.overwrite([i], best)
    return located
