"""The network that searches a picture: anchor-free, on a feature pyramid of three levels."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from facepin.engine.detection import cells
from facepin.geometry import Pixels
from facepin.training.export import export
from facepin.training.layers import FakeQuantisedConv, PatchStem, TopDown, for_export, stage
from facepin.training.tensors import constant

WIDTHS = 32, 48, 64, 96
"""The channels at strides 4, 8, 16 and 32."""
_DEPTHS = 3, 4, 6  # the convolutions at the last three


class DetectorNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        by4, by8, by16, by32 = WIDTHS
        self.stem = PatchStem(by4)
        self.down8, self.down16, self.down32 = map(stage, WIDTHS, WIDTHS[1:], _DEPTHS)
        self.up16, self.up8 = TopDown(by32, by16), TopDown(by16, by8)
        heads = [FakeQuantisedConv(width, cells.CHANNELS, 1) for width in (by8, by16, by32)]
        for head in heads:
            assert head.bias is not None
            nn.init.normal_(head.weight, std=0.01)
            nn.init.zeros_(head.bias)
            nn.init.constant_(head.bias[:1], -2.5)  # nearly every cell is empty
        self.heads = nn.ModuleList(heads)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(N, H, W, 3) to a grid (N, H / stride, W / stride, 16) for each stride."""
        by8 = self.down8(self.stem(pixels))
        by16 = self.down16(by8)
        by32 = self.down32(by16)
        by16 = self.up16(by32, by16)
        maps = self.up8(by16, by8), by16, by32
        grids = [head(features) for head, features in zip(self.heads, maps, strict=True)]
        if not self.training:
            grids = [grid.clamp(-cells.LIMIT, cells.LIMIT) for grid in grids]
        return [grid.permute(0, 2, 3, 1) for grid in grids]


def cell_places(side: int, device: torch.device) -> Tensor:
    """(cells, 3): the x, y and stride of each cell of a square, as `decode` orders them."""
    places = []
    for stride in cells.STRIDES:
        along = (torch.arange(side // stride, device=device) + 0.5) * stride
        y, x = torch.meshgrid(along, along, indexing="ij")
        places.append(torch.stack([x, y, torch.full_like(x, stride)], dim=2).flatten(0, 1))
    return torch.cat(places)


def decode(grids: list[Tensor], places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Logits (N, cells), boxes (N, cells, 4) and points (N, cells, 5, 2)."""
    values = torch.cat([grid.flatten(1, 2) for grid in grids], dim=1).float()
    values = values * constant(cells.UNITS, values.device)
    centres = places[:, :2] + values[..., 1:3] * places[:, 2:]
    sizes = values[..., 3:5].clamp_max(4).exp() * (cells.TYPICAL_SIZE * places[:, 2:])
    offsets = values[..., 5:15].unflatten(2, (5, 2))
    points = centres.detach()[:, :, None] + offsets * sizes.detach()[:, :, None]
    return values[..., 0], torch.cat([centres - sizes / 2, centres + sizes / 2], dim=2), points


def export_detector(
    net: DetectorNet, path: Path, samples: Sequence[Pixels], search: str | None = None
) -> float:
    """The file has no verifier until `attach_verifier` gives it one.

    `search` is one of the ways that `CellDetector` knows, or None for the plain one.
    """
    metadata = {"kind": "cells"} | ({"search": search} if search else {})
    names = [f"stride_{stride}" for stride in cells.STRIDES]
    return export(
        for_export(net),
        path,
        metadata,
        samples,
        output_names=names,
        free_axes=(0, 1, 2),
        from_pixels=True,
    )
