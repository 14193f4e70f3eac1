"""The landmarkers' networks: a trunk gives a map of cells, they vote, and a refiner finishes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from facepin.training.landmarks.mesh_head import MeshAnswer, MeshHead
from facepin.training.landmarks.pose_head import PoseHead
from facepin.training.landmarks.refiner import Refiner
from facepin.training.landmarks.votes import MARGIN, VoteHead, as_cells
from facepin.training.layers import FakeQuantisedConv, PatchStem, PixelConv, TopDown, stage
from facepin.training.resnet import ResNet18


class Answer(NamedTuple):
    points: Tensor
    """(N, K, 2), in face coordinates."""
    log_errors: Tensor
    """(N, K): the log of the distance by which each is expected to miss."""
    face_logits: Tensor
    """(N,): is there an upright face?"""
    rotation: Tensor
    """(N, 3, 3): from the head's axes to the crop's."""
    ibug: Tensor
    """(N, 68, 2): iBUG's points, which give the next frame whatever the scheme of `points`."""
    mesh: MeshAnswer | None = None


class LandmarkNet(nn.Module):
    """(N, side, side, 3) pixels to an `Answer` for the 68 points."""

    def __init__(
        self, trunk: nn.Module, side: int, width: int, cells: int, with_mesh: bool = False
    ) -> None:
        """The trunk gives a map of `cells` by `cells`, with `width` channels."""
        super().__init__()
        self.trunk, self.side, self.width, self.cells = trunk, side, width, cells
        self.head = VoteHead(width, cells, 68)
        self.refiner = Refiner(side, MARGIN)
        self.face_head = nn.Linear(width, 1)
        self.pose_head = PoseHead(width)
        self.mesh_head = MeshHead(side, width, cells) if with_mesh else None

    def forward(self, pixels: Tensor) -> Answer:
        features = self.trunk(pixels)
        with torch.autocast(pixels.device.type, enabled=False):  # points need all their digits
            return self.read(pixels, as_cells(features, self.cells, self.width))

    def read(self, pixels: Tensor, cells: Tensor) -> Answer:
        """Everything after the trunk."""
        points, log_errors = self.refiner(pixels, self.head(cells)).split([2, 1], dim=2)
        pooled = cells.mean(dim=1)
        rotation = self.pose_head(points, pooled)
        mesh = self.mesh_head(pixels, cells, points, rotation) if self.mesh_head else None
        face_logits = self.face_head(pooled).view(-1)
        return Answer(points, log_errors.flatten(1), face_logits, rotation, points, mesh)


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


def _small_trunk() -> nn.Module:
    layers = PatchStem(32), stage(32, 64, 2), stage(64, 96, 3), _Context(96, 128, down=3, up=2)
    return nn.Sequential(*layers)


def fast_net() -> LandmarkNet:
    return LandmarkNet(_small_trunk(), side=128, width=96, cells=8)


def mesh_net() -> LandmarkNet:
    return LandmarkNet(_small_trunk(), side=160, width=96, cells=10, with_mesh=True)


def accurate_net() -> LandmarkNet:
    resnet = ResNet18(stages=3, conv=FakeQuantisedConv)
    resnet.conv1 = PixelConv(3, 64, 7, 2, 3, bias=False)
    trunk = nn.Sequential(_ChannelsFirst(), resnet, _Context(256, 256, down=2, up=1))
    return LandmarkNet(trunk, side=160, width=256, cells=10)
