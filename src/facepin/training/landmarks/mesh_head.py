"""From a trunk's cells and the 68 points to the mesh, its irises and its expressions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin.training.landmarks.mesh_layout import ANCHORS, EYES, IRISES, MESH
from facepin.training.landmarks.refiner import MOVE_UNIT, PatchCutter
from facepin.training.landmarks.votes import MARGIN, POSITION_UNIT, VoteHead

JAW = 17
_UNCOVERED_UNIT = 0.5
_EYE_PATCH = 32, 20
_EYE_POINTS = tuple(point for eye, iris in zip(EYES, IRISES, strict=True) for point in eye + iris)
_FEATURE_GROUPS = "right_eye", "left_eye", "right_brow", "left_brow", "outer_lips", "inner_lips"
_EXPRESSIVE = tuple(
    sorted({*ANCHORS, *(point for name in _FEATURE_GROUPS for point in MESH.groups[name])})
)
_GLIMPSES = 4
_SHAPE_GAIN = 12.0  # brings the spread of the shape near that of the features


class MeshAnswer(NamedTuple):
    points: Tensor
    """(N, 478, 3), in face coordinates."""
    anchors: Tensor
    """(N, A, 3): the anchors as the cells voted, before the mesh was laid on the 68 points."""
    log_errors: Tensor
    """(N, A)."""
    uncovered_logits: Tensor
    """(N, A)."""
    expression_logits: Tensor
    """(N, 51)."""


def ramp(values: Tensor, start: float, end: float) -> Tensor:
    """0 at `start`, 1 at `end`, and level beyond."""
    return ((values - start) / (end - start)).clamp(0, 1)


def pull_shares(rotation: Tensor, normals: Tensor) -> Tensor:
    """(N, 68): how firmly each of the 68 points, with its (68, 3) normal, holds the mesh.

    People label a hidden point where the outline passes it, not where it lies behind the cheek.
    """
    facing = -(rotation[:, 2] @ normals.T)
    jaw, inner = facing.split([JAW, 68 - JAW], dim=1)
    inner = ramp(inner, 0, 0.3).maximum(nearly_frontal(rotation))
    return torch.cat([ramp(jaw, -0.15, 0.15), inner], dim=1)


def nearly_frontal(rotation: Tensor) -> Tensor:
    """(N, 1): 1 for a head that is turned by under 23 degrees, and 0 from 49."""
    return ramp(rotation[:, 2, 2:], 0.65, 0.92)


class MeshHead(nn.Module):
    """A few anchors are voted on in 3D and spread to the whole mesh. That is laid on the 68
    points, which are more exact, and each eye gets a closer look."""

    spread: Tensor
    """(478, A): the mesh from its anchors. A recipe sets this and the next three."""
    to_68: Tensor
    """(68, A)."""
    pull: Tensor
    """(478, 68): how the mesh gives way when each of the 68 is moved."""
    normals: Tensor
    """(68, 3), on the head's axes."""

    def __init__(self, side: int, width: int, cells: int) -> None:
        super().__init__()
        points, anchors = len(MESH), len(ANCHORS)
        shapes = {
            "spread": (points, anchors),
            "to_68": (68, anchors),
            "pull": (points, 68),
            "normals": (68, 3),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))
        self.votes = VoteHead(width, cells, anchors, (2 * POSITION_UNIT, _UNCOVERED_UNIT))
        self.eyes = EyeRefiner(side)
        self.expressions = ExpressionHead(width)

    def forward(self, pixels: Tensor, cells: Tensor, ibug: Tensor, rotation: Tensor) -> MeshAnswer:
        flat, log_errors, depth, uncovered = self.votes(cells).split([2, 1, 1, 1], dim=2)
        anchors = torch.cat([flat, depth], dim=2)
        shares = pull_shares(rotation.detach(), self.normals)
        pulls = (ibug - mixed(self.to_68, flat)) * shares[..., None]
        mesh = mixed(self.spread, anchors) + functional.pad(mixed(self.pull, pulls), (0, 1))
        mesh = self.eyes(pixels, mesh)
        expressions = self.expressions(cells, mesh.detach(), rotation.detach())
        return MeshAnswer(mesh, anchors, log_errors[..., 0], uncovered[..., 0], expressions)


def mixed(weights: Tensor, points: Tensor) -> Tensor:
    """(M, K) weighted sums of (N, K, D) points, stated so that the weights are packed once."""
    return (points.transpose(1, 2) @ weights.T).transpose(1, 2)


class EyeRefiner(nn.Module):
    """Moves each eye's lids and iris by that eye's own pixels, so that one can shut alone."""

    rows: Tensor
    flips: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self._count = len(_EYE_POINTS) // 2
        self.cutter = PatchCutter(side, MARGIN, *_EYE_PATCH, mirrored=(False, True))
        self.register_buffer("rows", torch.tensor(_EYE_POINTS), persistent=False)
        self.register_buffer("flips", torch.tensor([[[1.0, 1]], [[-1, 1]]]), persistent=False)
        last = nn.Linear(96, 2 * self._count)
        nn.init.zeros_(last.weight)
        first = nn.Linear(self.cutter.area + 2 * self._count, 160)
        self.layers = nn.Sequential(first, nn.ReLU(), nn.Linear(160, 96), nn.ReLU(), last)

    def forward(self, pixels: Tensor, mesh: Tensor) -> Tensor:
        """(N, 478, 3) to the same."""
        guesses = mesh.index_select(1, self.rows)
        eyes = guesses.detach()[..., :2].reshape(-1, 2, self._count, 2)
        middles = eyes[:, :, : len(EYES[0])].mean(dim=2)
        patches, off_centre = self.cutter(pixels, middles)
        in_patch = (eyes - middles[:, :, None]) * self.cutter.zoom + off_centre[:, :, None]
        context = (in_patch.clamp(-20, 20) * (self.flips / 3)).flatten(2)
        moves = self.layers(torch.cat([patches, context], dim=2)).view(-1, 2, self._count, 2)
        moves = (moves * (self.flips * MOVE_UNIT)).view(-1, 2 * self._count, 2)
        refined = guesses + functional.pad(moves, (0, 1))
        return mesh.scatter(1, self.rows[:, None].expand_as(refined), refined)


class ExpressionHead(nn.Module):
    """Reads the mesh, turned to face the camera, and a few glimpses of the trunk's cells."""

    rows: Tensor
    mean_shape: Tensor
    """The training faces' mean of `shape`, which a recipe sets."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("rows", torch.tensor(_EXPRESSIVE), persistent=False)
        self.register_buffer("mean_shape", torch.zeros(2 * len(_EXPRESSIVE)))
        self.attention = nn.Parameter(0.05 * torch.randn(_GLIMPSES, width))
        last = nn.Linear(160, len(MESH.expressions))
        nn.init.constant_(last.bias, -2.5)  # most expressions are absent
        first = nn.Linear(2 * len(_EXPRESSIVE) + _GLIMPSES * width, 160)
        self.layers = nn.Sequential(first, nn.ReLU(), last)

    def shape(self, mesh: Tensor, rotation: Tensor) -> Tensor:
        """The x and y of the points that move, whatever the head's place, size and rotation."""
        frontal = mesh.index_select(1, self.rows) @ rotation[:, :, :2]
        centred = (frontal - frontal.mean(dim=1, keepdim=True)).flatten(1)
        return functional.layer_norm(centred, [2 * len(_EXPRESSIVE)])

    def forward(self, cells: Tensor, mesh: Tensor, rotation: Tensor) -> Tensor:
        glimpses = (cells @ self.attention.T).transpose(1, 2).softmax(dim=2) @ cells
        shape = _SHAPE_GAIN * (self.shape(mesh, rotation) - self.mean_shape)
        logits: Tensor = self.layers(torch.cat([shape, glimpses.flatten(1)], dim=1))
        return logits
