"""A landmarker for a new scheme, from a few labelled faces.

The shipped 68 points already say nearly where any point of a face lies. So each new point starts
as a weighted sum of them, fitted by ridge regression, and the network learns only what is left.
"""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facepin.datasets import Labels
from facepin.errors import LabelError
from facepin.geometry import Complexes, Similarity, to_complex
from facepin.training.bank import Bank
from facepin.training.landmarks.net import (
    Answer,
    LandmarkNet,
    as_real_matrix,
    export_landmarker,
    fast_net,
)
from facepin.training.landmarks.task import Examples, LandmarkTask, Variation, distances
from facepin.training.loop import Schedule
from facepin.training.tensors import best_device
from facepin.training.tuning import common, patches

_BATCH = 32
_RIDGE, _REACH = 0.02, 0.12  # a known point's weight is held down more the farther off it is
_REWEIGHTINGS = 4
_RATE, _TRUNK_FACTOR, _HOLD = 2e-3, 0.05, 10.0
_VARIATION = Variation(loose_frame=0.1, covered=0.15, soft=0.05, wrong_way_up=0.04, light=0.7)
# People label the two sides a little differently, so the weighted sums are fitted without flips.
_PLAIN = Variation(loose_frame=0, covered=0, soft=0, wrong_way_up=0, light=0, flipped=0)


class TunedNet(LandmarkNet):
    """Its head gives the 68 points, then a correction for each new one."""

    mix: Tensor

    def __init__(self, start: LandmarkNet, weights: Complexes, nearest: np.ndarray) -> None:
        count = len(nearest)
        super().__init__(
            copy.deepcopy(start.trunk), start.side, start.width, start.cells, 68 + count
        )
        self.refiner = copy.deepcopy(start.refiner).requires_grad_(False)
        self.register_buffer("mix", as_real_matrix(np.vstack([weights, np.eye(count)])))
        # A new point looks where its nearest known one does, and inherits its confidence.
        like = np.concatenate([np.arange(68), nearest])
        rows = np.append(np.concatenate([68 * part + like for part in range(4)]), 4 * 68)
        with torch.no_grad():
            self.head.weight.copy_(start.head.weight[rows])
            self.head.bias.copy_(start.head.bias[rows])
            for values in (self.head.weight, self.head.bias):
                values[:-1].view(4, 68 + count, -1)[1:3, 68:] = 0
            self.head.anchored[68:] = 0

    def forward(self, pixels: Tensor) -> Answer:
        return self.with_guide(pixels)[0]

    def with_guide(self, pixels: Tensor) -> tuple[Answer, Tensor]:
        guesses, face_logits = self.head(self.trunk(pixels))
        known, own = self.refiner(pixels, guesses[:, :68])[..., :2], guesses[:, 68:]
        with torch.autocast(pixels.device.type, enabled=False):
            points = torch.cat([known, own[..., :2]], dim=1).flatten(1) @ self.mix
        return Answer(
            points.reshape(-1, self.mix.shape[1] // 2, 2), own[..., 2], face_logits
        ), known


class _TuningTask(LandmarkTask):
    """Also holds the 68 points and the face score, which tracking needs, to the shipped ones."""

    start: LandmarkNet

    def loss(self) -> Tensor:
        pixels, drawn = self.draw()
        answer, guide = self.net.with_guide(pixels)
        with torch.no_grad():
            known: Answer = self.start(pixels)
        drift = (distances(guide, known.points) * drawn.is_face[:, None]).mean()
        score = known.face_logits.sigmoid()
        doubt = functional.binary_cross_entropy_with_logits(answer.face_logits, score)
        return self.point_loss(answer, drawn) + _HOLD * drift + doubt


def fit_weights(known: Complexes, wanted: Complexes, faces: int) -> tuple[Complexes, np.ndarray]:
    """(68, K) weights that take (N, 68) points to (N, K), and each new point's nearest known one.

    The rows are repeated looks at `faces` faces. Each column sums to 1, so the result moves,
    turns and grows with the face.
    """
    weights = np.zeros((68, wanted.shape[1]), np.complex64)
    nearest = np.zeros(wanted.shape[1], int)
    for point, column in enumerate(wanted.T):
        rows, goal = known[np.isfinite(column)], column[np.isfinite(column)]
        gaps = abs(rows - goal[:, None]).mean(axis=0)
        nearest[point] = anchor = gaps.argmin()
        offsets = (rows - rows[:, anchor, None]).astype(np.complex128)
        penalty = np.diag(_RIDGE * (1 + (gaps / _REACH) ** 2)) * len(known) / faces
        rest, trust = goal - rows[:, anchor], np.ones(len(goal))
        for _ in range(_REWEIGHTINGS):  # so that a slip in one label does not drag the fit
            weighted = offsets.conj().T * (trust / trust.mean())
            weights[:, point] = np.linalg.solve(weighted @ offsets + penalty, weighted @ rest)
            misses = abs(rest - offsets @ weights[:, point])
            trust = 1 / (misses + 0.3 * misses.mean() + 1e-6)
        weights[anchor, point] += 1 - weights[:, point].sum()
    return weights, nearest


def train_landmarker(
    labels: Labels, output: Path, minutes: float | None = None
) -> tuple[common.Outcome, list[Path]]:
    """Write the model; errors are in percent of the face's size. Also lists unusable pictures."""
    images = [i for i in labels.images if any(f.has_points and not f.ignored for f in i.faces)]
    if not images:
        raise LabelError("no face has points to train on")
    cut, lost = patches.cut_patches(images)
    if not cut:
        raise LabelError(f"no face was found near the labelled points, as in {lost[0].path}")
    torch.manual_seed(0)
    bank = Bank(cut, lambda patch: patch.pixels, best_device())
    middle = np.full(len(cut), (patches.SIDE - 1) / 2 * (1 + 1j), np.complex64)
    frames = Similarity(middle, np.full_like(middle, patches.FACE_SIZE))
    faces = Examples.at(range(len(cut)), frames, [patch.points for patch in cut], bank.device)
    labelled = faces.points[..., 0].isfinite().cpu().numpy()
    if not labelled.any(axis=0).all():
        name = labels.scheme.points[labelled.any(axis=0).argmin()]
        raise LabelError(f"no face has the point {name!r}: label it, or take it out of the scheme")
    held = common.held_out_mask(len(images))[[patch.picture for patch in cut]]
    held &= ~labelled[:, ~labelled[~held].any(axis=0)].any(axis=1)  # a rare point must be taught
    taught, held_out = faces[~held], faces[held] if held.any() else faces

    start = common.shipped(fast_net(), "landmarker")
    plain = LandmarkTask(start, labels.scheme, bank, taught, held_out, _BATCH, _PLAIN)
    net = TunedNet(start, *fit_weights(*_looks(plain, labelled[~held]), len(taught)))
    examples = Examples.join([(taught, 0.93), (_surroundings(taught), 0.07)])
    task = _TuningTask(net, labels.scheme, bank, examples, held_out, _BATCH, _VARIATION)
    task.start = start
    steps = 300 + 12 * len(taught)
    factors = {"trunk": _TRUNK_FACTOR}
    schedule = Schedule(steps=steps, rate=_RATE, warm_up=20, rate_factors=factors, weight_decay=0)
    checkpoint = common.checkpoint_for(output, images)
    before, after, history = common.run(task, schedule, minutes, checkpoint)
    export_landmarker(net, labels.scheme, output, task.samples(), task.error_factor())
    checkpoint.unlink()
    outcome = common.Outcome(len(taught), int(held.sum()), before, after, history)
    return outcome, [image.path for image in lost]


@torch.no_grad()
def _looks(task: LandmarkTask, labelled: np.ndarray) -> tuple[Complexes, Complexes]:
    """The shipped points and the labels in many crops; enough to meet even the rarest point."""
    wanted = max(1024, 12 * len(labelled) / labelled.sum(axis=0).min())
    known, labels = [], []
    for _ in range(int(wanted / _BATCH)):
        pixels, drawn = task.draw()
        known.append(task.net(pixels).points.cpu())
        labels.append(drawn.points.cpu())
    return to_complex(torch.cat(known)), to_complex(torch.cat(labels))


def _surroundings(faces: Examples) -> Examples:
    """Small frames anywhere in the patches, so that the face score is held on non-faces too."""
    others = faces[torch.arange(len(faces)).repeat(8)]
    others.centres = torch.rand_like(others.centres) * patches.SIDE
    others.axes = others.axes * (0.2 + 0.4 * torch.rand_like(others.weights))[:, None]
    others.is_face[:] = False
    return others
