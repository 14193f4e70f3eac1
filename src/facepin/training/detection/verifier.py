"""The verifiers' networks, which judge and refit one candidate at a time."""

import json
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from torch import Tensor, nn

from facepin.engine.detection.verifier import VERIFIER_KEY, VerifierSettings
from facepin.engine.model_file import METADATA_KEY
from facepin.files import atomic
from facepin.geometry import Pixels
from facepin.training.detection.net import WIDTHS, DetectorNet
from facepin.training.export import export
from facepin.training.layers import PatchStem, conv_bn_relu, for_export, stage
from facepin.training.tensors import constant

OUTPUTS = 15
_SHAPE_UNIT = 0.1
_UNITS = (1.0,) + (_SHAPE_UNIT,) * (OUTPUTS - 1)
# What an untrained head gives, in candidate sizes.
_USUAL_BOX = -0.44, -0.57, 0.44, 0.57
_USUAL_POINTS = -0.2, -0.11, 0.2, -0.11, 0, 0.1, -0.16, 0.29, 0.16, 0.29
_USUAL_FACE = (0.0, *_USUAL_BOX, *_USUAL_POINTS)


class Verdict(NamedTuple):
    """Lengths are in candidate sizes, from the crop's centre."""

    logits: Tensor
    """(N,): does the box overlap a face's by a half?"""
    boxes: Tensor
    """(N, 4)."""
    points: Tensor
    """(N, 5, 2)."""


class VerifierNet(nn.Module):
    """(N, side, side, 3) upright crops, `margin` times the candidate's size, to a `Verdict`."""

    def __init__(self, trunk: nn.Module, features: int, side: int, margin: float) -> None:
        super().__init__()
        self.trunk, self.side, self.margin = trunk, side, margin
        self.head = nn.Linear(features, OUTPUTS)
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: Tensor) -> Verdict:
        features = self.trunk(pixels).permute(0, 2, 3, 1).flatten(1)
        with torch.autocast(pixels.device.type, enabled=False):
            values = self.head(features.float()) * constant(_UNITS, pixels.device)
        logits, boxes, points = (values + constant(_USUAL_FACE, pixels.device)).split([1, 4, 10], 1)
        return Verdict(logits.flatten(), boxes, points.reshape(-1, 5, 2))


def fast_verifier() -> VerifierNet:
    trunk = nn.Sequential(PatchStem(32), conv_bn_relu(32, 32), stage(32, 64, 3), stage(64, 96, 2))
    return VerifierNet(trunk, features=96 * 3 * 3, side=40, margin=2.0)


class _SearchTrunk(nn.Module):
    """The search network's layers, under the same names, so that they can start from it.

    They then see every candidate at the one size that suits their middle grid.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        search = DetectorNet()
        self.stem, self.down8, self.down16 = search.stem, search.down8, search.down16
        self.down32, self.up16 = search.down32, search.up16
        self.neck = conv_bn_relu(WIDTHS[2], width, stride=2)

    def forward(self, pixels: Tensor) -> Tensor:
        by16 = self.down16(self.down8(self.stem(pixels)))
        features: Tensor = self.neck(self.up16(self.down32(by16), by16))
        return features


def accurate_verifier() -> VerifierNet:
    return VerifierNet(_SearchTrunk(128), features=128 * 3 * 3, side=96, margin=2.4)


def export_verifier(net: VerifierNet, path: Path, samples: Sequence[Pixels]) -> float:
    return export(
        for_export(net, one_size=True),
        path,
        {"kind": "verifier"},
        samples,
        output_names=("logit", "box", "keypoints"),
        stays_float=lambda name: "/trunk" not in name,
        from_pixels=True,
    )


def attach_verifier(detector: Path, verifier: bytes, settings: VerifierSettings) -> None:
    """Put the content of a verifier's file into a detector's file, in place of any that it has."""
    model = onnx.load(detector)
    texts = {entry.key: entry.value for entry in model.metadata_props}
    metadata = json.loads(texts[METADATA_KEY]) | {"verifier": settings._asdict()}
    texts = {METADATA_KEY: json.dumps(metadata), VERIFIER_KEY: b64encode(verifier).decode()}
    onnx.helper.set_model_props(model, texts)
    with atomic(detector) as draft:
        draft.write_bytes(model.SerializeToString())
