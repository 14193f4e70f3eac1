"""Training Debevec's network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from facepin.classic.debevec import PORTRAIT, log_polar
from facepin.classic.keypoint_cnns.augmentation import Augmentation
from facepin.classic.keypoint_cnns.data import Example, Split
from facepin.geometry import Floats
from facepin.schemes.features import FEATURES
from facepin.training.export import export
from facepin.training.loop import History, Schedule, fit

NEGATIVES_BEYOND = 5  # pixels from every feature
_BATCH = 256
_VALIDATION_PORTRAITS = 200


@dataclass(frozen=True)
class Recipe:
    """A network's shape, and how it is trained."""

    cells: int = 8
    """The log-polar map is averaged to this many cells a side."""
    hidden: tuple[int, ...] = (10,)
    negatives: int = 12
    portraits: int | None = None
    """How many to cut from the photos; None is one each."""
    augmentation: Augmentation = Augmentation(shift=0.03)  # noqa: RUF009
    epochs: int = 500
    cross_entropy: bool = False
    """In place of the squared error."""

    def with_effort(self, effort: float) -> "Recipe":
        """With a shorter or longer training."""
        portraits = self.portraits and ceil(self.portraits * min(1, effort))
        return replace(self, portraits=portraits, epochs=ceil(self.epochs * effort))


RECIPES = {
    "paper": Recipe(),
    "improved": Recipe(
        portraits=8000,
        augmentation=Augmentation(shift=0.06, zoom=0.08, degrees=7, flips=True, lighting=True),
        epochs=40,
        cross_entropy=True,
    ),
    "large": Recipe(
        cells=16,
        hidden=(64, 32),
        negatives=28,
        portraits=10000,
        augmentation=Augmentation(shift=0.15, zoom=0.25, degrees=7, flips=True, lighting=True),
        epochs=20,
        cross_entropy=True,
    ),
}


class LogPolarNet(nn.Module):
    """A perceptron with sigmoid units. `widths` run from its inputs to its outputs."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))

    def logits(self, inputs: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            inputs = layer(inputs.sigmoid() if depth else inputs)
        return inputs

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """(N, 4) responses, then the parameters, of which the landmarker makes its kernels."""
        return self.logits(inputs).sigmoid(), *(value.clone() for value in self.parameters())


def negative_points(features: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, 2) random points of the portrait, none close to a feature."""
    points = np.empty((count, 2), np.float32)
    to_draw = np.arange(count)
    while len(to_draw):  # rejection sampling
        points[to_draw] = rng.random((len(to_draw), 2)) * (PORTRAIT.width - 1, PORTRAIT.height - 1)
        distances = np.linalg.norm(points[:, None] - features, axis=2).min(axis=1)
        to_draw = np.flatnonzero(distances < NEGATIVES_BEYOND)
    return points


def _samples(
    examples: Sequence[Example], portraits: int, recipe: Recipe, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Inputs and targets: for each portrait the four features, then the negatives."""
    per_portrait = len(FEATURES) + recipe.negatives
    inputs = np.empty((portraits, per_portrait, recipe.cells**2), np.float32)
    for i, row in enumerate(inputs):
        face = examples[i % len(examples)]
        grey, points = recipe.augmentation.apply(
            face, PORTRAIT, face.frame, face.features, FEATURES.mirror, rng
        )
        points = np.vstack([points, negative_points(points, recipe.negatives, rng)])
        maps = log_polar.sample(log_polar.standardised(grey), points)
        row[:] = log_polar.averaged(maps, recipe.cells)
    targets = torch.eye(per_portrait, len(FEATURES)).repeat(portraits, 1)
    return torch.from_numpy(inputs).flatten(0, 1), targets


class _Task:
    def __init__(self, data: Split, recipe: Recipe, rng: np.random.Generator) -> None:
        self.net = LogPolarNet([recipe.cells**2, *recipe.hidden, len(FEATURES)])
        self._cross_entropy = recipe.cross_entropy
        portraits = recipe.portraits or len(data.train)
        self.inputs, self._targets = _samples(data.train, portraits, recipe, rng)
        self._held_out = _samples(
            data.validation, min(portraits, _VALIDATION_PORTRAITS), recipe, rng
        )

    def loss(self) -> Tensor:
        rows = torch.randint(len(self.inputs), (_BATCH,))
        return self._error(self.net.logits(self.inputs[rows]), self._targets[rows])

    def validate(self, net: nn.Module) -> float:
        inputs, targets = self._held_out
        return float(self._error(cast(LogPolarNet, net).logits(inputs), targets))

    def _error(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self._cross_entropy:
            return nn.functional.binary_cross_entropy_with_logits(logits, targets)
        return nn.functional.mse_loss(logits.sigmoid(), targets)


def train(data: Split, recipe: Recipe, path: Path, seed: int = 0) -> History:
    """Train a network and write it as a landmarker."""
    torch.manual_seed(seed)
    task = _Task(data, recipe, np.random.default_rng(seed))
    schedule = Schedule(
        steps=recipe.epochs * ceil(len(task.inputs) / _BATCH),
        optimiser="adam",
        learning_rate=1e-2,
        weight_decay=0.01,
        ema_decay=0,
        mixed_precision=False,
    )
    history = fit(task, schedule, title="debevec")
    shapes = [face.frame.inverse().apply(face.features)[0] for face in data.train]
    metadata = {
        "kind": "debevec",
        "scheme": FEATURES.to_dict(),
        "cells": recipe.cells,
        "mean_shape": np.mean(shapes, axis=0, dtype=float).round(4).tolist(),
    }
    export(task.net, path, metadata, [task.inputs[:_BATCH].numpy()], int8=False)
    return history
