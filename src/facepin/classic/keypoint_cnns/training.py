"""Training a keypoint CNN."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from facepin.classic.keypoint_cnns.augmentation import Augmentation
from facepin.classic.keypoint_cnns.data import Example, Split
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.classic.keypoint_cnns.nets import KeypointNet
from facepin.classic.keypoint_cnns.recipes import Recipe
from facepin.geometry import Floats, Pixels, Similarity
from facepin.schemes import Scheme
from facepin.training.export import export
from facepin.training.loop import History, fit

_CORRECT_WITHIN = (
    0.06  # face sizes, or about 0.15 eye distances: confidence is the chance of being within
)
_CONFIDENCE_WEIGHT = 0.03
_SIDES = np.array([[-0.5, 0], [0.5, 0]], np.float32)
_MAX_VALIDATIONS = 30
_MAX_HELD_OUT = 128


class Trained(NamedTuple):
    """What a study shows of a training."""

    net: KeypointNet
    history: History
    samples: tuple[Pixels, Floats]
    """A batch of training views, and their labels."""


def train(data: Split, recipe: Recipe, path: Path, seed: int = 0) -> Trained:
    """Train a network and write it as a landmarker."""
    torch.manual_seed(seed)
    task = _Task(data, recipe, np.random.default_rng(seed))
    schedule = replace(
        recipe.schedule,
        steps=recipe.epochs * ceil(len(data.train) / recipe.batch),
        validations=min(recipe.epochs, _MAX_VALIDATIONS),
    )
    history = fit(task, schedule, title=task.scheme.name)
    views, points = task.batch(
        [data.train[i % len(data.train)] for i in range(8)], recipe.augmentation
    )
    metadata = {"kind": "regressor", "scheme": task.scheme.to_dict(), "view": task.view._asdict()}
    export(task.net, path, metadata, [views], int8=False, tolerance=0.01)
    return Trained(task.net, history, (views, points[:, : len(task.scheme)]))


class _Task:
    def __init__(self, data: Split, recipe: Recipe, rng: np.random.Generator) -> None:
        self._recipe, self._rng = recipe, rng
        self.scheme = data.train[0].scheme
        if recipe.nose_only:
            self.scheme = Scheme.load("nose")
        self.view = recipe.view
        if recipe.framing == "photo":
            self.view = _usual_photo(data.train, recipe.view)
        self._mirror = self.scheme.mirror
        if self._mirror and recipe.framing == "face":
            first_side = len(self.scheme)  # the middles of the face's sides follow the points
            self._mirror += (first_side + 1, first_side)
        self.net = recipe.build(len(self.scheme), self.view)
        self.net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._batches = self._shuffled(data.train)
        self._held_out = self.batch(data.validation[:_MAX_HELD_OUT], Augmentation())

    def loss(self) -> Tensor:
        position, confidence = self._losses(
            self.net, *self.batch(next(self._batches), self._recipe.augmentation)
        )
        return position + confidence - confidence.detach()  # the curves show the position's alone

    def validate(self, net: nn.Module) -> float:
        return float(self._losses(cast(KeypointNet, net), *self._held_out)[0])

    def batch(self, faces: Sequence[Example], augmentation: Augmentation) -> tuple[Pixels, Floats]:
        shown = [
            augmentation.apply(face, self.view, *self._framed(face), self._mirror, self._rng)
            for face in faces
        ]
        views, points = map(np.stack, zip(*shown, strict=True))
        return views, points

    def _framed(self, face: Example) -> tuple[Similarity, Floats]:
        points = face.nose if self._recipe.nose_only else face.points
        if self._recipe.framing == "photo":
            return self.view.covering(face.picture), points
        if self._recipe.framing == "box":
            return face.box_frame, points
        return face.frame, np.vstack([points, face.frame.apply(_SIDES)[0]])

    def _losses(self, net: KeypointNet, views: Pixels, labels: Floats) -> tuple[Tensor, Tensor]:
        points, logits = net.estimate(torch.from_numpy(views).float())
        offsets = points - torch.from_numpy(labels)
        distances = offsets.norm(dim=2) * self.view.span / self.view.width
        close = (distances[:, : len(self.scheme)] < _CORRECT_WITHIN).float()
        confidence = _CONFIDENCE_WEIGHT * nn.functional.binary_cross_entropy_with_logits(
            logits, close
        )
        if self._recipe.loss == "distance":
            return distances.mean(), confidence
        fractions = offsets / torch.tensor([self.view.width, self.view.height])
        return fractions.square().mean(), confidence

    def _shuffled(self, faces: Sequence[Example]) -> Iterator[list[Example]]:
        batches = ceil(len(faces) / self._recipe.batch)
        while True:
            for rows in np.array_split(self._rng.permutation(len(faces)), batches):
                yield [faces[row] for row in rows]


def _usual_photo(faces: Sequence[Example], view: GreyView) -> GreyView:
    """Where a photo usually lies round its face, so that a landmarker can cut one like it."""
    unit = view._replace(span=1)
    photos = Similarity.join([face.frame.inverse() @ unit.covering(face.picture) for face in faces])
    span, x, y = np.median([photos.sizes, photos.centres.real, photos.centres.imag], 1).tolist()
    return view._replace(span=span, x=x, y=y)
