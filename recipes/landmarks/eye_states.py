"""A small classifier that says whether each collected eye is open, shut or covered.

It learns from CEW, and from those collected eyes on which the teachers leave no doubt.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin import datasets
from facepin.geometry import Similarity, to_complex
from facepin.media.picture import Picture
from facepin.training.layers import conv_bn_relu, stage
from facepin.training.loop import Schedule, fit
from facepin.training.tensors import BatchRandom, similarity
from recipes import arrays
from recipes.landmarks.eyes import aspect_ratios

OPEN, SHUT, COVERED = range(3)
SIDE, SPAN = 24, 0.27  # of CEW's patches, in pixels and in face sizes


def patches(faces: arrays.Table) -> np.ndarray:
    """(N, 3, 24, 24) grey: each face's right eye, left eye, and a place that is not an eye."""
    random, cut = np.random.default_rng(0), []
    for jpeg, frame, points in zip(
        faces["jpeg"], faces["frame"], faces["accurate_68"], strict=True
    ):
        centre, axis = to_complex(frame)
        eyes = to_complex(points[36:48]).reshape(2, 6).mean(axis=1)
        elsewhere = centre + axis * complex(random.uniform(-0.6, 0.6), random.choice([-0.7, 0.02]))
        squares = Similarity(np.complex64([*eyes, elsewhere]), np.full(3, axis * SPAN))
        picture = Picture(arrays.decoded(jpeg))
        grey = cv2.cvtColor(np.vstack(picture.crops(squares, SIDE)), cv2.COLOR_RGB2GRAY)
        # Against the face's own brightness, or dark skin and dim light would pass for sunglasses.
        skin = np.quantile(picture.crops(Similarity(*to_complex(frame)[:, None]), 12, 0.6), 0.7)
        cut.append(cv2.convertScaleAbs(grey, alpha=140 / max(skin, 15)).reshape(3, SIDE, SIDE))
    return np.array(cut)


def examples(data: Path, faces: arrays.Table, cut: np.ndarray) -> list[np.ndarray]:
    """The patches of each class."""
    cew = datasets.read(data / "cew/labels.jsonl").images
    cew_patches = np.array([cv2.imread(str(image.path), cv2.IMREAD_GRAYSCALE) for image in cew])
    cew_shut = np.array([image.extra["closed"] for image in cew])
    ratios = aspect_ratios(faces["mediapipe_meshes"].mean(axis=1))
    clear = faces["accurate_confidence"][:, 36:48].reshape(-1, 2, 6).mean(axis=2) > 0.9
    flagged = faces["given_occluded"][:, 36:48].reshape(-1, 2, 6).all(axis=2)
    eyes, others = cut[:, :2], cut[:8000, 2]
    lenses = others * np.random.default_rng(0).uniform(0.05, 0.4, (len(others), 1, 1))
    return [
        np.concatenate([cew_patches[~cew_shut], eyes[clear & (ratios > 0.2)][::8]]),
        np.concatenate([cew_patches[cew_shut], eyes[clear & (ratios < 0.07)]]),
        np.concatenate([others[::2], lenses.astype(np.uint8), *[eyes[flagged]] * 10]),
    ]


class Classifier(nn.Sequential):
    def __init__(self) -> None:
        layers = conv_bn_relu(2, 12), stage(12, 24, 2), stage(24, 48, 2), stage(48, 48, 1)
        super().__init__(*layers, nn.Flatten(), nn.Linear(48 * 9, 3))

    def forward(self, grey: Tensor) -> Tensor:
        contrast = functional.layer_norm(grey, [SIDE, SIDE], eps=30)
        return super().forward(torch.stack([contrast, grey / 128 - 1], dim=1))


class Task:
    def __init__(self, classes: list[np.ndarray]) -> None:
        self.net = Classifier()
        self._classes = [torch.from_numpy(part).float() for part in classes]

    def loss(self, counts: tuple[int, ...] = (72, 32, 24)) -> Tensor:
        drawn = zip(self._classes, counts, strict=True)
        grey = torch.cat([part[torch.randint(len(part), (count,))] for part, count in drawn])
        random = BatchRandom(len(grey), grey.device)
        turns = similarity(random.normal(0.12).exp(), random.normal(0.12), random.chance(0.5))
        moves = torch.cat([turns, random.normal(0.1, 2, 1)], dim=2)
        grid = functional.affine_grid(moves, [len(grey), 1, SIDE, SIDE], align_corners=False)
        grey = functional.grid_sample(grey[:, None], grid, "bilinear", "reflection", False)[:, 0]
        logits = self.net(grey * random.normal(0.25, 1, 1).exp() + random.normal(1.5, SIDE, SIDE))
        labels = torch.arange(3).repeat_interleave(torch.tensor(counts))
        return functional.cross_entropy(logits, labels, label_smoothing=0.02)

    def validate(self, net: nn.Module) -> float:
        return float(self.loss())


@torch.no_grad()
def classified(net: Classifier, eyes: np.ndarray) -> np.ndarray:
    """(N, 2, 3) probabilities for (N, 2, 24, 24) patches."""
    batches = torch.from_numpy(eyes).flatten(0, 1).float().split(512)
    logits = torch.cat([(net(batch) + net(batch.flip(2))) / 2 for batch in batches])
    return logits.softmax(dim=1).view(-1, 2, 3).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("pack", type=Path, help="the folder that collect.py wrote")
    options = parser.parse_args()
    sets = {path.name: arrays.load(path) for path in sorted(options.pack.glob("collected/*.npz"))}
    cut = {name: patches(faces) for name, faces in sets.items()}
    torch.manual_seed(0)
    faces = arrays.joined(list(sets.values()))
    task = Task(examples(options.data, faces, np.concatenate(list(cut.values()))))
    fit(task, Schedule(steps=2500, validations=3), title="eye states")
    for name, part in cut.items():
        states = classified(task.net, part[:, :2])
        arrays.save(options.pack / "eye_states" / name, {"eye_states": states})


if __name__ == "__main__":
    main()
