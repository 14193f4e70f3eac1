"""From a trunk's map of cells to points: each cell votes, and a softmax weighs the votes."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

MARGIN = 1.3
"""A crop's side, in face sizes."""
POSITION_UNIT = MARGIN / 28
LOG_ERROR_UNIT = 0.3
_TYPICAL_ERROR = 0.03  # in face sizes


def as_cells(features: Tensor, cells: int, width: int) -> Tensor:
    """(N, width, cells, cells) to (N, cells * cells, width) floats."""
    return features.permute(0, 2, 3, 1).reshape(-1, cells * cells, width).float()


class VoteHead(nn.Module):
    """Gives each point's x, y and the log of its expected error, then a value for each extra unit.

    x and y are in face coordinates, and are measured from the voting cells.
    """

    places: Tensor
    anchored: Tensor
    """(K, 1): 1 for a point that is measured from the voting cells, 0 for a bare offset."""
    units: Tensor
    start: Tensor

    def __init__(
        self, width: int, cells: int, points: int, extra_units: Sequence[float] = ()
    ) -> None:
        super().__init__()
        units = torch.tensor([POSITION_UNIT, POSITION_UNIT, LOG_ERROR_UNIT, *extra_units])
        self.attention = nn.Parameter(0.01 * torch.randn(points, width))
        self.weight = nn.Parameter(0.01 * torch.randn(points, len(units), width))
        self.bias = nn.Parameter(torch.zeros(points, len(units)))
        along = ((torch.arange(cells) + 0.5) / cells - 0.5) * MARGIN
        places, start = torch.zeros(cells * cells, len(units)), torch.zeros(len(units))
        places[:, :2] = torch.cartesian_prod(along, along).flip(1)
        start[2] = math.log(_TYPICAL_ERROR)
        anchored = torch.ones(points, 1)
        buffers = {"places": places, "anchored": anchored, "units": units, "start": start}
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, cells: Tensor) -> Tensor:
        """(N, cells, width) to (N, K, channels)."""
        shares = (cells @ self.attention.T).transpose(1, 2).softmax(dim=2)
        # Votes are linear in the features, so those are averaged first, at half the cost.
        pooled = shares @ cells
        offsets = (pooled[:, :, None] * (self.weight * self.units[:, None])).sum(dim=3)
        offsets = offsets + (self.bias * self.units + self.start)
        return offsets + (shares @ self.places) * self.anchored
