"""Boxes as tensors."""

import torch
from torch import Tensor


def box_sizes(boxes: Tensor) -> Tensor:
    """The square root of the area of (..., 4) boxes."""
    return (boxes[..., 2:] - boxes[..., :2]).clamp_min(0).prod(dim=-1).sqrt()


def paired_iou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The intersection over union of boxes in pairs, and its generalised form."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        width, height = (high - low).clamp_min(0).unbind(dim=-1)
        return width * height

    (a0, a1), (b0, b1) = a.split(2, dim=-1), b.split(2, dim=-1)
    shared = area(torch.maximum(a0, b0), torch.minimum(a1, b1))
    union = area(a0, a1) + area(b0, b1) - shared + 1e-6
    hull = area(torch.minimum(a0, b0), torch.maximum(a1, b1)) + 1e-6
    return shared / union, shared / union + union / hull - 1
