"""A last look at the pixels round each point, which a coarse map of cells has lost."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_PATCH, _HIDDEN, _RANK = 8, 40, 48
_FLAT = 10.0  # a patch's variance, in grey levels squared, below which it is mostly noise
_UNITS = (0.003, 0.003, 0.1)  # of a move in face sizes, and of a change in the log error
_USUAL_LOG_ERROR = -4.0


class Refiner(nn.Module):
    """Each point's patch proposes a move, and the moves then steady each other.

    Patches are of the green channel and lie on whole pixels, so one gather cuts them all.
    """

    offsets: Tensor
    strides: Tensor
    units: Tensor

    def __init__(self, side: int, margin: float, points: int = 68) -> None:
        super().__init__()
        self._side, self._zoom, self._points = side, side / margin, points
        along, strides = torch.arange(_PATCH), torch.tensor([3, 3 * side])
        buffers = {
            "offsets": (torch.cartesian_prod(along, along) * strides).sum(dim=1).int() + 1,
            "strides": strides.float()[:, None],
            "units": torch.tensor(_UNITS),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)
        self.shared = nn.Linear(_PATCH**2 + 3, _HIDDEN, bias=False)
        self.own_bias = nn.Parameter(torch.zeros(points, _HIDDEN))
        self.own_weight = nn.Parameter(torch.zeros(points, _HIDDEN, 3))
        self.down = nn.Parameter(torch.randn(3 * points, _RANK) / (3 * points) ** 0.5)
        self.up = nn.Parameter(torch.zeros(_RANK, 3 * points))

    def forward(self, pixels: Tensor, guesses: Tensor) -> Tensor:
        """Better (N, K, 3) guesses: x and y in face coordinates, and the log of the error."""
        count = self._points
        with torch.autocast(pixels.device.type, enabled=False):
            points, log_errors = guesses.detach().split([2, 1], dim=2)
            wanted = points * self._zoom + (self._side - _PATCH) / 2
            corners = wanted.round().clamp(0, self._side - _PATCH)
            places = (corners @ self.strides).int() + self.offsets
            patches = pixels.flatten(1).gather(1, places.flatten(1)).float()
            patches = patches.view(-1, count, _PATCH**2)
            seen = functional.layer_norm(patches, [_PATCH**2], eps=_FLAT)
            context = (wanted - corners).clamp(-2, 2), log_errors - _USUAL_LOG_ERROR
            hidden = (self.shared(torch.cat([seen, *context], dim=2)) + self.own_bias).relu()
            # Not a product for each point, which ONNX Runtime takes several times as long over.
            proposals = (hidden[:, :, None] * self.own_weight.transpose(1, 2)).sum(dim=3)
            mix = torch.eye(3 * count, device=pixels.device) + self.down @ self.up
            moves: Tensor = proposals.flatten(1) @ (mix * self.units.repeat(count))
            return guesses + moves.view(-1, count, 3)
