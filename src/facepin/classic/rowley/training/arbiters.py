"""Training the networks that arbitrate between the three detection networks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from facepin.classic.rowley.arbitration import HIDDEN_UNITS, detection_counts
from facepin.classic.rowley.detections import Detections
from facepin.classic.rowley.network import Networks
from facepin.classic.rowley.pyramid import STEP, pyramid, zooms
from facepin.classic.rowley.scan import scan_everywhere
from facepin.classic.rowley.system import NETWORKS
from facepin.classic.rowley.training.faces import varied
from facepin.geometry import Floats, Pixels

_BATCH = 256
_SCENE_SIDE = 40
_COUNT_SCALE = 3.0  # counts reach 9, which would saturate units of the usual first weights


class Arbiter(nn.ModuleList):
    """With two hidden layers, the first is also connected straight to the output."""

    def __init__(self, hidden_layers: int) -> None:
        layers, width = [], 3 * NETWORKS
        for _ in range(hidden_layers):
            layers.append(nn.Linear(width, HIDDEN_UNITS))
            width = HIDDEN_UNITS
        layers.append(nn.Linear(hidden_layers * HIDDEN_UNITS if hidden_layers else width, 1))
        layers[0].weight.data /= _COUNT_SCALE
        super().__init__(layers)

    def forward(self, counts: Tensor) -> Tensor:
        *layers, output = self
        values, hidden = counts, []
        for layer in layers:
            values = torch.tanh(layer(values))
            hidden.append(values)
        sums: Tensor = output(torch.cat(hidden or [counts], dim=1))[:, 0]
        return sums


@dataclass
class ArbiterTask:
    """Telling faces from non-faces by the networks' detections round them."""

    net: Arbiter
    faces: Tensor
    others: Tensor
    """Like `faces`, (N, 9) detection counts."""

    def loss(self) -> Tensor:
        faces, others = (x[torch.randint(len(x), (_BATCH,))] for x in (self.faces, self.others))
        return (softplus(-2 * self.net(faces)) + softplus(2 * self.net(others))).mean() / 2

    def validate(self, net: nn.Module) -> float:
        """On the training examples, which outnumber the weights by far."""
        false_negative_rate = (net(self.faces) < 0).float().mean()
        false_positive_rate = (net(self.others) > 0).float().mean()
        return float(false_negative_rate + false_positive_rate) / 2


def counts_at_faces(networks: Networks, patches: Pixels, random: np.random.Generator) -> Floats:
    """The arbiters' inputs at the window nearest to each face, where any network sees it."""
    rows = [np.empty((0, 3 * NETWORKS), np.float32)]
    middle = round(_SCENE_SIDE / STEP / 2)  # of level 1, where the face fills a window
    for patch in patches:
        found = _scanned(networks, varied(patch, _SCENE_SIDE, 0.5, random, zoom=STEP))
        nearest = (found.places == (1, middle, middle)).all(axis=1)
        rows.append(detection_counts(found)[nearest])
    return _where_seen(rows)


def counts_in_scenery(networks: Networks, scenery: Iterable[Pixels]) -> Floats:
    """The arbiters' inputs at every false detection."""
    return _where_seen([detection_counts(_scanned(networks, image)) for image in scenery])


def _scanned(networks: Networks, image: Pixels) -> Detections:
    parts = (part for level in pyramid(image) for part in scan_everywhere(level, networks))
    return Detections.join(parts, len(networks), zooms(*image.shape[::-1]))


def _where_seen(rows: list[Floats]) -> Floats:
    counts = np.concatenate(rows)
    seen: Floats = counts[counts.any(axis=1)]
    return seen
