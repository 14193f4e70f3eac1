"""Asking a landmarker again until its crop fits the face."""

import numpy as np

from facepin.engine.protocols import Landmarker, Located
from facepin.geometry import Similarity
from facepin.media.picture import Picture

# In face sizes. Within these, a second look would move the points by less than their error.
_CENTRE_SLACK, _AXIS_SLACK = 0.09, 0.22
_MOST_REPEATS = 2
_DOUBT = 0.5
_OTHER_ROLLS = np.exp(1j * np.radians([60, 120, 180, 240, 300])).astype(np.complex64)


def settle(
    landmarker: Landmarker, picture: Picture, frames: Similarity, slack: float = 1
) -> Located:
    """Locate points, and again wherever they show that the frame was well off.

    `slack` scales how far off that is.
    """
    located = landmarker.locate(picture, frames)
    for _ in range(_MOST_REPEATS):
        better, sizes = located.frames, slack * frames.sizes
        off = abs(better.centres - frames.centres) > _CENTRE_SLACK * sizes
        off |= abs(better.axes - frames.axes) > _AXIS_SLACK * sizes
        if not off.any():
            break
        frames = Similarity.join([better])  # a copy, since `located` is about to change
        _overwrite(located, np.flatnonzero(off), landmarker.locate(picture, frames[off]))
    return located


def settle_at_any_roll(
    landmarker: Landmarker,
    picture: Picture,
    frames: Similarity,
    expected: np.ndarray | bool = True,
    slack: float = 1,
) -> Located:
    """As `settle`, but where a face is `expected` and none is seen, try the frame turned."""
    located = settle(landmarker, picture, frames, slack)
    if located.face_scores is None:
        return located
    for i in ((located.face_scores < _DOUBT) & expected).nonzero()[0]:
        centres = np.full_like(_OTHER_ROLLS, frames.centres[i])
        turned = landmarker.locate(picture, Similarity(centres, frames.axes[i] * _OTHER_ROLLS))
        assert turned.face_scores is not None
        if turned.face_scores.max() > _DOUBT:
            retried = settle(landmarker, picture, turned.frames[[turned.face_scores.argmax()]])
            if retried.face_scores is not None and retried.face_scores[0] > _DOUBT:
                _overwrite(located, np.array([i]), retried)
    return located


def _overwrite(located: Located, rows: np.ndarray, new: Located) -> None:
    located.landmarks[rows], located.confidence[rows] = new.landmarks, new.confidence
    located.frames.centres[rows], located.frames.axes[rows] = new.frames.centres, new.frames.axes
    if located.face_scores is not None:
        located.face_scores[rows] = new.face_scores
