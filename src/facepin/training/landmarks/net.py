"""The landmarkers' networks: a trunk gives a map of cells, they vote, and a refiner finishes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from facepin.geometry import Floats, Pixels, Similarity, to_complex
from facepin.schemes import Scheme
from facepin.training.export import export
from facepin.training.landmarks.refiner import Refiner
from facepin.training.layers import PatchStem, PixelConv, RoundedConv, TopDown, baked, stage
from facepin.training.resnet import ResNet18
from facepin.training.tensors import constant

MARGIN = 1.3  # a crop's side, in face sizes
_TYPICAL_ERROR = 0.03  # in face sizes, as is the next
_HALF_CONFIDENCE_ERROR = 0.05
_START = (0.0, 0.0, math.log(_TYPICAL_ERROR))

# A frame is a weighted sum of the 68 points, as complex numbers, so one product gives it. Its
# axis averages the width from ear to ear and the height from brows to chin, turned.
_FRAME = np.zeros((68, 2), np.complex64)
_FRAME[[2, 14, 19, 24, 8], 0] = 0.19, 0.19, 0.15, 0.15, 0.32
_FRAME[[0, 16, 19, 24, 8], 1] = -0.4, 0.4, 0.3j, 0.3j, -0.6j


def frames_of(points: Floats) -> Similarity:
    """The frames of (N, 68, 2) points."""
    return Similarity(*(to_complex(points) @ _FRAME).T)


def as_real_matrix(weights: np.ndarray) -> Tensor:
    """(2A, 2B): what complex (A, B) `weights` do to points laid out as x, y, x, y."""
    products = np.ascontiguousarray(np.stack([weights, 1j * weights], axis=1), np.complex64)
    return torch.from_numpy(products.view(np.float32).reshape(2 * len(weights), -1))


class Answer(NamedTuple):
    points: Tensor
    """(N, K, 2), in face coordinates."""
    log_errors: Tensor
    """(N, K): the log of the distance by which each is expected to miss."""
    face_logits: Tensor
    """(N,): is there an upright face?"""


class VoteHead(nn.Module):
    """Each cell says where a point is, how far off that may be, and how much its vote counts."""

    places: Tensor
    anchored: Tensor
    """(K, 1): 1 for a point that is measured from the voting cells, 0 for a bare offset."""
    units: Tensor

    def __init__(self, width: int, cells: int, points: int) -> None:
        super().__init__()
        # Rows: each point's say, then x, then y, then log error; last, the face's logit.
        self.weight = nn.Parameter(0.01 * torch.randn(4 * points + 1, width))
        self.bias = nn.Parameter(torch.zeros(4 * points + 1, 1))
        along = ((torch.arange(cells) + 0.5) / cells - 0.5) * MARGIN
        y, x = torch.meshgrid(along, along, indexing="ij")
        buffers = {
            "places": torch.stack([x, y, 0 * x], dim=2).flatten(0, 1),
            "anchored": torch.ones(points, 1),
            "units": torch.tensor([MARGIN / 28, MARGIN / 28, 0.3]),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)
        self._shape, self._points = (-1, cells * cells, width), points

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K, 3) guesses of x, y and log error, and (N,) face logits."""
        count = self._points
        with torch.autocast(features.device.type, enabled=False):
            cells = features.permute(0, 2, 3, 1).reshape(self._shape).float()
            say = (cells @ self.weight[:count].T).transpose(1, 2).softmax(dim=2)
            # Votes are linear in the features, so those are averaged first, at half the cost.
            weight = self.weight[count:-1].view(3, count, -1).transpose(0, 1) * self.units[:, None]
            bias = self.bias[count:-1].view(3, count).T * self.units + constant(_START, say.device)
            agreed = ((say @ cells)[:, :, None] * weight).sum(dim=3) + bias
            face = cells.mean(dim=1) @ self.weight[-1] + self.bias[-1]
            return agreed + (say @ self.places) * self.anchored, face


class LandmarkNet(nn.Module):
    """(N, side, side, 3) pixels to an `Answer` for the 68 points."""

    def __init__(
        self, trunk: nn.Module, side: int, width: int, cells: int, points: int = 68
    ) -> None:
        super().__init__()
        self.trunk, self.side, self.width, self.cells = trunk, side, width, cells
        self.head = VoteHead(width, cells, points)
        self.refiner = Refiner(side, MARGIN)

    def forward(self, pixels: Tensor) -> Answer:
        guesses, face_logits = self.head(self.trunk(pixels))
        guesses = self.refiner(pixels, guesses)
        return Answer(guesses[..., :2], guesses[..., 2], face_logits)

    def with_guide(self, pixels: Tensor) -> tuple[Answer, Tensor]:
        """The answer, and the 68 points that give the next frame."""
        answer = self(pixels)
        return answer, answer.points


class _Context(nn.Module):
    """Looks at the whole face on a coarser map, and hands that back to the finer one."""

    def __init__(self, fine: int, coarse: int, down: int, up: int) -> None:
        super().__init__()
        self.down, self.up = stage(fine, coarse, down), TopDown(coarse, fine, up)

    def forward(self, features: Tensor) -> Tensor:
        informed: Tensor = self.up(self.down(features), features)
        return informed


class _ChannelsFirst(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2)


def fast_net() -> LandmarkNet:
    layers = PatchStem(32), stage(32, 64, 2), stage(64, 96, 3), _Context(96, 128, down=3, up=2)
    return LandmarkNet(nn.Sequential(*layers), side=128, width=96, cells=8)


def accurate_net(imagenet: dict[str, Tensor] | None = None) -> LandmarkNet:
    resnet = ResNet18(stages=3, conv=RoundedConv)
    resnet.conv1 = PixelConv(3, 64, 7, 2, 3, bias=False)
    if imagenet:
        resnet.load_state_dict({name: imagenet[name] for name in resnet.state_dict()})
    trunk = nn.Sequential(_ChannelsFirst(), resnet, _Context(256, 256, down=2, up=1))
    return LandmarkNet(trunk, side=160, width=256, cells=10)


class _Shipped(nn.Module):
    """The outputs that `VoteLandmarker` reads."""

    def __init__(self, net: LandmarkNet, error_factor: float) -> None:
        super().__init__()
        self.net = net
        self._log_half = float(np.log(_HALF_CONFIDENCE_ERROR / error_factor))
        self._frame = as_real_matrix(_FRAME)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        answer, guide = self.net.with_guide(pixels)
        confidence = (2 * (self._log_half - answer.log_errors)).sigmoid()
        frames = (guide.reshape(-1, 136) @ self._frame).reshape(-1, 2, 2)
        return answer.points, confidence, frames, answer.face_logits.sigmoid()


def export_landmarker(
    net: LandmarkNet,
    scheme: Scheme,
    path: Path,
    samples: Sequence[Pixels],
    error_factor: float,
    *,
    both_ways: bool = False,
) -> float:
    """`error_factor` is the real error over the expected one, measured on held-out faces.

    `both_ways` has the model also look at each crop's mirror image.
    """
    metadata = {"kind": "votes", "scheme": scheme.to_dict(), "side": net.side, "margin": MARGIN}
    return export(
        _Shipped(baked(net, one_size=True), error_factor),
        path,
        {**metadata, "both_ways": both_ways},
        samples,
        stays_float=lambda name: "/trunk" not in name,
        tolerance=0.02,
        from_pixels=True,
    )
