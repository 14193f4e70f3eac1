"""Guessing a new scheme's points from a model's, with as little as one labelled face."""

import numpy as np

from facepin.geometry import Floats, Similarity, to_complex, to_points

_LEAST_REACH = 0.03  # in face sizes
_FULL_WEIGHT_SIZE = 100  # pixels; on a smaller face, each slip of a pixel is a larger error


def transfer_points(known: Floats, labelled: Floats, found: Floats) -> Floats:
    """Place a new scheme's points on faces that have only a model's.

    Each new point keeps its mean offset from the model points nearest to it, and so follows an
    opening mouth or a turning head.

    Args:
        known: (M, J, 2), the model's points on the example faces.
        labelled: (M, K, 2), the new points on them, NaN where missing.
        found: (N, J, 2), the model's points on the faces to be labelled.

    Returns:
        (N, K, 2), NaN for a point that no example has.
    """
    template = known[0] / np.ptp(known[0], axis=0).max()
    example_frames = Similarity.fit(template, known)
    anchors = to_complex(example_frames.inverse().apply(known))
    targets = to_complex(example_frames.inverse().apply(labelled))
    example_weights = np.minimum(example_frames.sizes / _FULL_WEIGHT_SIZE, 1)[:, None] ** 2

    def mean_over_examples(values: np.ndarray) -> np.ndarray:
        total = (example_weights * ~np.isnan(values)).sum(axis=0)
        return np.asarray(np.nansum(example_weights * values, axis=0) / total)

    with np.errstate(invalid="ignore"):
        distances = abs(mean_over_examples(targets)[:, None] - mean_over_examples(anchors))
        reach = distances.min(axis=1, keepdims=True) + _LEAST_REACH
        blend = np.exp(-((distances / reach) ** 2))  # (K, J)
        blend /= blend.sum(axis=1, keepdims=True)
        offsets = mean_over_examples(targets - anchors @ blend.T)
    frames = Similarity.fit(template, found)
    return frames.apply(to_points(to_complex(frames.inverse().apply(found)) @ blend.T + offsets))
