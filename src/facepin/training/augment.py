"""Changes of light, focus and motion, on (N, H, W, 3) floats from 0 to 255."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from facepin.training.tensors import BatchRandom, fused_on_cuda


def vary_light(pixels: Tensor, share: float | Tensor = 0.8) -> Tensor:
    """Vary colour, exposure, focus and noise in about `share` of the crops."""
    random = BatchRandom(len(pixels), pixels.device)
    varied = random.chance(share).float()
    saturation = (1 + varied * random.uniform(-0.6, 0.4)) * random.chance(0.9)
    darkness = random.chance(0.06) * random.uniform(0.2, 1.2)
    gain = (varied * (random.normal(0.2) - darkness))[:, None] + varied[:, None] * random.normal(
        0.06, 3
    )
    settings = torch.stack(
        [
            saturation,
            (varied * random.normal(0.25)).exp(),
            varied * random.chance(0.4) * random.uniform(-20, 45),
            random.chance(0.6) * random.uniform(-1.0, 0.8),
            varied * random.chance(0.4) * random.uniform(0, 8),
        ]
    )
    gain = torch.where(saturation[:, None] > 0, gain, gain[:, :1]).exp()
    return _relit(pixels, settings, gain)


@fused_on_cuda
def _relit(pixels: Tensor, settings: Tensor, gain: Tensor) -> Tensor:
    saturation, gamma, haze, blur, noise = settings[..., None, None, None]
    planes = as_planes(pixels)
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


def smear(pixels: Tensor, share: float, longest: float = 0.09) -> Tensor:
    """Give `share` of the crops motion blur, in place, by up to `longest` of their side."""
    count, side = int(share * len(pixels)), pixels.shape[1]
    if not count:
        return pixels
    random, rows = BatchRandom(count, pixels.device), slice(-count, None)
    angle, length = random.uniform(0, math.pi), random.uniform(longest / 4, longest)
    way = torch.stack([angle.cos(), angle.sin()], dim=1) * length[:, None]
    along = torch.linspace(-1, 1, side, device=pixels.device)
    grid = torch.stack(torch.meshgrid(along, along, indexing="xy"), dim=2)
    planes = as_planes(pixels[rows])
    exposures = [
        functional.grid_sample(planes, grid + time * way[:, None, None], "bilinear", "border", True)
        for time in (-1, -0.6, -0.2, 0.2, 0.6, 1)
    ]
    pixels[rows] = torch.stack(exposures).mean(dim=0).permute(0, 2, 3, 1)
    return pixels


def as_planes(pixels: Tensor) -> Tensor:
    """(N, 3, H, W): a CPU is several times slower on rows of three values."""
    return pixels.permute(0, 3, 1, 2).contiguous()
