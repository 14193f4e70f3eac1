"""The paper's three networks, and the voting network that improves on them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.training.resnet import ResNet18


class KeypointNet(nn.Module):
    """What training and export need of any of the networks."""

    def estimate(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        """From (N, H, W) grey levels: (N, K, 2) points in pixels and (N, K) confidence logits.

        Two more points may follow the K: the middles of the face's sides.
        """
        raise NotImplementedError

    def forward(self, grey: Tensor) -> tuple[Tensor, ...]:
        points, logits = self.estimate(grey)
        return points, logits.sigmoid()


class PaperNet(KeypointNet):
    """A linear layer gives the coordinates, as fractions of the view from its middle."""

    size: Tensor

    def __init__(self, body: nn.Module, features: int, points: int, view: GreyView) -> None:
        super().__init__()
        self.body, self.head = body, nn.Linear(features, 2 * points)
        self.confidence_head = nn.Linear(features, points)
        self.register_buffer("size", torch.tensor([view.width, view.height], dtype=torch.float32))

    def estimate(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(grey[:, None] / 255 - 0.5).float()
        with torch.autocast("cpu", enabled=False):  # bfloat16 would round to half a pixel
            fractions = self.head(features).reshape(-1, self.confidence_head.out_features, 2)
            # Detached, so that learning a confidence leaves the paper's training as it is.
            return (fractions + 0.5) * self.size - 0.5, self.confidence_head(features.detach())


def paper_nose(points: int, view: GreyView) -> KeypointNet:
    body = nn.Sequential(
        *(nn.Conv2d(1, 12, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(12, 20, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Flatten(),
        *(nn.Linear(32 * 5 * 8, 128), nn.ReLU()),
        *(nn.Linear(128, 64), nn.ReLU()),
    )
    return PaperNet(body, 64, points, view)


def paper_imm58(points: int, view: GreyView) -> KeypointNet:
    body = nn.Sequential(
        *(nn.Conv2d(1, 12, 5), nn.MaxPool2d(2)),
        *(nn.Conv2d(12, 20, 3), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 32, 3), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3), nn.MaxPool2d(2)),
        *(nn.Conv2d(64, 128, 3), nn.MaxPool2d(2)),  # unlisted, but only so are there 384 inputs
        nn.Flatten(),
        *(nn.Linear(384, 128), nn.ReLU()),
    )
    return PaperNet(body, 128, points, view)


def paper_resnet18(points: int, view: GreyView) -> KeypointNet:
    body = nn.Sequential(ResNet18(channels=1), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return PaperNet(body, 512, points, view)


class VotingNet(KeypointNet):
    """Each cell of the last feature map votes on where each point is, and on its confidence."""

    centres: Tensor

    def __init__(
        self, body: nn.Module, features: int, stride: int, points: int, view: GreyView
    ) -> None:
        super().__init__()
        self.body, self.head = body, nn.Conv2d(features, 4 * (points + 2), 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self._stride, self._points = stride, points
        axes = (torch.arange(0.0, side, stride) for side in (view.width, view.height))
        self.register_buffer(
            "centres", torch.stack(torch.meshgrid(*axes, indexing="xy")).flatten(1)
        )

    def estimate(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        levels = grey[:, None] - grey[:, None].mean((2, 3), keepdim=True)
        levels = levels / (levels.abs().mean((2, 3), keepdim=True) + 1)
        votes = self.head(self.body(levels)).float()
        votes = votes.reshape(-1, self._points + 2, 4, self.centres.shape[1])
        heatmaps, offsets, logits = votes[:, :, :1], votes[:, :, 1:3], votes[:, :, 3]
        weights = heatmaps.softmax(3)  # soft-argmax over the cells
        points = (weights * (self.centres + self._stride * offsets)).sum(3)
        return points, (weights[:, :, 0] * logits).sum(2)[:, : self._points]

    def forward(self, grey: Tensor) -> tuple[Tensor, ...]:
        points, logits = self.estimate(grey)
        return points[:, : self._points], logits.sigmoid(), points[:, self._points :]


def voting_small(points: int, view: GreyView) -> KeypointNet:
    layers = [
        *_convolution(1, 16, kernel=5, stride=2),
        *_convolution(16, 32, stride=2),
        *_convolution(32, 32),
        *_convolution(32, 64, stride=2),
        *_convolution(64, 64),
        *_convolution(64, 64, dilation=2),
        *_convolution(64, 64),
    ]
    return VotingNet(nn.Sequential(*layers), 64, 8, points, view)


def voting_resnet18(points: int, view: GreyView) -> KeypointNet:
    return VotingNet(ResNet18(channels=1, stages=3), 256, 16, points, view)


def _convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> Sequence[nn.Module]:
    padding = kernel // 2 * dilation
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
