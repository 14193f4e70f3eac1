"""Training pictures, held decoded on the device, and the crops cut from them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
import numpy as np
import torch
from torch import Tensor

from facepin.cores import usable_cores
from facepin.geometry import Pixels
from facepin.media.picture import halved
from facepin.training.tensors import fused_on_cuda, transform

_LEVELS = 5
Source = TypeVar("Source")


class Bank:
    """Every picture at five sizes, each half the last, in one flat array."""

    def __init__(
        self, sources: Sequence[Source], decode: Callable[[Source], Pixels], device: torch.device
    ) -> None:
        def pyramid(source: Source) -> list[Pixels]:
            levels = [decode(source)]
            while len(levels) < _LEVELS:
                levels.append(halved(levels[-1]) if min(levels[-1].shape[:2]) > 1 else levels[-1])
            return levels

        flat, shapes = bytearray(), []  # it grows in place, where joining parts would need double
        with ThreadPoolExecutor(usable_cores()) as pool:
            for levels in pool.map(pyramid, sources):
                shapes.append([level.shape[1::-1] for level in levels])
                for level in levels:
                    flat += np.ascontiguousarray(level).data
        self.device = device
        self.shapes = torch.tensor(shapes, device=device)
        """(N, levels, 2): width and height."""
        areas = self.shapes.prod(dim=2)
        self._starts = areas.flatten().cumsum(0).view_as(areas) - areas
        self._pixels = torch.frombuffer(flat, dtype=torch.uint8).view(-1, 3).to(device)

    def cut(
        self, images: Tensor, centres: Tensor, steps: Tensor, side: int, softness: Tensor
    ) -> Tensor:
        """(N, side, side, 3) floats, black outside the pictures.

        `steps` (N, 2, 2) take a move in a crop to one in its picture. Each 1 of `softness` halves
        the detail; 0.25 cuts as `Picture.crops` does.
        """
        level = (steps[:, 0].norm(dim=1).log2() + softness).floor().clamp(0, _LEVELS - 1)
        block = level.exp2()[:, None]
        steps = steps / block[:, None]
        middle = torch.full_like(centres, (side - 1) / 2)[:, None]
        corners = (centres + 0.5) / block - 0.5 - transform(steps, middle)[:, 0]
        matrices = torch.cat([steps, corners[..., None]], dim=2)
        places = self._starts[images, level.long()], self.shapes[images, level.long()]
        warp = warp_by_gathering if self.device.type == "cuda" else warp_by_opencv
        return warp(self._pixels, *places, matrices, side)


def warp_by_opencv(
    pixels: Tensor, starts: Tensor, shapes: Tensor, matrices: Tensor, side: int
) -> Tensor:
    crops = np.empty((len(starts), side, side, 3), np.uint8)
    for crop, start, (width, height), matrix in zip(
        crops, starts.tolist(), shapes.tolist(), matrices.numpy(), strict=True
    ):
        image = pixels[start : start + width * height].numpy().reshape(height, width, 3)
        cv2.warpAffine(image, matrix, (side, side), crop, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return torch.from_numpy(crops).float()


@fused_on_cuda
def warp_by_gathering(
    pixels: Tensor, starts: Tensor, shapes: Tensor, matrices: Tensor, side: int
) -> Tensor:
    along = torch.arange(side, device=pixels.device)
    per_column, per_row, corner = matrices[..., None, None].unbind(dim=2)
    x, y = (per_column * along + per_row * along[:, None] + corner).unbind(dim=1)
    width, height = shapes[..., None, None].unbind(dim=1)
    crops = torch.zeros((), device=pixels.device)
    for row in (y.floor(), y.floor() + 1):
        for column in (x.floor(), x.floor() + 1):
            inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            weight = (1 - (y - row).abs()) * (1 - (x - column).abs()) * inside
            index = starts[:, None, None] + (row.long() * width + column.long()) * inside
            crops = crops + pixels[index] * weight[..., None]
    return crops
