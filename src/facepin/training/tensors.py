"""Helpers for making batches on the device. None waits for it, so CUDA graphs can hold them."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import torch
from torch import Tensor


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cudnn.benchmark = True
    return torch.device("cuda")


@cache
def constant(values: tuple[Any, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, device=device)


def fused_on_cuda(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Per-pixel arithmetic is bound by memory, so on a GPU it is compiled into one pass."""
    compiled = cache(lambda: torch.compile(function, dynamic=False))

    @wraps(function)
    def run(first: Tensor, *rest: Any) -> Tensor:
        return (compiled() if first.is_cuda else function)(first, *rest)

    return run


class BatchRandom:
    """Draws `count` random values at a time."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count, self.device = count, device

    def uniform(self, low: float | Tensor, high: float | Tensor, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(self.count, *shape, device=self.device)

    def normal(self, spread: float, *shape: int) -> Tensor:
        return spread * torch.randn(self.count, *shape, device=self.device)

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.uniform(0, 1) < probability

    def rows(self, cumulative_weights: Tensor) -> Tensor:
        drawn = self.uniform(0, 1) * cumulative_weights[-1]
        return torch.searchsorted(cumulative_weights, drawn).clamp_max(len(cumulative_weights) - 1)


def similarity(scale: Tensor, angle: Tensor, flipped: Tensor) -> Tensor:
    """(N, 2, 2) matrices that mirror x where `flipped`, then turn and scale."""
    cos, sin, sign = scale * angle.cos(), scale * angle.sin(), 1 - 2 * flipped.float()
    return torch.stack([cos * sign, -sin, sin * sign, cos], dim=1).view(-1, 2, 2)


def transform(matrices: Tensor, points: Tensor) -> Tensor:
    """(N, 2, 2) on (N, K, 2). Not a matrix product, which mixed precision would round."""
    return (matrices[:, None] * points[:, :, None]).sum(dim=-1)


def inverse(similarities: Tensor) -> Tensor:
    return similarities.mT / similarities[:, :1].square().sum(dim=2, keepdim=True)
