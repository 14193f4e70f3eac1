"""The outputs of the `mesh` file that follow from the network's by geometry."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facepin.training.landmarks.mesh_head import JAW, mixed, nearly_frontal, ramp
from facepin.training.landmarks.mesh_layout import EYES, IRISES, MESH, SURFACE
from facepin.training.landmarks.net import Answer, LandmarkNet
from facepin.training.landmarks.shipping import Shipped
from recipes import arrays

# In centimetres, from ICT-FaceKit's head: how far an eyeball's centre lies behind the middle of the
# eye's corners and behind the iris, and the distance between the eyes' outer corners.
_EYEBALL_DEPTH, _EYEBALL_RADIUS, _EYES_WIDTH = 0.47, 1.15, 9.0
_LEAST_SEEN = 0.3  # of the two eyes' weights together


def _selecting(groups) -> Tensor:
    """(G, 478): the weights that give the mean point of each group."""
    weights = torch.zeros(len(groups), len(MESH))
    for row, group in zip(weights, groups, strict=True):
        row[list(group)] = 1 / len(group)
    return weights


class ShippedMesh(Shipped):
    output_names = (*Shipped.output_names, "depth", "visibility", "expressions", "gaze")

    def __init__(self, net: LandmarkNet, error_factor: float, model: arrays.Table) -> None:
        super().__init__(net, error_factor)
        head = self.net.mesh_head
        nearness = head.spread.relu().square()
        self._near = nearness / nearness.sum(dim=1, keepdim=True)
        self._jaw = functional.pad(
            torch.tensor(model["mix"][:JAW]).float(), (0, len(MESH) - SURFACE)
        )
        self._jaw_pull = head.pull[:, :JAW].contiguous()
        eye_normals = [model["normals"][list(eye)].mean(axis=0) for eye in EYES]
        normals = np.vstack([model["normals"], np.repeat(eye_normals, len(IRISES[0]), axis=0)])
        self._normals = torch.tensor(normals).float()
        corners = [(eye[0], eye[8]) for eye in EYES]
        pupils, outer = ([group[:1] for group in groups] for groups in (IRISES, EYES))
        self._iris_offsets = _selecting(pupils) - _selecting(corners)
        self._across = _selecting(outer).diff(dim=0)
        self._eyes = _selecting(EYES)
        self._blinks = torch.tensor(
            [MESH.expressions.index(f"eyeBlink{s}") for s in ("Right", "Left")]
        )
        self.eyeballs = torch.tensor([[0, 0, _EYEBALL_DEPTH]] * 2)
        """Each centre, from the middle of its eye's corners, on the head's axes."""

    def outputs(self, answer: Answer) -> dict[str, Tensor]:
        mesh, rotation = answer.mesh, answer.rotation
        flat, depth = mesh.points.split([2, 1], dim=2)
        # On a head that is slightly turned, the mesh's edge stays on the face's outline.
        to_outline = (answer.ibug[:, :JAW] - mixed(self._jaw, flat)) * nearly_frontal(rotation)[
            ..., None
        ]
        facing = -(rotation[:, 2] @ self._normals.T)
        visibility = (mesh.uncovered_logits.sigmoid() @ self._near.T) * ramp(facing, -0.25, 0.25)
        expressions = mesh.expression_logits.sigmoid()
        outputs = super().outputs(answer)
        return outputs | {
            "landmarks": flat + mixed(self._jaw_pull, to_outline),
            "confidence": self.confidence(self.log_errors(answer)),
            "depth": depth.flatten(1),
            "visibility": visibility,
            "expressions": expressions,
            "gaze": self._gaze(answer, visibility, expressions, outputs["frame"][:, 1]),
        }

    def log_errors(self, answer: Answer) -> Tensor:
        """(N, 478), from those of the anchors near each point."""
        return answer.mesh.log_errors @ self._near.T

    def iris_offsets(self, answer: Answer) -> Tensor:
        """(N, 2, 2): each iris from its eyeball's centre, in centimetres, as the camera sees it."""
        points = answer.mesh.points
        centimetre = mixed(self._across, points).norm(dim=2, keepdim=True) / _EYES_WIDTH
        centres = (answer.rotation[:, :2] @ self.eyeballs.T).transpose(1, 2)
        return mixed(self._iris_offsets, points)[..., :2] / centimetre - centres

    def _gaze(
        self, answer: Answer, visibility: Tensor, expressions: Tensor, axis: Tensor
    ) -> Tensor:
        """(N, 2) yaw and pitch of both eyes together, with the face's roll taken off."""
        open_eyes = ramp(expressions.index_select(1, self._blinks), 0.7, 0.5)
        weights = ramp(visibility @ self._eyes.T, 0.4, 0.8) * open_eyes + 1e-6
        seen = weights.sum(dim=1, keepdim=True)
        x, y = (
            (weights[:, None] @ self.iris_offsets(answer))[:, 0] / seen / _EYEBALL_RADIUS
        ).split(1, 1)
        cos, sin = (axis / axis.norm(dim=1, keepdim=True)).split(1, dim=1)
        pitch = (sin * x - cos * y).clamp(-0.99, 0.99).asin()
        yaw = ((cos * x + sin * y) / pitch.cos()).clamp(-1, 1).asin()
        # 0 / 0 is NaN. The quantiser would refuse one that came out of a `where`.
        is_seen = (seen > _LEAST_SEEN).float()
        return torch.cat([yaw, pitch], dim=1) * (is_seen * (180 / np.pi)) / is_seen
