"""Batches and loss for a landmarker of any scheme."""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin.geometry import Pixels
from facepin.schemes import Scheme
from facepin.training.augment import smear, vary_light
from facepin.training.bank import Bank
from facepin.training.landmarks.examples import Examples, look
from facepin.training.landmarks.net import Answer, LandmarkNet
from facepin.training.landmarks.occlusion import Occluders
from facepin.training.tensors import BatchRandom, constant

Kind = TypeVar("Kind", bound=Examples)

POINT_WEIGHT = 30.0
_FACE_WEIGHT, _CONFIDENCE_WEIGHT = 0.45, 0.004
# Of a frame's x and y in face sizes, its log scale and its angle.
_CLOSE_JITTER, _LOOSE_JITTER = (0.035, 0.03, 0.045, 0.11), (0.22, 0.22, 0.33, 0.9)
_LEAST_WRONG_ROLL = 1.4  # radians


@dataclass(frozen=True)
class Variation:
    """The share of crops that each change is made to."""

    loose_frame: float = 0.18
    covered: float = 0.22
    crowded: float = 0.05
    soft: float = 0.1
    smeared: float = 0.06
    wrong_way_up: float = 0.045
    light: float = 0.7
    flipped: float = 0.5


NO_VARIATION = Variation(0, 0, 0, 0, 0, 0, 0, 0)


class Batch(NamedTuple, Generic[Kind]):
    pixels: Tensor
    labels: Kind
    """In face coordinates."""
    occluders: Occluders


class LandmarkTask(Generic[Kind]):
    def __init__(
        self,
        net: LandmarkNet,
        scheme: Scheme,
        bank: Bank,
        examples: Kind,
        held_out: Kind,
        batch_size: int,
        variation: Variation = Variation(),
    ) -> None:
        self.net = net.to(bank.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._scheme, self._bank, self._variation = scheme, bank, variation
        self._examples, self._held_out = examples, held_out
        self._cumulative = examples.weights.cumsum(0)
        self._random = BatchRandom(batch_size, bank.device)
        self._strength = torch.ones((), device=bank.device)

    def ease(self, strength: float, weights: Tensor) -> None:
        """From now on vary only `strength` times as many crops, and draw examples by `weights`."""
        self._strength.fill_(strength)
        self._cumulative.copy_(weights.cumsum(0))

    def loss(self) -> Tensor:
        batch = self.draw()
        return self.batch_loss(self.net(batch.pixels), batch)

    def batch_loss(self, answer: Answer, batch: Batch[Kind]) -> Tensor:
        is_face = batch.labels.is_face.float()
        face_loss = functional.binary_cross_entropy_with_logits(answer.face_logits, is_face)
        return point_loss(answer, batch.labels) + _FACE_WEIGHT * face_loss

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
        batches = [self.draw().pixels for _ in range(math.ceil(256 / self._random.count))]
        return list(torch.cat(batches)[:256].round().byte().cpu().unflatten(0, (-1, 32)).numpy())

    def draw(self) -> Batch[Kind]:
        random, variation, side = self._random, self._variation, self.net.side
        drawn = self._examples[random.rows(self._cumulative)]
        close = random.normal(1, 4) * constant(_CLOSE_JITTER, random.device)
        loose = random.uniform(-1, 1, 4) * constant(_LOOSE_JITTER, random.device)
        jitter = torch.where(
            random.chance(variation.loose_frame * self._strength)[:, None], loose, close
        )
        overturned = random.chance(variation.wrong_way_up)
        wrong_roll = random.uniform(_LEAST_WRONG_ROLL, 2 * math.pi - _LEAST_WRONG_ROLL)
        jitter[:, 3] = torch.where(overturned, wrong_roll, jitter[:, 3])
        flipped = random.chance(variation.flipped if self._scheme.mirror else 0)
        softness = 0.25 + random.chance(variation.soft) * random.uniform(0.5, 3)
        view = look(self._bank, drawn, side, jitter, flipped, softness)
        labels = drawn.seen_in(view, self._scheme)
        labels.is_face = labels.is_face & ~overturned

        occluders = Occluders(labels.points, variation.covered * self._strength, variation.crowded)
        pixels = occluders.draw_over(self._dressed(view.pixels, labels), self._bank, drawn)
        pixels = vary_light(smear(pixels, variation.smeared), variation.light * self._strength)
        return Batch(pixels, labels, occluders)

    def _dressed(self, pixels: Tensor, labels: Kind) -> Tensor:
        """The crops with whatever can be drawn only where the scheme is known."""
        return pixels

    def held_out_answers(self, net: nn.Module) -> list[tuple[Answer, Kind]]:
        """Every batch is full, so that a GPU tunes for one shape only; the last wraps round."""
        pairs = []
        for start in range(0, len(self._held_out), self._random.count):
            rows = torch.arange(start, start + self._random.count, device=self._bank.device)
            examples = self._held_out[rows % len(self._held_out)]
            view = look(self._bank, examples, self.net.side)
            pairs.append((net(view.pixels), examples.seen_in(view, self._scheme)))
        return pairs

    def _held_out_errors(self, net: nn.Module) -> tuple[Tensor, Tensor]:
        pairs, count = self.held_out_answers(net), len(self._held_out)
        real = [(answer.points - labels.points).norm(dim=2) for answer, labels in pairs]
        expected = [answer.log_errors.exp() for answer, _ in pairs]
        return torch.cat(real)[:count], torch.cat(expected)[:count]


def point_loss(answer: Answer, labels: Examples) -> Tensor:
    known = labels.points[..., 0].isfinite() & labels.is_face[:, None]
    misses = distances(answer.points, labels.points)
    losses = (misses - labels.slack).relu() + confidence_loss(
        misses + labels.slack, answer.log_errors
    )
    return POINT_WEIGHT * (losses * known).mean()


def confidence_loss(misses: Tensor, log_errors: Tensor) -> Tensor:
    """The mean of an exponential distribution is fitted, so confidence follows the mean error."""
    return _CONFIDENCE_WEIGHT * (misses.detach() * (-log_errors).exp() + log_errors)


def distances(found: Tensor, labels: Tensor) -> Tensor:
    return ((found - labels.nan_to_num()).square().sum(dim=2) + 1e-6).sqrt()
