"""The networks: one hidden layer whose units each see a field of the window, with own weights."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from facepin.classic.rowley import kernels
from facepin.classic.rowley.kernels import CANDIDATE_SIDE, RUN, SIDE, UNITS_AT_ONCE
from facepin.classic.rowley.preprocessing import Indices, oval, stacked
from facepin.geometry import Floats, Pixels

# For each kind of field: its height and width, and the rows and columns at which one starts.
_FIELDS = {
    SIDE: [
        (10, 10, (0, 10), (0, 10)),
        (5, 5, (0, 5, 10, 15), (0, 5, 10, 15)),
        (5, 20, (0, 3, 6, 9, 12, 15), (0,)),
    ],
    CANDIDATE_SIDE: [
        (20, 20, (0, 10), (0, 10)),
        (10, 10, (2, 7, 13, 18), (2, 7, 13, 18)),
        (5, 30, (3, 7, 11, 15, 19, 23), (0,)),
    ],
}


@cache
def fields(side: int) -> list[Indices]:
    """The flat indices of each receptive field's pixels."""
    pixels = np.arange(side * side).reshape(side, side)
    return [
        pixels[top : top + height, left : left + width].ravel()
        for height, width, tops, lefts in _FIELDS[side]
        for top in tops
        for left in lefts
    ]


class Networks:
    """Several networks that look at the same windows.

    Args:
        weights: (networks, copies, pixels of all fields in turn).
        biases, output_weights: (networks, copies, fields).
        output_biases: (networks,).
    """

    def __init__(
        self,
        side: int,
        weights: Floats,
        biases: Floats,
        output_weights: Floats,
        output_biases: Floats,
    ) -> None:
        self.side, self._output_biases = side, output_biases
        self._arrays = weights, biases, output_weights, output_biases
        # The layout that `kernels.respond` reads: each run's weights for a group of units together.
        run_starts = np.concatenate(fields(side))[::RUN].copy()
        field_runs = np.cumsum([0, *(len(field) // RUN for field in fields(side))])
        count = len(weights)
        by_run = _grouped(weights).reshape(count, -1, UNITS_AT_ONCE, len(run_starts), RUN)
        by_run = by_run.swapaxes(2, 3).reshape(count, -1, len(run_starts), UNITS_AT_ONCE * RUN)
        self._layers = run_starts, field_runs, by_run, _grouped(biases), _grouped(output_weights)

    def __len__(self) -> int:
        return len(self._output_biases)

    def pick(self, indices: Sequence[int]) -> "Networks":
        """Only these of the networks."""
        return Networks(self.side, *(array[list(indices)] for array in self._arrays))

    @cached_property
    def first(self) -> "Networks":
        """The first network alone."""
        return self.pick([0])

    def sums(self, image: Pixels, corners: Indices) -> Floats:
        """(networks, N): the output units before their tanh, for windows at these flat indices."""
        sums = self._output_biases[:, None].repeat(len(corners), axis=1)
        kernels.respond(image, corners, oval(self.side), self._layers, sums)
        return sums

    def outputs(self, windows: Pixels) -> Floats:
        """(networks, N), from -1 to 1, for (N, side, side) grey windows not yet preprocessed."""
        return np.tanh(self.sums(*stacked(windows)))


def to_score(sums: Floats) -> Floats:
    """The output, which runs from -1 to 1, as a score from 0 to 1."""
    scores: Floats = (np.tanh(sums) + 1) / 2
    return scores


def _grouped(values: Floats) -> Floats:
    """(networks, copies, n) as (networks, groups, 3, n), filled up with idle units."""
    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % UNITS_AT_ONCE), (0, 0)])
    return padded.reshape(len(values), -1, UNITS_AT_ONCE, values.shape[2])
