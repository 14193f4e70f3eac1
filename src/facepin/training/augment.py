"""Changes of light, focus and cover, on (N, H, W, 3) floats from 0 to 255."""

import torch
from torch import Tensor
from torch.nn import functional

from facepin.training.tensors import BatchRandom, constant, fused_on_cuda


def vary_light(pixels: Tensor, share: float = 0.8) -> Tensor:
    """Vary colour, exposure, focus and noise in about `share` of the crops."""
    dice = BatchRandom(len(pixels), pixels.device)
    varied = dice.chance(share).float()
    saturation = (1 + varied * dice.uniform(-0.6, 0.4)) * dice.chance(0.9)
    darkness = dice.chance(0.06) * dice.uniform(0.2, 1.2)
    gain = (varied * (dice.normal(0.2) - darkness))[:, None] + varied[:, None] * dice.normal(
        0.06, 3
    )
    settings = torch.stack(
        [
            saturation,
            (varied * dice.normal(0.25)).exp(),
            varied * dice.chance(0.4) * dice.uniform(-20, 45),
            dice.chance(0.6) * dice.uniform(-1.0, 0.8),
            varied * dice.chance(0.4) * dice.uniform(0, 8),
        ]
    )
    gain = torch.where(saturation[:, None] > 0, gain, gain[:, :1]).exp()
    return _relit(pixels, settings, gain)


@fused_on_cuda
def _relit(pixels: Tensor, settings: Tensor, gain: Tensor) -> Tensor:
    saturation, gamma, haze, blur, noise = settings[..., None, None, None]
    planes = _planes(pixels)
    x = functional.pad(planes, [1] * 4, mode="replicate")
    x = (x[:, :, :-2] + x[:, :, 1:-1]).add_(x[:, :, 2:])
    smooth = (x[..., :-2] + x[..., 1:-1]).add_(x[..., 2:]).div_(9)
    x = smooth.lerp_(planes, 1 - blur)
    grey = 0.3 * x[:, :1] + 0.59 * x[:, 1:2] + 0.11 * x[:, 2:]
    x = x.lerp_(grey, 1 - saturation).div_(255).clamp_min_(1e-4).log_().mul_(gamma).exp_()
    grain = (torch.rand_like(grey) - 0.5) * (3.5 * noise)
    x = x.mul_(gain[..., None, None] * (255 - haze)).add_(haze + grain).clamp_(0, 255)
    is_picture = planes.sum(dim=1, keepdim=True).sign()  # padding is black at inference too
    return x.mul_(is_picture).permute(0, 2, 3, 1)


def cover(pixels: Tensor, share: float) -> Tensor:
    """Hide part of about `share` of the crops behind a patch, and cut a few off at an edge."""
    dice = BatchRandom(len(pixels), pixels.device)
    settings = torch.stack(
        [
            dice.uniform(-0.35, 0.35),
            dice.uniform(-0.35, 0.4),
            dice.uniform(0.05, 0.3) * dice.chance(share) + 1e-4,
            dice.uniform(0.05, 0.2),
            dice.uniform(0, 6.283) * dice.chance(0.7),
            dice.chance(0.5).float(),
            dice.chance(0.7) * dice.uniform(0.3, 1),
        ]
    )
    directions = constant(((1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)), pixels.device)
    outward = directions[dice.uniform(0, 3.999).long()] / dice.uniform(0.08, 0.45, 1)
    edge = outward * dice.chance(share / 6)[:, None]
    return _covered(pixels, settings, dice.uniform(0, 255, 1) + dice.normal(30, 3), edge)


@fused_on_cuda
def _covered(pixels: Tensor, settings: Tensor, colour: Tensor, edge: Tensor) -> Tensor:
    left, top, across, down, angle, square, texture = settings[..., None, None, None]
    along = torch.linspace(-0.5, 0.5, pixels.shape[1], device=pixels.device)
    x, y, planes = along, along[:, None], _planes(pixels)
    u = ((x - left) * angle.cos() + (y - top) * angle.sin()) / across
    v = ((y - top) * angle.cos() - (x - left) * angle.sin()) / down
    hidden = torch.where(square > 0, torch.maximum(u.abs(), v.abs()), u * u + v * v) < 1
    # Another crop on its side has the look of skin and hair, but no upright feature to follow.
    patch = planes.mT.roll(1, 0).contiguous().lerp_(colour[..., None, None], 1 - texture)
    inside = x * edge[:, 0, None, None, None] + y * edge[:, 1, None, None, None] < 1
    covered = patch.clamp_(1, 255).lerp_(planes, (~hidden).float()).mul_(inside.float())
    return covered.permute(0, 2, 3, 1)


def _planes(pixels: Tensor) -> Tensor:
    """(N, 3, H, W): a CPU is several times slower on rows of three values."""
    return pixels.permute(0, 3, 1, 2).contiguous()
