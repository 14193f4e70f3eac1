"""What `facepin train detector` gains on kinds of photo that the shipped detector has not seen."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from accuracy import ours, precisions
from common import arguments, publish

from facepin import Scheme, datasets
from facepin.datasets import Labels
from facepin.training.tuning.detector import train_detector

TRAINING_PHOTOS = 150
_TOP_DOWN_HEIGHT = 0.45

# From a BGR photo to a changed one, and the factors by which x and y have changed.
Change = Callable[[np.ndarray], tuple[np.ndarray, tuple[float, float]]]


def thermal(bgr: np.ndarray):
    """Warm colours glow, and fine detail is lost."""
    warmth = cv2.addWeighted(bgr[..., 2], 1.6, bgr[..., 0], -1.2, 30)
    return cv2.applyColorMap(cv2.GaussianBlur(warmth, (0, 0), 1), cv2.COLORMAP_INFERNO), (1, 1)


def foreshortened(bgr: np.ndarray):
    """As a camera high on a wall sees heads."""
    return cv2.resize(bgr, None, None, 1, _TOP_DOWN_HEIGHT, cv2.INTER_AREA), (1, _TOP_DOWN_HEIGHT)


def changed(images: list, change: Change, folder: Path) -> list:
    copies = []
    for image in images:
        pixels, factors = change(cv2.imread(str(image.path)))
        cv2.imwrite(str(path := folder / image.path.name), pixels)
        boxes = [np.float32(face.box * np.tile(factors, 2)) for face in image.faces]
        faces = [replace(f, box=b, landmarks=None) for f, b in zip(image.faces, boxes, strict=True)]
        copies.append(replace(image, path=path, faces=faces))
    return copies


if __name__ == "__main__":
    data, rows = arguments(__doc__).parse_args().data, []
    training = datasets.read(data / "wider-train").images
    chosen = training[:: len(training) // TRAINING_PHOTOS][:TRAINING_PHOTOS]
    test = datasets.read(data / "wider-val-sample").images
    for change in (thermal, foreshortened):
        with tempfile.TemporaryDirectory() as scratch:
            taught, tested = (changed(images, change, Path(scratch)) for images in (chosen, test))
            train_detector(
                Labels(taught, Scheme.numbered(0)), model := Path(scratch) / "tuned.onnx"
            )
            figures = (precisions(ours(detector), tested) for detector in ("fast", model))
            rows.append(
                [change.__name__.title(), *(" / ".join(f"{a:.0f}" for a in f) for f in figures)]
            )
    publish("training.md", "detector", ["Photos", "`fast`", "Tuned"], rows)
