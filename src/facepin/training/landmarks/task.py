"""Batches and loss for the landmarkers."""

import math
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin.geometry import Pixels, Similarity, to_points
from facepin.schemes import Scheme
from facepin.training.augment import cover, vary_light
from facepin.training.bank import Bank
from facepin.training.landmarks.net import MARGIN, Answer, LandmarkNet
from facepin.training.tensors import BatchRandom, constant, inverse, similarity, transform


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
    five: Tensor
    """(N, 5, 2): eyes, nose and mouth corners, for faces that have only those."""
    is_face: Tensor
    weights: Tensor

    @classmethod
    def at(cls, images: Any, frames: Similarity, points: Any, device: torch.device) -> Self:
        """Faces with exact labels and equal weights."""
        arrays = images, to_points(frames.centres), to_points(frames.axes), points
        images, centres, axes, points = (torch.tensor(np.array(a), device=device) for a in arrays)
        ones = torch.ones(len(images), device=device)
        five = torch.full((len(images), 5, 2), math.nan, device=device)
        return cls(
            images, centres, axes, points, 0 * points[..., 0].isnan().float(), five, ones > 0, ones
        )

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


class View(NamedTuple):
    """Crops, and the (N, 2, 2) matrices and centres that take face coordinates to the pictures'."""

    pixels: Tensor
    matrices: Tensor
    centres: Tensor

    def to_face(self, points: Tensor) -> Tensor:
        return transform(inverse(self.matrices), points - self.centres[:, None])

    def to_picture(self, points: Tensor) -> Tensor:
        return transform(self.matrices, points) + self.centres[:, None]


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
    size, angle = examples.axes.norm(dim=1), examples.axes[:, 1].atan2(examples.axes[:, 0])
    flipped = zero if flipped is None else flipped
    matrices = similarity(size * jitter[:, 2].exp(), angle + jitter[:, 3], flipped)
    centres = examples.centres + jitter[:, :2] * size[:, None]
    softness = zero + 0.25 if softness is None else softness
    pixels = bank.cut(examples.images, centres, matrices * (MARGIN / side), side, softness)
    return View(pixels, matrices, centres)


@dataclass(frozen=True)
class Variation:
    """The share of crops that each change is made to."""

    loose_frame: float = 0.22
    covered: float = 0.25
    soft: float = 0.08
    wrong_way_up: float = 0.04
    light: float = 0.75
    flipped: float = 0.5


class LandmarkTask:
    def __init__(
        self,
        net: LandmarkNet,
        scheme: Scheme,
        bank: Bank,
        examples: Examples,
        held_out: Examples,
        batch_size: int,
        variation: Variation = Variation(),
    ) -> None:
        self.net = net.to(bank.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._scheme, self._bank, self._variation = scheme, bank, variation
        self._examples, self._held_out = examples, held_out
        self._cumulative = examples.weights.cumsum(0)
        self._dice = BatchRandom(batch_size, bank.device)

    def loss(self) -> Tensor:
        pixels, drawn = self.draw()
        answer: Answer = self.net(pixels)
        is_face = drawn.is_face.float()
        doubt = functional.binary_cross_entropy_with_logits(answer.face_logits, is_face)
        return self.point_loss(answer, drawn) + 0.45 * doubt

    def point_loss(self, answer: Answer, drawn: Examples) -> Tensor:
        known = drawn.points[..., 0].isfinite() & drawn.is_face[:, None]
        misses = distances(answer.points, drawn.points)
        # The mean of an exponential distribution is fitted, so confidence follows the mean error.
        surprise = (misses.detach() + drawn.slack) * (-answer.log_errors).exp() + answer.log_errors
        loss = (((misses - drawn.slack).relu() + 0.004 * surprise) * known).mean()
        if self._scheme.five:
            groups = (constant(group, misses.device) for group in self._scheme.five)
            five = torch.stack([answer.points[:, group].mean(dim=1) for group in groups], dim=1)
            known = drawn.five[..., 0].isfinite() & drawn.is_face[:, None]
            loss = loss + 0.3 * ((distances(five, drawn.five) - 0.03).relu() * known).mean()
        return 30 * loss

    def validate(self, net: nn.Module) -> float:
        """The mean error, in percent of the face's size."""
        return 100 * float(self._held_out_errors(net)[0].nanmean())

    @torch.no_grad()
    def error_factor(self) -> float:
        """The real error over the expected one."""
        real, expected = self._held_out_errors(self.net.eval())
        return float((real / expected).nanmean())

    def samples(self) -> list[Pixels]:
        """Training crops for export."""
        batches = [self.draw()[0] for _ in range(math.ceil(256 / self._dice.count))]
        return list(torch.cat(batches)[:256].round().byte().cpu().unflatten(0, (-1, 32)).numpy())

    def draw(self) -> tuple[Tensor, Examples]:
        """Crops, and their labels in face coordinates."""
        dice, variation = self._dice, self._variation
        drawn = self._examples[dice.rows(self._cumulative)]
        close = dice.normal(1, 4) * constant((0.035, 0.03, 0.045, 0.11), dice.device)
        loose = dice.uniform(-1, 1, 4) * constant((0.22, 0.22, 0.33, 0.9), dice.device)
        jitter = torch.where(dice.chance(variation.loose_frame)[:, None], loose, close)
        overturned = dice.chance(variation.wrong_way_up)
        jitter[:, 3] = torch.where(overturned, dice.uniform(1.5, 2 * math.pi - 1.5), jitter[:, 3])
        flipped = dice.chance(variation.flipped if self._scheme.mirror else 0)
        softness = 0.25 + dice.chance(variation.soft) * dice.uniform(0.5, 3)
        view = look(self._bank, drawn, self.net.side, jitter, flipped, softness)

        def mirrored(values: Tensor, order: tuple[int, ...] | None) -> Tensor:
            if order is None:
                return values
            where = flipped.view(-1, *[1] * (values.ndim - 1))
            return torch.where(where, values[:, constant(order, dice.device)], values)

        drawn.points = mirrored(view.to_face(drawn.points), self._scheme.mirror)
        drawn.slack = mirrored(drawn.slack, self._scheme.mirror)
        drawn.five = mirrored(view.to_face(drawn.five), Scheme.load("five").mirror)
        drawn.is_face = drawn.is_face & ~overturned
        return vary_light(cover(view.pixels, variation.covered), variation.light), drawn

    def _held_out_errors(self, net: nn.Module) -> tuple[Tensor, Tensor]:
        real, expected = [], []
        for start in range(0, len(self._held_out), self._dice.count):
            # Every batch is full, so that a GPU compiles and tunes for one shape only.
            rows = torch.arange(start, start + self._dice.count, device=self._bank.device)
            examples = self._held_out[rows % len(self._held_out)]
            view = look(self._bank, examples, self.net.side)
            answer = net(view.pixels)
            real.append((answer.points - view.to_face(examples.points)).norm(dim=2))
            expected.append(answer.log_errors.exp())
        return torch.cat(real)[: len(self._held_out)], torch.cat(expected)[: len(self._held_out)]


def distances(found: Tensor, labels: Tensor) -> Tensor:
    return ((found - labels.nan_to_num()).square().sum(dim=2) + 1e-6).sqrt()
