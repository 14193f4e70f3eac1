"""A landmarker for a new scheme, from a few labelled faces.

The shipped mesh has a point near any that a scheme may name. So each new point starts as a weighted
sum of the known ones, fitted by ridge regression, and the network learns only what is left.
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
from facepin.training.landmarks.examples import Examples
from facepin.training.landmarks.framing import as_real_matrix
from facepin.training.landmarks.net import Answer, LandmarkNet, mesh_net
from facepin.training.landmarks.shipping import Shipped
from facepin.training.landmarks.task import (
    NO_VARIATION,
    Batch,
    LandmarkTask,
    Variation,
    distances,
    point_loss,
)
from facepin.training.landmarks.votes import VoteHead
from facepin.training.loop import Schedule
from facepin.training.tensors import best_device
from facepin.training.tuning import common, patches

BASE_STEPS, STEPS_A_FACE = 300, 12
_BATCH = 32
_IBUG_POINTS = 68  # the known points start with these, and the mesh's follow
_MESH_NEIGHBOURS = 24
_RIDGE, _REACH = 0.02, 0.12  # a known point's weight is held down more the farther off it is
_REWEIGHTINGS = 4
_RATE, _TRUNK_FACTOR, _HOLD_WEIGHT = 2e-3, 0.05, 10.0
_VARIATION = Variation(loose_frame=0.1, covered=0.15, crowded=0, soft=0.05, smeared=0)


def known_points(answer: Answer) -> Tensor:
    """(N, 546, 2): iBUG's points, whose jaw follows the outline, and the mesh's."""
    assert answer.mesh is not None
    return torch.cat([answer.ibug, answer.mesh.points[..., :2]], dim=1)


class TunedNet(LandmarkNet):
    """The mesh's network, with a correction voted on for each new point."""

    mix: Tensor
    used: Tensor

    def __init__(self, start: LandmarkNet, weights: Complexes, nearest: np.ndarray) -> None:
        """`weights` and `nearest` are those of `fit_weights`."""
        super().__init__(copy.deepcopy(start.trunk), start.side, start.width, start.cells, True)
        self.load_state_dict(start.state_dict())
        self.requires_grad_(False).trunk.requires_grad_(True)
        used = np.flatnonzero(weights.any(axis=1))
        self.register_buffer("used", torch.tensor(used))
        self.register_buffer("mix", as_real_matrix(weights[used]))
        # A new point looks where the nearest of the 68 does, and inherits its confidence.
        self.corrections = VoteHead(start.width, start.cells, len(nearest))
        like = {name: values[nearest] for name, values in start.head.state_dict().items()}
        like["weight"][:, :2], like["bias"][:, :2] = 0, 0
        self.corrections.load_state_dict(like)
        self.corrections.anchored.zero_()

    def read(self, pixels: Tensor, cells: Tensor) -> Answer:
        answer = super().read(pixels, cells)
        moves, log_errors = self.corrections(cells).split([2, 1], dim=2)
        summed = known_points(answer).index_select(1, self.used).flatten(1) @ self.mix
        return answer._replace(
            points=summed.view_as(moves) + moves, log_errors=log_errors.flatten(1)
        )


class _TuningTask(LandmarkTask[Examples]):
    """Also holds the 68 points, the pose and the face score to the shipped ones, for tracking."""

    start: LandmarkNet

    def batch_loss(self, answer: Answer, batch: Batch[Examples]) -> Tensor:
        with torch.no_grad():
            shipped: Answer = self.start(batch.pixels)
        drift = distances(answer.ibug, shipped.ibug).mean(dim=1)
        drift = drift + 0.1 * distances(answer.rotation, shipped.rotation).mean(dim=1)
        face_scores = shipped.face_logits.sigmoid()
        face_loss = functional.binary_cross_entropy_with_logits(answer.face_logits, face_scores)
        held = _HOLD_WEIGHT * (drift * batch.labels.is_face).mean() + face_loss
        return point_loss(answer, batch.labels) + held


def fit_weights(known: Complexes, wanted: Complexes, faces: int) -> tuple[Complexes, np.ndarray]:
    """(J, K) weights that take (N, J) known points to (N, K), and the nearest of the 68 to each.

    The rows are repeated looks at `faces` faces. Each column sums to 1, so the result moves,
    turns and grows with the face.
    """
    weights = np.zeros((known.shape[1], wanted.shape[1]), np.complex64)
    nearest = np.zeros(wanted.shape[1], int)
    for point, column in enumerate(wanted.T):
        looks, goal = known[np.isfinite(column)], column[np.isfinite(column)]
        gaps = abs(looks - goal[:, None]).mean(axis=0)
        nearest[point], anchor = gaps[:_IBUG_POINTS].argmin(), gaps.argmin()
        near_on_mesh = _IBUG_POINTS + gaps[_IBUG_POINTS:].argsort()[:_MESH_NEIGHBOURS]
        used = np.concatenate([np.arange(_IBUG_POINTS), near_on_mesh])
        offsets = (looks[:, used] - looks[:, anchor, None]).astype(np.complex128)
        penalty = np.diag(_RIDGE * (1 + (gaps[used] / _REACH) ** 2)) * len(known) / faces
        rest, trust = goal - looks[:, anchor], np.ones(len(goal))
        for _ in range(_REWEIGHTINGS):  # so that a slip in one label does not drag the fit
            weighted = offsets.conj().T * (trust / trust.mean())
            fitted = np.linalg.solve(weighted @ offsets + penalty, weighted @ rest)
            misses = abs(rest - offsets @ fitted)
            trust = 1 / (misses + 0.3 * misses.mean() + 1e-6)
        weights[used, point] = fitted
        weights[anchor, point] += 1 - fitted.sum()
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

    start = common.shipped(mesh_net(), "landmarker-mesh")
    # People label the two sides a little differently, so the sums are fitted without flips.
    plain = LandmarkTask(start, labels.scheme, bank, taught, held_out, _BATCH, NO_VARIATION)
    net = TunedNet(start, *fit_weights(*_looks(plain, labelled[~held]), len(taught)))
    examples = Examples.join([(taught, 0.93), (_surroundings(taught), 0.07)])
    task = _TuningTask(net, labels.scheme, bank, examples, held_out, _BATCH, _VARIATION)
    task.start = start
    steps = BASE_STEPS + STEPS_A_FACE * len(taught)
    factors = {"trunk": _TRUNK_FACTOR}
    schedule = Schedule(
        steps=steps, learning_rate=_RATE, warm_up=20, rate_factors=factors, weight_decay=0
    )
    checkpoint = common.checkpoint_for(output, images)
    before, after, history = common.run(task, schedule, minutes, checkpoint)
    Shipped(net, task.error_factor()).export(labels.scheme, output, task.samples())
    checkpoint.unlink()
    outcome = common.Outcome(len(taught), int(held.sum()), before, after, history)
    return outcome, [image.path for image in lost]


@torch.no_grad()
def _looks(task: LandmarkTask[Examples], labelled: np.ndarray) -> tuple[Complexes, Complexes]:
    """The shipped points and the labels in many crops; enough to meet even the rarest point."""
    wanted = max(1024, 12 * len(labelled) / labelled.sum(axis=0).min())
    known, labels = [], []
    for _ in range(int(wanted / _BATCH)):
        batch = task.draw()
        known.append(known_points(task.net(batch.pixels)).cpu())
        labels.append(batch.labels.points.cpu())
    return to_complex(torch.cat(known)), to_complex(torch.cat(labels))


def _surroundings(faces: Examples) -> Examples:
    """Small frames anywhere in the patches, so that the face score is held on non-faces too."""
    others = faces[torch.arange(len(faces)).repeat(8)]
    others.centres = torch.rand_like(others.centres) * patches.SIDE
    others.axes = others.axes * (0.2 + 0.4 * torch.rand_like(others.weights))[:, None]
    others.is_face[:] = False
    return others
