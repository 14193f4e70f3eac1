"""Stage two: deciding between networks.

At any threshold, AND accepts when the lowest score passes, OR when the highest does and a vote of
three when the middle one does. So each rule is one number, and it ranks the detections as well.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facepin.classic.rowley.detections import Detections
from facepin.classic.rowley.network import to_score
from facepin.geometry import Floats

RULES: dict[str, Callable[..., Floats]] = {"and": np.min, "or": np.max, "vote": np.median}
HIDDEN_LAYERS = {"perceptron": 0, "hidden": 1, "two-hidden": 2}
"""The arbitration networks, by name."""
HIDDEN_UNITS = 5


class Layer(NamedTuple):
    """A fully connected layer of an arbitration network."""

    weights: Floats
    """(outputs, inputs)."""
    biases: Floats


def by_rule(found: Detections, rule: str, distance: int) -> Detections:
    """AND, OR or voting, where detections within `distance` count as being in one place."""
    scores = found.scores
    if distance and len(found):
        centres, members = found.neighbours(distance)
        first_members = np.searchsorted(centres, range(len(found)))
        scores = np.maximum.reduceat(scores[members], first_members)  # each network's best nearby
    return found.rescored(RULES[rule](scores, axis=1))


def by_network(found: Detections, layers: list[Layer]) -> Detections:
    """The output unit sees every hidden layer, or the counts themselves if there is none."""
    counts = detection_counts(found)
    *hidden_layers, output = layers
    values, hidden = counts, []
    for weights, biases in hidden_layers:
        values = np.tanh(values @ weights.T + biases)
        hidden.append(values)
    sums = np.hstack(hidden or [counts]) @ output.weights[0] + output.biases
    detected_nearby = counts.any(axis=1)
    return found.rescored(np.where(detected_nearby, to_score(sums), 0))


def detection_counts(found: Detections) -> Floats:
    """(N, 3 * networks): each network's detections in 3 x 3, a scale below, here and above."""
    centres, members = found.neighbours(1)
    counts = np.zeros((len(found), 3, found.scores.shape[1]), np.float32)
    scales = found.levels[members] - found.levels[centres] + 1
    np.add.at(counts, (centres, scales), found.scores[members] > 0.5)
    return counts.reshape(len(found), 3 * found.scores.shape[1])
