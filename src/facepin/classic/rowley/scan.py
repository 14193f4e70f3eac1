"""Stage one: running the networks over the pyramid, everywhere or only round candidates."""

from collections.abc import Iterator
from math import ceil
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.classic.rowley.detections import MIN_SCORE
from facepin.classic.rowley.kernels import CANDIDATE_SIDE, SIDE
from facepin.classic.rowley.network import Networks, to_score
from facepin.classic.rowley.preprocessing import Indices
from facepin.classic.rowley.pyramid import Level
from facepin.geometry import Floats, Pixels
from facepin.media.picture import resize

Found = Iterator[tuple[Indices, Floats]]
"""Batches of (N, 3) places and their (N, networks) scores."""

CANDIDATE_STEP = 10
# Each is (2, 1, offsets), to be added to (2, N, 1) rows and columns.
_SAMPLED_OFFSETS = np.reshape(np.meshgrid(*[(-4, -1, 1, 4)] * 2), (2, 1, -1))
_NEIGHBOUR_OFFSETS = np.mgrid[-1:2, -1:2].reshape(2, 1, -1)
_PROMISING_SCORE = 0.02
_CANDIDATES_AT_ONCE = 1024

_SKIN_YCRCB = (0, 133, 77), (255, 180, 127)
_MIN_SKIN_LEVEL = 0.25 * 255


def scan_everywhere(level: Level, networks: Networks) -> Found:
    """Run the networks on the window at every pixel."""
    for y, x in level.grid():
        yield _scored(level, networks, y, x)


def scan_candidates(
    level: Level, networks: Networks, candidate_network: Networks, skin: Pixels | None = None
) -> Found:
    """Verify the 10 x 10 region round each candidate: at 16 places, then round the likely ones."""
    on_skin = None if skin is None else _skin_cells(level, skin)
    promising = []
    for y, x in level.grid(CANDIDATE_STEP):
        if on_skin is not None:
            kept = on_skin[y // CANDIDATE_STEP, x // CANDIDATE_STEP]
            y, x = y[kept], x[kept]
        sums = candidate_network.sums(level.padded, level.corners(y, x, CANDIDATE_SIDE))
        candidates = np.stack([y, x])[:, sums[0] > 0, None]
        for start in range(0, candidates.shape[1], _CANDIDATES_AT_ONCE):
            batch = candidates[:, start : start + _CANDIDATES_AT_ONCE]
            y, x = (batch + _SAMPLED_OFFSETS).reshape(2, -1)
            scores = to_score(networks.first.sums(level.padded, level.corners(y, x, SIDE)))
            promising.append(np.stack([y, x])[:, scores[0] >= _PROMISING_SCORE, None])
    if promising:
        y, x = (np.concatenate(promising, axis=1) + _NEIGHBOUR_OFFSETS).reshape(2, -1)
        inside = (y < level.height) & (x < level.width)
        flat_indices = np.unique(y[inside] * level.width + x[inside])
        y, x = np.divmod(flat_indices, level.width)
        yield _scored(level, networks, y, x)


def skin_mask(rgb: Pixels) -> Pixels:
    """255 where the colour, whatever its brightness, could be skin."""
    return cast(Pixels, cv2.inRange(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), *_SKIN_YCRCB))


def _skin_cells(level: Level, skin: Pixels) -> NDArray[np.bool_]:
    """Whether each 10 x 10 region of the level has enough skin."""
    cells = resize(skin, ceil(level.width / CANDIDATE_STEP), ceil(level.height / CANDIDATE_STEP))
    return cells >= _MIN_SKIN_LEVEL


def _scored(level: Level, networks: Networks, y: Indices, x: Indices) -> tuple[Indices, Floats]:
    scores = to_score(networks.sums(level.padded, level.corners(y, x, SIDE)))
    kept = np.flatnonzero(scores.max(axis=0) >= MIN_SCORE)
    levels = np.full_like(kept, level.number)
    return np.column_stack([levels, y[kept], x[kept]]), scores.T[kept]
