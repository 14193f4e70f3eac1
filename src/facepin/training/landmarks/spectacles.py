"""Drawing spectacles and their glare on training crops.

Posed photos are lit to avoid glare, but a webcam sees its own screen in both lenses.
"""

import math

import torch
from torch import Tensor

from facepin.training.landmarks.votes import MARGIN
from facepin.training.tensors import BatchRandom

_GLINTS = 3  # in each lens


def with_spectacles(pixels: Tensor, eyes: Tensor) -> Tensor:
    """(N, side, side, 3) crops, with a lens before each of their (N, 2, 2) eyes.

    The eyes are in face coordinates, and the lengths below in distances between them.
    """
    random = BatchRandom(len(pixels), pixels.device)

    def uniform(low: float, high: float) -> Tensor:
        return random.uniform(low, high, 1, 1)

    along = torch.linspace(-MARGIN / 2, MARGIN / 2, pixels.shape[1], device=pixels.device)
    middle = eyes.mean(dim=1)[..., None, None]
    axis = (eyes[:, 1] - eyes[:, 0])[..., None, None]
    axis = axis / axis.square().sum(dim=1, keepdim=True).clamp_min(0.02)
    x, y = along - middle[:, 0], along[:, None] - middle[:, 1]
    across, down = x * axis[:, 0] + y * axis[:, 1], y * axis[:, 0] - x * axis[:, 1]
    # Both lenses are drawn as one, in coordinates from its own centre.
    side = across.sign()
    u, v = across - side * uniform(0.48, 0.56), down - uniform(-0.04, 0.14)
    height, squareness = uniform(0.2, 0.4), uniform(2, 4)
    reach = (u / 0.42).abs().pow(squareness) + (v / height).abs().pow(squareness)
    reach = reach.pow(1 / squareness)
    rim = (1.5 - (reach - 1).abs() / uniform(0.025, 0.09)).clamp(0, 1) * uniform(0.1, 0.9)

    glare = uniform(-0.3, 0.35).relu()
    for _ in range(_GLINTS):
        angle, length, width = uniform(0, math.pi), uniform(0.04, 0.2), uniform(0.025, 0.08)
        x, y = u - uniform(-0.35, 0.35) - side * uniform(-0.1, 0.1), v - uniform(-0.3, 0.2)
        spread = ((x * angle.cos() + y * angle.sin()) / length).square()
        spread += ((y * angle.cos() - x * angle.sin()) / width).square()
        glare = glare + (1 - spread).relu() * uniform(-0.4, 1.1).relu()
    glare = (glare * (reach < 1)).clamp_max(0.95)
    tint = random.normal(12, 1, 1, 3) * random.chance(0.5).view(-1, 1, 1, 1)
    pixels = pixels.lerp((uniform(190, 255)[..., None] + tint).clamp_max(255), glare[..., None])
    return pixels.lerp(255 * uniform(0, 1)[..., None].square(), rim[..., None])
