"""Covering parts of training crops, and knowing which points that hides."""

import math

import torch
from torch import Tensor

from facepin.training.augment import as_planes
from facepin.training.bank import Bank
from facepin.training.landmarks.examples import Examples, look
from facepin.training.landmarks.votes import MARGIN
from facepin.training.tensors import BatchRandom, constant, fused_on_cuda

_ON_A_POINT = 0.5  # the share of patches that are aimed at a point of the face
_CUT_OFF = 1 / 6  # of the share covered
_OUTWARD = (1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)
_HEAD_RADII = 0.52, 0.72


class Occluders:
    """For each crop perhaps a patch, an edge of the picture, and another head in front.

    Lengths are in face sizes.
    """

    def __init__(self, points: Tensor, covered: Tensor, crowded: float) -> None:
        """`covered` and `crowded` are the shares of crops with a patch and with another head."""
        random = self._random = BatchRandom(len(points), points.device)
        chosen = random.uniform(0, points.shape[1] - 0.01).long()
        on_a_point = points[torch.arange(len(points), device=points.device), chosen].nan_to_num()
        aimed = random.chance(_ON_A_POINT)
        centres = torch.where(
            aimed[:, None], on_a_point + random.normal(0.04, 2), random.uniform(-0.48, 0.48, 2)
        )
        across = random.uniform(0.07, 0.39) * random.chance(covered) + 1e-4
        angle = random.uniform(0, 2 * math.pi) * random.chance(0.7)
        shape = across, random.uniform(0.07, 0.26), angle, random.chance(0.5).float()
        self._patches = torch.stack([*centres.T, *shape])
        outward = constant(_OUTWARD, random.device)[random.uniform(0, 3.999).long()]
        cut_off = random.chance(covered * _CUT_OFF)[:, None]
        self._edges = (outward / random.uniform(0.1, 0.58, 1) * cut_off).T
        # Heads go in front of the first crops only, which costs a few more cuts and no search.
        self._crowded = int(crowded * len(points))
        bearing, distance = random.uniform(-0.5, math.pi + 0.5), random.uniform(0.5, 0.95)
        offsets = torch.stack([bearing.cos(), 1.3 * bearing.sin()], dim=1) * distance[:, None]
        self._heads = offsets[: self._crowded]

    def draw_over(self, pixels: Tensor, bank: Bank, examples: Examples) -> Tensor:
        """The crops of `examples`, covered. The last of them lend their heads."""
        random, side = self._random, pixels.shape[1]
        if self._crowded:
            jitter = torch.cat([-self._heads, torch.zeros_like(self._heads)], dim=1)
            others = look(bank, examples[-self._crowded :], side, jitter).pixels
            along = torch.linspace(-MARGIN / 2, MARGIN / 2, side, device=pixels.device)
            grid = torch.stack(torch.meshgrid(along, along, indexing="xy"), dim=2).view(1, -1, 2)
            in_front = self._behind_heads(grid).view(-1, side, side, 1)
            pixels[: self._crowded] = torch.where(in_front, others, pixels[: self._crowded])
        colour = random.uniform(0, 255, 1) * (0.2 + 0.8 * random.chance(0.7)[:, None])
        colour = colour + random.normal(25, 3)
        texture = random.chance(0.7) * random.uniform(0.2, 1)
        return _covered(pixels, self._patches, self._edges, colour, texture)

    def hide(self, points: Tensor) -> Tensor:
        """(N, K): whether each of (N, K, 2) points is covered."""
        x, y = points.unbind(dim=2)
        hidden = _under_patch(x, y, self._patches[..., None])
        hidden |= _past_edge(x, y, self._edges[..., None])
        hidden[: self._crowded] |= self._behind_heads(points[: self._crowded])
        return hidden

    def _behind_heads(self, points: Tensor) -> Tensor:
        offsets = (points - self._heads[:, None]) / constant(_HEAD_RADII, points.device)
        return offsets.square().sum(dim=2) < 1


def _under_patch(x: Tensor, y: Tensor, patches: Tensor) -> Tensor:
    centre_x, centre_y, across, down, angle, square = patches
    u = ((x - centre_x) * angle.cos() + (y - centre_y) * angle.sin()) / across
    v = ((y - centre_y) * angle.cos() - (x - centre_x) * angle.sin()) / down
    return torch.where(square > 0, torch.maximum(u.abs(), v.abs()), u * u + v * v) < 1


def _past_edge(x: Tensor, y: Tensor, edges: Tensor) -> Tensor:
    return x * edges[0] + y * edges[1] > 1


@fused_on_cuda
def _covered(
    pixels: Tensor, patches: Tensor, edges: Tensor, colour: Tensor, texture: Tensor
) -> Tensor:
    along = torch.linspace(-MARGIN / 2, MARGIN / 2, pixels.shape[1], device=pixels.device)
    x, y, planes = along, along[:, None], as_planes(pixels)
    clear = ~_under_patch(x, y, patches[..., None, None, None])
    inside = ~_past_edge(x, y, edges[..., None, None, None])
    # Another crop on its side has the look of skin and hair, but no upright feature to follow.
    patch = planes.mT.roll(1, 0).contiguous()
    patch = patch.lerp_(colour[..., None, None], 1 - texture[:, None, None, None]).clamp_(1, 255)
    return patch.lerp_(planes, clear.float()).mul_(inside.float()).permute(0, 2, 3, 1)
