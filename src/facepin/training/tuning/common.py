"""What tuning a landmarker and tuning a detector share."""

import copy
import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from facepin.datasets import LabelledImage
from facepin.engine.catalogue import WEIGHTS
from facepin.training.layers import Net, replace_all
from facepin.training.loop import History, Schedule, Task, fit

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 200
_FEWEST_TO_HOLD_OUT = 8
_DEFAULT_SECONDS = 200


class Outcome(NamedTuple):
    trained_on: int
    held_out: int
    """0 if there were too few pictures; the figures are then the training pictures'."""
    before: float
    after: float
    history: History


def shipped(net: Net, name: str) -> Net:
    """`net` with a shipped model's weights, and its batch statistics fixed.

    A few photos would give statistics that fit nothing else.
    """
    net.load_state_dict(load_file(WEIGHTS / f"{name}.safetensors"))
    replace_all(net, nn.BatchNorm2d, _FixedNorm)
    return net.eval()


class _FixedNorm(nn.BatchNorm2d):
    def __init__(self, norm: nn.BatchNorm2d) -> None:
        super().__init__(norm.num_features)
        self.load_state_dict(norm.state_dict())

    def train(self, mode: bool = True) -> "_FixedNorm":
        return super().train(False)


def held_out_mask(pictures: int) -> np.ndarray:
    """Whole pictures are held out, since the faces in one are alike."""
    count = min(round(_HELD_OUT_SHARE * pictures), _MOST_HELD_OUT)
    return np.random.default_rng(0).permutation(pictures) < count * (
        pictures >= _FEWEST_TO_HOLD_OUT
    )


def checkpoint_for(output: Path, images: Sequence[LabelledImage]) -> Path:
    """Named after the labels, so that a run on changed labels starts afresh."""
    digest = hashlib.sha256()
    for face in (face for image in images for face in image.faces):
        for values in (face.box, face.landmarks):
            digest.update(b"" if values is None else values.tobytes())
    return output.with_name(f"{output.stem}.{digest.hexdigest()[:8]}.checkpoint")


def run(
    task: Task, schedule: Schedule, minutes: float | None, checkpoint: Path
) -> tuple[float, float, History]:
    """Train for `minutes`, or else for the schedule's steps within a few minutes.

    Returns the held-out error before and after. If training does not lower it, it is undone.
    """
    start = copy.deepcopy(task.net).eval()
    with torch.no_grad():
        before = task.validate(start)
    limits = (_DEFAULT_SECONDS, schedule.steps) if minutes is None else (60 * minutes, math.inf)
    schedule = replace(schedule, seconds=limits[0], steps=limits[1], keep_best=True)
    history = fit(task, schedule, checkpoint)
    if not min(history.validation) < before:
        task.net.load_state_dict(start.state_dict())
    return before, min(before, *history.validation), history
