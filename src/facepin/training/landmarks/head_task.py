"""The loss of the shipped landmarkers: the 68 points, lids, pose, and the mesh if they have one."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin.schemes import Scheme
from facepin.training.landmarks.examples import HeadExamples
from facepin.training.landmarks.mesh_head import MeshAnswer, ramp
from facepin.training.landmarks.mesh_layout import ANCHORS, EYES, IRISES, MESH
from facepin.training.landmarks.net import Answer
from facepin.training.landmarks.spectacles import with_spectacles
from facepin.training.landmarks.task import (
    POINT_WEIGHT,
    Batch,
    LandmarkTask,
    confidence_loss,
    distances,
)
from facepin.training.tensors import constant

IBUG = Scheme.load("ibug68")
# Facing points of the upper and lower lid, for the right eye and then the left.
_IBUG_LIDS = (37, 38, 43, 44), (41, 40, 47, 46)
_MESH_LIDS = tuple(
    tuple(eye[i] for eye in EYES for i in side) for side in ((2, 3, 4, 5, 6), (14, 13, 12, 11, 10))
)
_IRIS_POINTS = IRISES[0] + IRISES[1]
_DEPTH_SCALE = 1.0, 1.0, 0.5  # depth is labelled less surely
_FIVE_SLACK = 0.03
_SPECTACLED = 0.14  # the share of crops
_LEAST_EYE_WIDTH = 0.06  # in face sizes; a narrower eye is seen edge on
# 0 for the right eye, 1 for the left, and 2 for the rest of the face.
_EYE_OF_EXPRESSION = tuple(
    2 if not name.startswith("eye") else int(name.endswith("Left")) for name in MESH.expressions
)

# Beside the mean error of the 68 points, whose weight is 1.
_WEIGHTS = {"five": 0.2, "lids": 0.3, "openings": 0.055, "pose": 0.1}
_MESH_WEIGHTS = {
    "mesh": 0.5,
    "anchors": 0.5,
    "lids": 0.25,
    "openings": 0.055,
    "irises": 0.3,
    "expressions": 0.12,
    "uncovered": 0.015,
}


class HeadTask(LandmarkTask[HeadExamples]):
    def batch_loss(self, answer: Answer, batch: Batch[HeadExamples]) -> Tensor:
        labels = batch.labels
        covered = batch.occluders.hide(labels.points.nan_to_num()) | (labels.uncovered == 0)
        # A covered eye must not teach that eyes open and shut together.
        eyes_seen = ~covered[:, 36:48].view(-1, 2, 6).any(dim=2) & labels.is_face[:, None]
        groups = (constant(group, covered.device) for group in IBUG.five or ())
        five = torch.stack([answer.points[:, group].mean(dim=1) for group in groups], dim=1)
        five_known = labels.five[..., 0].isfinite() & labels.is_face[:, None]
        losses = {
            "five": (distances(five, labels.five) - _FIVE_SLACK).relu() * five_known,
            "lids": _gap_misses(answer.points, labels.points, _IBUG_LIDS) * eyes_seen,
            "openings": _opening_loss(answer.points, labels.points, IBUG, labels) * eyes_seen,
            "pose": _angles(answer.rotation, labels.rotation) * labels.is_face,
        }
        total = _weighted_sum(losses, _WEIGHTS)
        if answer.mesh is not None:
            total += _weighted_sum(_mesh_losses(answer.mesh, batch, eyes_seen), _MESH_WEIGHTS)
        return super().batch_loss(answer, batch) + POINT_WEIGHT * total

    def _dressed(self, pixels: Tensor, labels: HeadExamples) -> Tensor:
        if count := int(_SPECTACLED * len(pixels)):
            rows = slice(count, 2 * count)  # the first and the last crops get other changes
            eyes = labels.points[rows, 36:48].nan_to_num().view(-1, 2, 6, 2).mean(dim=2)
            pixels[rows] = with_spectacles(pixels[rows], eyes)
        return pixels

    @torch.no_grad()
    def held_out_errors(self, net: nn.Module) -> dict[str, float]:
        """Mean errors in percent of the face's size, or in degrees."""
        batches = []
        for answer, labels in self.held_out_answers(net):
            errors = {
                "points": 100 * distances(answer.points, labels.points),
                "lids": 100 * _gap_misses(answer.points, labels.points, _IBUG_LIDS),
                "pose": _angles(answer.rotation, labels.rotation).rad2deg(),
            }
            if answer.mesh is not None:
                misses = 100 * distances(answer.mesh.points[..., :2], labels.mesh[..., :2])
                scores = answer.mesh.expression_logits.sigmoid()
                errors["mesh"], errors["pupils"] = misses, misses[:, [iris[0] for iris in IRISES]]
                errors["expressions"] = 100 * (scores - labels.expressions).abs()
            batches.append({name: float(values.mean()) for name, values in errors.items()})
        return {name: sum(batch[name] for batch in batches) / len(batches) for name in batches[0]}


def _weighted_sum(losses: dict[str, Tensor], weights: dict[str, float]) -> Tensor:
    return torch.stack([weights[name] * loss.mean() for name, loss in losses.items()]).sum()


def _mesh_losses(
    answer: MeshAnswer, batch: Batch[HeadExamples], eyes_seen: Tensor
) -> dict[str, Tensor]:
    labels, device = batch.labels, eyes_seen.device
    anchors, irises = constant(ANCHORS, device), constant(_IRIS_POINTS, device)
    is_face, slack = labels.is_face[:, None], labels.mesh_slack[:, None]
    scale, truth = constant(_DEPTH_SCALE, device), labels.mesh.nan_to_num()
    misses = distances(answer.points * scale, truth * scale)
    flat_misses = distances(answer.points[..., :2], truth[..., :2])
    anchor_misses = distances(answer.anchors * scale, truth[:, anchors] * scale)
    # The labels are a model's, and smoother than the truth: their own error is added.
    confidence = confidence_loss(flat_misses[:, anchors] + slack, answer.log_errors)

    expression_loss = functional.binary_cross_entropy_with_logits(
        answer.expression_logits, labels.expressions, reduction="none"
    )
    by_eye = constant(_EYE_OF_EXPRESSION, device)
    expression_seen = functional.pad(eyes_seen, (0, 1), value=True)[:, by_eye] & is_face
    return {
        "mesh": (misses - slack).relu() * is_face,
        "anchors": ((anchor_misses - slack).relu() + confidence) * is_face,
        "lids": _gap_misses(answer.points[..., :2], truth[..., :2], _MESH_LIDS) * eyes_seen,
        "openings": _opening_loss(answer.points[..., :2], truth[..., :2], MESH, labels) * eyes_seen,
        "irises": flat_misses[:, irises].view(-1, 2, len(IRISES[0])).mean(dim=2) * eyes_seen,
        "expressions": expression_loss * expression_seen * labels.expression_weights,
        "uncovered": cover_loss(answer, batch),
    }


def cover_loss(answer: MeshAnswer, batch: Batch[HeadExamples]) -> Tensor:
    """(N, A): the loss on whether each anchor is covered."""
    labels = batch.labels
    anchors = labels.mesh[:, constant(ANCHORS, labels.mesh.device), :2].nan_to_num()
    # An anchor is covered as the nearest of the 68 is, if one is near.
    gaps = (anchors[:, :, None] - labels.points.nan_to_num()[:, None]).norm(dim=3)
    gap, nearest = gaps.min(dim=2)
    uncovered = labels.uncovered.gather(1, nearest)
    uncovered = torch.where((gap > 0.06) & (uncovered == 0), torch.nan, uncovered)
    uncovered = torch.where(batch.occluders.hide(anchors), 0, uncovered)
    losses = functional.binary_cross_entropy_with_logits(
        answer.uncovered_logits, uncovered.nan_to_num(), reduction="none"
    )
    return losses * (uncovered.isfinite() & labels.is_face[:, None])


def _gap_misses(found: Tensor, labels: Tensor, lids: tuple[tuple[int, ...], ...]) -> Tensor:
    """(N, 2): the error of the gap between each eye's lids."""
    upper, lower = (constant(side, found.device) for side in lids)
    misses = distances(found[:, upper] - found[:, lower], labels[:, upper] - labels[:, lower])
    return misses.view(len(found), 2, -1).mean(dim=2)


def _opening_loss(found: Tensor, truth: Tensor, scheme: Scheme, labels: HeadExamples) -> Tensor:
    """(N, 2): the error of each eye's aspect ratio.

    Shut eyes and unequal ones are so rare that it would pay to guess the usual, so they count more.
    """
    found, truth = _aspect_ratios(found, scheme), _aspect_ratios(truth.nan_to_num(), scheme)
    misses = found - truth
    shut, unequal = ramp(truth, 0.2, 0.1), ramp(truth.diff().abs(), 0.05, 0.15)
    losses = misses.abs() * (0.3 + 2 * (shut + unequal)) + 2 * misses.diff().abs() * unequal
    return losses * ramp(labels.rotation[:, 2, 2:], 0.55, 0.75)  # both eyes face the camera


def _aspect_ratios(points: Tensor, scheme: Scheme) -> Tensor:
    """(N, 2): each eye's height over its width."""
    assert scheme.five is not None
    eyes = points[:, constant(scheme.five[:2], points.device)].flatten(0, 1)
    ends, other_ends = (constant(side, points.device) for side in ((0, 1, 2), (3, 5, 4)))
    width, *heights = distances(eyes[:, ends], eyes[:, other_ends]).unbind(dim=1)
    return ((heights[0] + heights[1]) / 2 / width.clamp_min(_LEAST_EYE_WIDTH)).view(-1, 2)


def _angles(found: Tensor, labels: Tensor) -> Tensor:
    """(N,): the chordal distance between rotations, which is near their angle in radians."""
    return ((found - labels.nan_to_num()).square().sum(dim=(1, 2)) / 2 + 1e-5).sqrt()
