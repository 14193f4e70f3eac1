"""Guessing a new scheme's points from a model's, with as little as one labelled face."""

import numpy as np

from facepin.geometry import Floats, Similarity, to_complex, to_points

_LEAST_REACH = 0.03  # in face sizes


def transferred(known: Floats, labelled: Floats, found: Floats) -> Floats:
    """(N, K, 2) new points for N faces whose (N, J, 2) model points are `found`.

    Examples give both kinds: (M, J, 2) `known` and (M, K, 2) `labelled`, NaN where missing. Each
    new point keeps its mean offset from the model points nearest to it, and so follows an opening
    mouth or a turning head. It is NaN if no example has it.
    """
    shape = known[0] / np.ptp(known[0], axis=0).max()
    to_face = Similarity.fit(shape, known).inverse()
    anchors, targets = to_complex(to_face.apply(known)), to_complex(to_face.apply(labelled))
    with np.errstate(invalid="ignore"):
        examples = (~np.isnan(targets)).sum(axis=0)
        distances = abs((np.nansum(targets, axis=0) / examples)[:, None] - anchors.mean(axis=0))
        reach = distances.min(axis=1, keepdims=True) + _LEAST_REACH
        weights = np.exp(-((distances / reach) ** 2))
        weights /= weights.sum(axis=1, keepdims=True)
        offsets = np.nansum(targets - anchors @ weights.T, axis=0) / examples
    frames = Similarity.fit(shape, found)
    return frames.apply(to_points(to_complex(frames.inverse().apply(found)) @ weights.T + offsets))
