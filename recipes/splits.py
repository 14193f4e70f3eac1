"""Which pictures of a set may be trained on."""

import re
from pathlib import Path

import numpy as np

from facepin import datasets


def training_images(data: Path, name: str) -> list[datasets.LabelledImage]:
    """Shuffled, and without those that a test set holds. The first ones are held out later."""
    images = datasets.read(data / name / "labels.jsonl").images
    if name in ("fairface", "scenery"):
        images = [image for image in images if not image.path.stem.endswith("0")]
    images = [images[i] for i in np.random.default_rng(0).permutation(len(images))]
    tested = {image.path.stem for image in datasets.read(data / "aflw2000/labels.jsonl").images}
    return [i for i in images if tested.isdisjoint(re.findall(r"image\d{5}", i.path.stem))]
