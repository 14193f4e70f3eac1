"""The verifier's network and loss."""

import json
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin.engine.detection.verifier import VERIFIER_KEY, VerifierSettings
from facepin.engine.model_file import FORMAT_VERSION, METADATA_KEY
from facepin.files import atomic
from facepin.geometry import Pixels
from facepin.training.augment import vary_light
from facepin.training.export import export
from facepin.training.layers import PatchStem, baked, stage, unit
from facepin.training.tensors import BatchRandom, constant

_UNITS = (1.0, 0.1, 0.1, 0.1, 0.1)
_RELIT = 0.4


class VerifierNet(nn.Module):
    """(N, 40, 40, 3) pixels to (N, 5): a logit, and the move of each edge in box sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(PatchStem(32), unit(32, 32), stage(32, 64, 3), stage(64, 96, 2))
        self.head = nn.Linear(96 * 3 * 3, len(_UNITS))
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        values: Tensor = self.head(self.trunk(pixels).permute(0, 2, 3, 1).flatten(1))
        return values.float() * constant(_UNITS, values.device)


class Candidates(NamedTuple):
    """Detections, right and wrong."""

    crops: Tensor
    """(N, 40, 40, 3) bytes."""
    overlaps: Tensor
    """(N,): with the nearest label."""
    moves: Tensor
    """(N, 4): from each edge to that label's; NaN where there is nothing to learn."""


class VerifierTask:
    def __init__(
        self, net: VerifierNet, taught: Candidates, held_out: Candidates, batch_size: int
    ) -> None:
        self.net = net.to(taught.crops.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._taught, self._held_out = taught, held_out
        self._dice = BatchRandom(batch_size, taught.crops.device)

    def loss(self) -> Tensor:
        return _loss(self.net, self.draw())

    def validate(self, net: nn.Module) -> float:
        return float(_loss(net, self._held_out))

    def samples(self) -> list[Pixels]:
        """Training crops for export."""
        return [self.draw().crops.round().byte().cpu().numpy() for _ in range(4)]

    def draw(self) -> Candidates:
        """The first half is mirrored, and a stretch round the middle is relit."""
        count = self._dice.count
        rows = torch.randint(len(self._taught.crops), (count,), device=self._dice.device)
        crops, overlaps, moves = (values[rows] for values in self._taught)
        half, reach = count // 2, int(count * _RELIT / 2)
        crops[:half] = crops[:half].flip(2)
        left, top, right, bottom = moves[:half].T
        moves[:half] = torch.stack([-right, top, -left, bottom], dim=1)
        crops, relit = crops.float(), slice(half - reach, half + reach)
        crops[relit] = vary_light(crops[relit], 1)
        return Candidates(crops, overlaps, moves)


def _loss(net: nn.Module, batch: Candidates) -> Tensor:
    answers: Tensor = net(batch.crops.float())
    goal = ((batch.overlaps - 0.47) / 0.05).sigmoid()  # a box counts from an overlap of a half
    misses = (answers[:, 1:] - batch.moves.nan_to_num()).abs() * batch.moves.isfinite()
    return functional.binary_cross_entropy_with_logits(answers[:, 0], goal) + 2 * misses.mean()


def export_verifier(
    net: VerifierNet, path: Path, samples: Sequence[Pixels], settings: VerifierSettings
) -> float:
    return export(
        baked(net),
        path,
        {"kind": "verifier", **settings._asdict()},
        samples,
        stays_float=lambda name: "/trunk" not in name,
        from_pixels=True,
    )


def attach_verifier(detector: Path, verifier: bytes) -> None:
    """Put the content of a verifier's file into a detector's file, in place of any that it has."""
    model = onnx.load(detector)
    own = _metadata(onnx.load_from_string(verifier))
    settings = {name: own[name] for name in VerifierSettings._fields}
    metadata = _metadata(model) | {"format": FORMAT_VERSION, "verifier": settings}
    texts = {METADATA_KEY: json.dumps(metadata), VERIFIER_KEY: b64encode(verifier).decode()}
    onnx.helper.set_model_props(model, texts)
    with atomic(detector) as draft:
        draft.write_bytes(model.SerializeToString())


def _metadata(model: onnx.ModelProto) -> dict[str, Any]:
    texts = {entry.key: entry.value for entry in model.metadata_props}
    metadata: dict[str, Any] = json.loads(texts[METADATA_KEY])
    return metadata
