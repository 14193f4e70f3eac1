"""The networks in PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from facepin.classic.rowley.network import Networks, fields
from facepin.geometry import Pixels

WEIGHT_NAMES = "weights", "biases", "output_weights", "output_biases"
_TYPICAL_VARIANCE, _MIN_VARIANCE = 0.3, 0.02


class FieldNetworks(nn.Module):
    """Several networks, trained side by side but sharing nothing."""

    def __init__(self, side: int, count: int, copies: int) -> None:
        super().__init__()
        self.side, self.field_count = side, len(fields(side))
        areas = torch.tensor([len(field) for field in fields(side)])
        # Where each weight goes in the dense (fields, side * side) matrix of `forward`.
        self.places = torch.from_numpy(
            np.concatenate([field + i * side * side for i, field in enumerate(fields(side))])
        )
        units = count, copies, self.field_count
        spread = areas.repeat_interleave(areas) ** -0.5
        self.weights = nn.Parameter(torch.randn(count, copies, len(spread)) * spread)
        self.biases = nn.Parameter(torch.randn(units) * 0.3)
        self.output_weights = nn.Parameter(torch.randn(units) * 0.05)
        self.output_biases = nn.Parameter(torch.zeros(count))

    def forward(self, windows: Tensor) -> Tensor:
        """(networks or 1, N, side, side) preprocessed windows to (networks, N) sums before tanh."""
        count, copies, _ = self.weights.shape
        # One product with a matrix that is zero outside the fields beats a product for each field.
        dense = self.weights.new_zeros(count, copies, self.field_count * self.side**2)
        dense = dense.scatter(2, self.places.expand(count, copies, -1), self.weights)
        inputs = windows.flatten(2).float().mul(2 / 255).sub_(1)
        sums = inputs @ dense.view(count, -1, self.side**2).transpose(1, 2)
        hidden = torch.tanh(sums + self.biases.view(count, 1, -1))
        weighted = hidden * self.output_weights.view(count, 1, -1)
        return weighted.sum(2) + self.output_biases[:, None]

    def compiled(self) -> Networks:
        """A copy that runs on the compiled kernels."""
        arrays = (getattr(self, name).detach().numpy().copy() for name in WEIGHT_NAMES)
        return Networks(self.side, *arrays)


class _Whitening(nn.Module):
    """Multiplies each field's weights by the ZCA whitening matrix of its pixels."""

    def __init__(self, windows: Pixels) -> None:
        super().__init__()
        inputs = windows.reshape(len(windows), -1) * (2 / 255) - 1
        moments = inputs.T @ inputs / len(inputs)
        self.kinds = []  # (fields, area, area) for each size of field
        for _, alike in groupby(fields(windows.shape[1]), len):
            variances, axes = np.linalg.eigh([moments[np.ix_(field, field)] for field in alike])
            gains = (_TYPICAL_VARIANCE / (variances + _MIN_VARIANCE)) ** 0.5
            self.kinds.append(torch.from_numpy(axes * gains[:, None] @ axes.mT).float())

    def forward(self, weights: Tensor) -> Tensor:
        parts = weights.split([kind[..., 0].numel() for kind in self.kinds], dim=2)
        mixed = (
            torch.einsum("ncfi,fij->ncfj", part.unflatten(2, kind.shape[:2]), kind).flatten(2)
            for part, kind in zip(parts, self.kinds, strict=True)
        )
        return torch.cat(list(mixed), dim=2)


@contextmanager
def whitened(net: FieldNetworks, windows: Pixels) -> Iterator[None]:
    """Meanwhile, learn as if each field's pixels were uncorrelated, which takes fewer steps."""
    parametrize.register_parametrization(net, "weights", _Whitening(windows))
    yield
    parametrize.remove_parametrizations(net, "weights")
