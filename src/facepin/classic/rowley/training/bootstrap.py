"""Training with non-faces that the networks pick themselves, by being wrong about them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from facepin.classic.rowley.preprocessing import cut_preprocessed, preprocess
from facepin.classic.rowley.pyramid import pyramid
from facepin.classic.rowley.training.networks import FieldNetworks
from facepin.geometry import Pixels

RANDOM_NON_FACES, MAX_ADDED_PER_PICTURE = 1000, 250
_BATCH = 128  # faces, and as many non-faces
_MAX_NON_FACES = 150_000
_STEPS_PER_PICTURE = 6
_FALSE_POSITIVE_RATE = 0.01


class NonFaces:
    """One network's negative examples. When it is full, the oldest give way."""

    def __init__(self, side: int, random: np.random.Generator) -> None:
        self._windows = np.empty((_MAX_NON_FACES, side, side), np.uint8)
        self._random, self._added = random, 0
        self.add(preprocess(random.integers(0, 256, (RANDOM_NON_FACES, side, side), np.uint8)))

    def __len__(self) -> int:
        return min(self._added, _MAX_NON_FACES)

    def add(self, windows: Pixels) -> None:
        self._windows[(self._added + np.arange(len(windows))) % _MAX_NON_FACES] = windows
        self._added += len(windows)

    def sample(self, count: int) -> Pixels:
        """Random ones, of which every second is mirrored."""
        windows: Pixels = self._windows[self._random.integers(len(self), size=count)]
        windows[::2] = windows[::2, :, ::-1]
        return windows


class Bootstrap:
    """The task: every few steps, scan one more picture for false detections."""

    def __init__(
        self,
        net: FieldNetworks,
        faces: Pixels,
        scenery: Iterator[Pixels],
        held_out: tuple[Pixels, Pixels],
        random: np.random.Generator,
        *,
        stride: int,
        face_weight: float,
    ) -> None:
        """`faces`, and the faces and non-faces of `held_out`, are preprocessed windows."""
        self.net, self._faces, self._scenery, self._random = net, faces, scenery, random
        self._held_out, self._stride = held_out, stride
        self.non_faces = [NonFaces(net.side, random) for _ in net.weights]
        self._steps, self._face_weight = 0, face_weight

    def loss(self) -> Tensor:
        self._steps += 1
        if self._steps % _STEPS_PER_PICTURE == 0:
            self.collect_false_detections(next(self._scenery))
        batches = [
            (self._faces[self._random.integers(len(self._faces), size=_BATCH)], own.sample(_BATCH))
            for own in self.non_faces
        ]
        sums = self.net(torch.from_numpy(np.array(batches)).flatten(1, 2))
        # Cross-entropy against 1 and -1, bounded for faces: some are too poor to learn from.
        on_faces, on_non_faces = sums.split(_BATCH, dim=1)
        face_loss = 2 - 2 * torch.exp(-softplus(-2 * on_faces) / 2)
        loss: Tensor = (self._face_weight * face_loss + softplus(2 * on_non_faces)).mean()
        return loss / (1 + self._face_weight)

    def validate(self, net: nn.Module) -> float:
        """The share of faces lost by a threshold that lets 1% of the non-faces through."""
        faces, others = (net(torch.from_numpy(windows)[None]) for windows in self._held_out)
        thresholds = others.quantile(1 - _FALSE_POSITIVE_RATE, dim=1, keepdim=True)
        return float((faces < thresholds).float().mean())

    def collect_false_detections(self, image: Pixels) -> None:
        """Hard negative mining: scan a picture without faces, and keep what each network finds."""
        networks, side = self.net.compiled(), self.net.side
        found: list[list[Pixels]] = [[np.empty((0, side, side), np.uint8)] for _ in self.non_faces]
        for level in pyramid(image):
            for y, x in level.grid(self._stride):
                corners = level.corners(y, x, side)
                for own, sums in zip(found, networks.sums(level.padded, corners), strict=True):
                    own.append(cut_preprocessed(level.padded, corners[sums > 0], side))
        for non_faces, own in zip(self.non_faces, found, strict=True):
            windows = np.concatenate(own)
            non_faces.add(windows[self._random.permutation(len(windows))[:MAX_ADDED_PER_PICTURE]])
