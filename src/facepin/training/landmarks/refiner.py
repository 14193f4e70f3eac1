"""A last look at the pixels round each point, which a coarse map of cells has lost."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_PATCH, _HIDDEN, _RANK = 8, 40, 48
_FLAT = 10.0  # a patch's variance, in grey levels squared, below which it is mostly noise
MOVE_UNIT = 0.003
"""Of a refined point's move, in face sizes."""
_LOG_ERROR_UNIT = 0.1
_USUAL_LOG_ERROR = -4.0


class PatchCutter(nn.Module):
    """Cuts a patch of the green channel round each of K points, with its contrast normalised.

    Patches lie on whole pixels, so one gather cuts them all.
    """

    offsets: Tensor
    strides: Tensor
    middle: Tensor
    last_corner: Tensor

    def __init__(
        self, side: int, margin: float, width: int, height: int, mirrored: tuple[bool, ...] = ()
    ) -> None:
        """`mirrored` says for each point whether its patch is flipped; by default none is."""
        super().__init__()
        self.zoom, self.area = side / margin, width * height
        green = 1 + 3 * (side * torch.arange(height)[:, None] + torch.arange(width))
        offsets = [green.flip(1) if flip else green for flip in mirrored or (False,)]
        room = torch.tensor([side - width, side - height]).float()
        buffers = {
            "offsets": torch.stack(offsets).flatten(1).int(),
            "strides": torch.tensor([[3.0], [3.0 * side]]),
            "middle": room / 2,
            "last_corner": room,
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, pixels: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K, area) patches, and how many pixels each point is from its patch's centre."""
        wanted = points * self.zoom + self.middle
        corners = torch.minimum(wanted.round().relu(), self.last_corner)
        places = (corners @ self.strides).int() + self.offsets
        patches = pixels.flatten(1).gather(1, places.flatten(1)).float()
        patches = patches.view(-1, int(points.shape[1]), self.area)
        return functional.layer_norm(patches, [self.area], eps=_FLAT), wanted - corners


class Refiner(nn.Module):
    """Each point's patch proposes a move, and the moves then steady each other."""

    units: Tensor

    def __init__(self, side: int, margin: float, points: int = 68) -> None:
        super().__init__()
        self._points = points
        self.cutter = PatchCutter(side, margin, _PATCH, _PATCH)
        units = torch.tensor([MOVE_UNIT, MOVE_UNIT, _LOG_ERROR_UNIT]).repeat(points)
        self.register_buffer("units", units, persistent=False)
        self.shared = nn.Linear(_PATCH**2 + 3, _HIDDEN, bias=False)
        self.own_bias = nn.Parameter(torch.zeros(points, _HIDDEN))
        self.own_weight = nn.Parameter(torch.zeros(points, _HIDDEN, 3))
        self.down = nn.Parameter(torch.randn(3 * points, _RANK) / (3 * points) ** 0.5)
        self.up = nn.Parameter(torch.zeros(_RANK, 3 * points))

    def forward(self, pixels: Tensor, guesses: Tensor) -> Tensor:
        """Better (N, K, 3) guesses: x and y in face coordinates, and the log of the error."""
        points, log_errors = guesses.detach().split([2, 1], dim=2)
        patches, off_centre = self.cutter(pixels, points)
        context = off_centre.clamp(-2, 2), log_errors - _USUAL_LOG_ERROR
        hidden = (self.shared(torch.cat([patches, *context], dim=2)) + self.own_bias).relu()
        # Not a product for each point, which ONNX Runtime takes several times as long over.
        proposals = (hidden[:, :, None] * self.own_weight.transpose(1, 2)).sum(dim=3)
        mix = torch.eye(3 * self._points, device=pixels.device) + self.down @ self.up
        moves: Tensor = proposals.flatten(1) @ (mix * self.units)
        return guesses + moves.view(-1, self._points, 3)
