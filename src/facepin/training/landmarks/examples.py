"""The faces that a landmarker learns from, and the views that are cut of them."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facepin.geometry import Similarity, to_points
from facepin.schemes import Scheme
from facepin.training.bank import Bank
from facepin.training.landmarks.mesh_layout import EXPRESSION_MIRROR, MESH
from facepin.training.landmarks.votes import MARGIN
from facepin.training.tensors import constant, inverse, similarity, transform


class View(NamedTuple):
    """Crops, and the (N, 2, 2) matrices and centres that take face coordinates to the pictures'."""

    pixels: Tensor
    matrices: Tensor
    centres: Tensor
    flipped: Tensor

    def to_face(self, points: Tensor) -> Tensor:
        return transform(inverse(self.matrices), points - self.centres[:, None])

    def reordered(self, values: Tensor, mirror: tuple[int, ...] | None) -> Tensor:
        """(N, K, ...) values with left and right swapped in the flipped crops."""
        if mirror is None:
            return values
        flipped = self.flipped.view(-1, *[1] * (values.ndim - 1))
        return torch.where(flipped, values[:, constant(mirror, values.device)], values)


@dataclass
class Examples:
    """Places in a bank's pictures, and what is there. Unknown points are NaN."""

    images: Tensor
    centres: Tensor
    axes: Tensor
    points: Tensor
    """(N, K, 2)."""
    slack: Tensor
    """(N, K): how far off each label may be, in face sizes."""
    is_face: Tensor
    weights: Tensor

    @classmethod
    def at(cls, images: Any, frames: Similarity, points: Any, device: torch.device) -> Self:
        """Faces with exact labels and equal weights."""
        arrays = images, to_points(frames.centres), to_points(frames.axes), points
        images, centres, axes, points = (torch.tensor(np.array(a), device=device) for a in arrays)
        ones = torch.ones(len(images), device=device)
        return cls(images, centres, axes, points, torch.zeros_like(points[..., 0]), ones > 0, ones)

    @classmethod
    def join(cls, shares: list[tuple[Self, float]]) -> Self:
        """One set, in which each part is drawn with its share."""
        joined = cls(*(torch.cat([getattr(p, f.name) for p, _ in shares]) for f in fields(cls)))
        joined.weights = torch.cat([p.weights * share / p.weights.sum() for p, share in shares])
        return joined

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def seen_in(self, view: View, scheme: Scheme) -> Self:
        """The labels in the face coordinates of `view`."""
        points = view.reordered(view.to_face(self.points), scheme.mirror)
        return replace(self, points=points, slack=view.reordered(self.slack, scheme.mirror))


@dataclass
class HeadExamples(Examples):
    """Examples of the 68 points, with all that the shipped models learn besides."""

    five: Tensor
    """(N, 5, 2): public labels of eyes, nose and mouth corners."""
    mesh: Tensor
    """(N, 478, 3)."""
    mesh_slack: Tensor
    rotation: Tensor
    expressions: Tensor
    expression_weights: Tensor
    uncovered: Tensor
    """(N, 68): 1, 0, or NaN if that is not known."""

    def seen_in(self, view: View, scheme: Scheme) -> Self:
        sizes = view.matrices[:, 0].norm(dim=1)[:, None, None]
        mesh = torch.cat([view.to_face(self.mesh[..., :2]), self.mesh[..., 2:] / sizes], dim=2)
        turned = transform(view.matrices.mT / sizes, self.rotation[:, :2].mT).mT
        # A mirror swaps the head's own right and left too, which keeps this a rotation.
        sides = functional.pad(1 - 2 * view.flipped.float()[:, None, None], (0, 2), value=1)
        return replace(
            super().seen_in(view, scheme),
            five=view.reordered(view.to_face(self.five), Scheme.load("five").mirror),
            mesh=view.reordered(mesh, MESH.mirror),
            rotation=torch.cat([turned, self.rotation[:, 2:]], dim=1) * sides,
            expressions=view.reordered(self.expressions, EXPRESSION_MIRROR),
            uncovered=view.reordered(self.uncovered, scheme.mirror),
        )


def look(
    bank: Bank,
    examples: Examples,
    side: int,
    jitter: Tensor | None = None,
    flipped: Tensor | None = None,
    softness: Tensor | None = None,
) -> View:
    """`jitter` (N, 4) moves each frame: x and y in face sizes, log scale, angle."""
    zero = torch.zeros_like(examples.weights)
    jitter = zero[:, None].expand(-1, 4) if jitter is None else jitter
    shift, log_scale, turn = jitter[:, :2], jitter[:, 2], jitter[:, 3]
    size, angle = examples.axes.norm(dim=1), examples.axes[:, 1].atan2(examples.axes[:, 0])
    flipped = zero > 0 if flipped is None else flipped
    matrices = similarity(size * log_scale.exp(), angle + turn, flipped)
    centres = examples.centres + shift * size[:, None]
    softness = zero + 0.25 if softness is None else softness
    pixels = bank.cut(examples.images, centres, matrices * (MARGIN / side), side, softness)
    return View(pixels, matrices, centres, flipped)
