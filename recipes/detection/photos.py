"""A pack's photos on the device, and how crops are drawn from them."""

from pathlib import Path

import cv2
import numpy as np
import torch

from facepin import Scheme, datasets
from facepin.training.bank import Bank
from facepin.training.detection.crops import DetectorCrops, Source
from facepin.training.tensors import best_device

HELD_OUT = 120  # the first photos of wider-train
SHARES = {
    "news": 0.14,
    "scenery": 0.09,
    "fairface": 0.04,
    "mafa": 0.025,
    "300w-train": 0.025,
    "aflw-train": 0.01,
    "textures": 0.005,
}
_COMPLETE = "wider-train", "scenery", "textures"


class PhotoPack:
    def __init__(self, pack: Path, most: int | None) -> None:
        images, self.rows = [], {}
        for name in ("wider-train", *SHARES):
            part = datasets.read(pack / name / "labels.jsonl").images
            # Scenery is small, and the only source of the rarer mistakes.
            part = part[: most and most * (2 if name == "scenery" else 1)]
            self.rows[name] = range(len(images), len(images) + len(part))
            images += part
        groups = Scheme.load("ibug68").five
        for face in (face for image in images for face in image.faces):
            if face.landmarks is not None and len(face.landmarks) == 68:
                face.landmarks = np.stack([face.landmarks[list(g)].mean(axis=0) for g in groups])
        cv2.setNumThreads(1)
        paths = [str(image.path) for image in images]
        bank = Bank(paths, lambda path: cv2.imread(path, cv2.IMREAD_COLOR_RGB), best_device())
        self.images, self.crops = images, DetectorCrops(bank, images)
        self.complete = torch.zeros(len(images), dtype=torch.bool, device=bank.device)
        """For each photo, whether even its tiny faces are labelled."""
        for name in _COMPLETE:
            self.complete[self.rows[name].start : self.rows[name].stop] = True

    def taught_rows(self, name: str) -> range:
        return self.rows[name][HELD_OUT if name == "wider-train" else 0 :]

    def taught(self) -> list[Source]:
        others = [Source(self.rows[name], share, turned=0.35) for name, share in SHARES.items()]
        # Magnified, the hair and features of a close-up look like small faces.
        close_ups = Source(self.rows["300w-train"], 0.01, turned=0.1, zooms=(1, 3))
        return [*_wider(self.taught_rows("wider-train")), *others, close_ups]

    def held_out(self) -> list[Source]:
        return _wider(self.rows["wider-train"][:HELD_OUT])


def _wider(rows: range) -> list[Source]:
    return [Source(rows, 0.46, turned=0.02, zooms=(0.55, 1.5)), Source(rows, 0.21, turned=0.2)]
