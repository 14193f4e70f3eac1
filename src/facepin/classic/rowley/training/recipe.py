"""From the data folder to the two model files."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from facepin import datasets
from facepin.classic.rowley.arbitration import HIDDEN_LAYERS
from facepin.classic.rowley.kernels import CANDIDATE_SIDE, SIDE
from facepin.classic.rowley.preprocessing import cut_preprocessed, preprocess
from facepin.classic.rowley.pyramid import pyramid
from facepin.classic.rowley.system import NETWORKS, System
from facepin.classic.rowley.training.arbiters import (
    Arbiter,
    ArbiterTask,
    counts_at_faces,
    counts_in_scenery,
)
from facepin.classic.rowley.training.bootstrap import Bootstrap
from facepin.classic.rowley.training.faces import aligned_patches, variants
from facepin.classic.rowley.training.networks import WEIGHT_NAMES, FieldNetworks, whitened
from facepin.classic.rowley.training.scenery import endless_scenery
from facepin.datasets import LabelledImage
from facepin.errors import LabelError
from facepin.geometry import Pixels
from facepin.training.export import export
from facepin.training.loop import Schedule, fit

FACE_SETS = "mtfl", "300w-train", "wider-train"
SCENERY_SETS = "scenery", "wider-train"  # in which every face has a box
_HELD_OUT_EVERY = 10
_CANDIDATE_SHARE = 0.04  # of the scenery's windows; the fast variant's time grows with it


class Plan(NamedTuple):
    """The shape and training of one set of networks."""

    title: str
    side: int
    networks: int
    copies: int
    steps: int
    stride: int
    """Between the windows that the bootstrap tries: close ones would teach it little more."""
    face_weight: float
    """Above 1, more windows pass as faces in training, so the bootstrap has more to learn from."""


DETECTORS = Plan("20 x 20 networks", SIDE, NETWORKS, 3, 60_000, stride=4, face_weight=4)
CANDIDATE = Plan("candidate network", CANDIDATE_SIDE, 1, 6, 24_000, stride=12, face_weight=2)


@dataclass
class Examples:
    """Patches with aligned faces, and the pictures from which non-faces are taken."""

    patches: Pixels
    scenery: list[LabelledImage]


def train(
    data: Path, full: Path, fast: Path, effort: float = 1.0, copies: int = 3, seed: int = 0
) -> None:
    """Write the full detector and its fast variant."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    training, held_out = read_examples(data)
    networks = train_networks(DETECTORS._replace(copies=copies), training, held_out, effort, random)
    parts = {"networks": networks, **train_arbiters(networks, training, effort, random)}
    write(full, parts, System())
    candidate = train_networks(CANDIDATE, training, held_out, effort, random)
    calibrate(candidate, training, effort, random)
    write(fast, {**parts, "candidate": candidate}, System())


def read_examples(data: Path) -> tuple[Examples, Examples]:
    """Those to train on, and those of every tenth picture, held out."""
    labels = {
        name: datasets.read(data / name / "labels.jsonl") for name in FACE_SETS + SCENERY_SETS
    }
    scenery = [image for name in SCENERY_SETS for image in labels[name].images]
    patches = [found for name in FACE_SETS for found in aligned_patches(labels[name].confirmed())]
    if min(len(patches), len(scenery)) < 2:
        raise LabelError(
            f"{data}: training needs two or more pictures with frontal faces and two or more of "
            f"scenery; got {len(patches)} and {len(scenery)}"
        )
    every = slice(None, None, _HELD_OUT_EVERY)
    held_out = Examples(np.concatenate(patches[every]), scenery[every])
    del patches[every], scenery[every]
    return Examples(np.concatenate(patches), scenery), held_out


def train_networks(
    plan: Plan, training: Examples, held_out: Examples, effort: float, random: np.random.Generator
) -> FieldNetworks:
    """Train by the paper's bootstrap."""
    net = FieldNetworks(plan.side, plan.networks, plan.copies)
    faces = preprocess(variants(training.patches, plan.side, random))
    held_out_windows = (
        preprocess(variants(held_out.patches, plan.side, random, count=1)),
        _some_windows(_pictures(held_out, 100 * effort, random), plan.side),
    )
    task = Bootstrap(
        net,
        faces,
        endless_scenery(training.scenery, random),
        held_out_windows,
        random,
        stride=plan.stride,
        face_weight=plan.face_weight,
    )
    with whitened(net, faces[random.integers(len(faces), size=5000)]):
        fit(task, _schedule(plan.steps * effort, rate=6e-3), title=plan.title)
    net.output_biases.data -= np.log(plan.face_weight) / 2  # the odds that the weight had added
    return net


def calibrate(
    candidate: FieldNetworks, training: Examples, effort: float, random: np.random.Generator
) -> None:
    """Shift the output so that a set share of the scenery's windows are candidates."""
    windows = _some_windows(_pictures(training, 300 * effort, random), candidate.side)
    with torch.no_grad():
        sums = torch.cat([candidate(part[None])[0] for part in torch.tensor(windows).split(4096)])
        candidate.output_biases.sub_(sums.quantile(1 - _CANDIDATE_SHARE))


def train_arbiters(
    networks: FieldNetworks, training: Examples, effort: float, random: np.random.Generator
) -> dict[str, nn.Module]:
    """Each arbitration network, by name."""
    compiled = networks.compiled()
    patches = random.permutation(training.patches)[: 1 + int(4000 * effort)]
    faces = torch.from_numpy(counts_at_faces(compiled, patches, random))
    others = torch.from_numpy(counts_in_scenery(compiled, _pictures(training, 60 * effort, random)))
    arbiters: dict[str, nn.Module] = {}
    for name, hidden_layers in HIDDEN_LAYERS.items():
        arbiters[name] = net = Arbiter(hidden_layers)
        task = ArbiterTask(net, faces, others)
        fit(task, _schedule(3000 * effort, rate=1e-2, validations=1), title=f"{name} arbiter")
    return arbiters


def write(path: Path, parts: dict[str, nn.Module], system: System) -> None:
    """Export the networks as one model file, whose default choices are `system`."""
    bundle = _Bundle(parts)
    metadata = {"kind": "rowley", "system": asdict(system), "weights": bundle.names}
    sample = preprocess(np.random.default_rng(0).integers(0, 256, (8, SIDE, SIDE), np.uint8))
    export(bundle, path, metadata, [sample.astype(np.float32)], int8=False)


class _Bundle(nn.ModuleDict):
    """The 20 x 20 networks' outputs, then every weight, for the compiled scan to use."""

    @property
    def names(self) -> list[str]:
        return [
            f"{part}.{name}"
            for part, net in self.items()
            for name in (WEIGHT_NAMES if isinstance(net, FieldNetworks) else net.state_dict())
        ]

    def forward(self, windows: Tensor) -> tuple[Tensor, ...]:
        outputs = torch.tanh(self["networks"](windows[None])).T
        return outputs, *(self.get_parameter(name).clone() for name in self.names)


def _schedule(steps: float, rate: float, validations: int = 10) -> Schedule:
    return Schedule(
        steps=max(1, round(steps)),
        optimiser="adam",
        learning_rate=rate,
        weight_decay=0.03,
        validations=validations,
        mixed_precision=False,
    )


def _pictures(examples: Examples, count: float, random: np.random.Generator) -> Iterator[Pixels]:
    return islice(endless_scenery(examples.scenery, random), 1 + int(count))


def _some_windows(pictures: Iterator[Pixels], side: int) -> Pixels:
    windows = [
        cut_preprocessed(level.padded, level.corners(y, x, side), side)
        for picture in pictures
        for level in pyramid(picture)
        for y, x in level.grid(40)
    ]
    if not windows:
        raise LabelError("the scenery's pictures are smaller than a window")
    return np.concatenate(windows)
