"""Faces that lie on one another: duplicates, a face behind a face, and phantoms on a head."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.engine.protocols import Located
from facepin.geometry import Floats, Indices, Similarity, pairs_within
from facepin.media.picture import Picture

# In sizes of the larger face.
_SAME_FACE_DISTANCE = 0.3
_HEAD_RADIUS = 1.3  # hair and ears reach this far
_SMALL_SHARE = 0.5  # a face under this size is never the same face

_MIN_CLOSE_UP_SIZE = 150  # pixels; the ears and curls of a smaller head are not taken for faces
_MIN_CONFIDENCE_ON_A_HEAD = 0.5
# The ellipse that hides a face, in face coordinates.
_COVER_CENTRE, _COVER_WIDTH, _COVER_HEIGHT = -0.1j, 1.0, 1.25
_GREY = (128, 128, 128)


class Collisions(NamedTuple):
    """The rows whose crops have slid onto a face that belongs to another row."""

    duplicates: Indices
    """Those that started on that face too."""
    displaced: Indices
    """Those that started beside it, and so may have a face of their own behind it."""
    fronts: Similarity
    """The face that each of the `displaced` has slid onto."""


def find_collisions(
    started: Similarity, ended: Similarity, scores: Floats, threshold: float
) -> Collisions:
    """Among the crops that reach `threshold`, give each face to the best that slid least."""
    sizes, passing = ended.sizes, scores >= threshold
    larger, smaller = pairs_within(ended.centres, np.where(passing, _SAME_FACE_DISTANCE * sizes, 0))
    if not len(larger):
        return Collisions(larger, larger, ended[:0])
    shares = sizes[smaller] / sizes[larger]
    same = passing[smaller] & (shares > _SMALL_SHARE) & (shares <= 1)
    slides = abs(ended.centres - started.centres) + abs(sizes - started.sizes)
    claims = scores - slides / np.maximum(sizes, started.sizes)

    def weakness(row: int) -> tuple[float, int]:
        return -claims[row], row

    pairs = [sorted(pair, key=weakness) for pair in zip(larger[same], smaller[same], strict=True)]
    winners: dict[int, int] = {}  # by loser
    for winner, loser in sorted(pairs, key=lambda pair: weakness(pair[0])):
        if winner not in winners:
            winners.setdefault(loser, winner)
    losers, fronts = np.array(list(winners), np.intp), ended[list(winners.values())]
    beside = are_apart(started[losers], fronts)
    return Collisions(losers[~beside], losers[beside], fronts[beside])


def are_apart(frames: Similarity, fronts: Similarity) -> NDArray[np.bool_]:
    """Whether each frame is too far from its row of `fronts` to be on that face."""
    return abs(frames.centres - fronts.centres) >= _SAME_FACE_DISTANCE * fronts.sizes


def paint_over(picture: Picture, faces: Similarity) -> Picture:
    """A copy without these faces, so that they no longer draw the networks to them."""
    pixels = picture.rgb.copy()
    centres = (faces.centres + _COVER_CENTRE * faces.axes).tolist()
    degrees = np.degrees(faces.rolls).tolist()
    for centre, size, roll in zip(centres, faces.sizes.tolist(), degrees, strict=True):
        sides = _COVER_WIDTH * size, _COVER_HEIGHT * size
        cv2.ellipse(pixels, ((centre.real, centre.imag), sides, roll), _GREY, cv2.FILLED)
    return Picture(pixels)


def on_close_up_heads(located: Located, is_face: NDArray[np.bool_]) -> Indices:
    """The rows with vague points that lie on the head of a far larger face, as an ear does."""
    sizes = located.frames.sizes
    is_close_up = is_face & (sizes >= _MIN_CLOSE_UP_SIZE)
    if not is_close_up.any():
        return np.empty(0, np.intp)
    radii = np.where(is_close_up, _HEAD_RADIUS * sizes, 0)
    heads, others = pairs_within(located.frames.centres, radii)
    small = others[sizes[others] <= _SMALL_SHARE * sizes[heads]]
    vague: Indices = small[located.confidence[small].mean(axis=1) < _MIN_CONFIDENCE_ON_A_HEAD]
    return vague
