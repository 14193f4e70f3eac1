"""Pictures without upright faces, in which every detection is false."""

from collections.abc import Iterator, Sequence
from typing import cast

import cv2
import numpy as np

from facepin.classic.rowley.pyramid import STEP, grey
from facepin.classic.rowley.training.faces import degraded
from facepin.datasets import LabelledImage
from facepin.geometry import Pixels
from facepin.media.images import load
from facepin.media.picture import resize

_LONGEST_SIDE = 480


def endless_scenery(
    images: Sequence[LabelledImage], random: np.random.Generator
) -> Iterator[Pixels]:
    """Grey pictures in random order, varied so that no two visits look alike."""
    while True:
        for index in random.permutation(len(images)):
            image = _random_crop(without_faces(images[index]), random)
            if not images[index].faces:
                image = np.rot90(image, random.choice(4, p=[0.7, 0.1, 0.1, 0.1]))
            image = np.ascontiguousarray(image)
            yield _poster(image, random) if random.random() < 0.15 else degraded(image, random)


def without_faces(labelled: LabelledImage) -> Pixels:
    """Each face is turned upside down, which leaves the necks, hands and clothes round it."""
    image = grey(load(labelled.path).rgb)
    for face in labelled.faces:
        if face.box is not None:
            x0, y0, x1, y1 = np.maximum(face.box, 0).astype(int)
            image[y0:y1, x0:x1] = image[y0:y1, x0:x1][::-1]
    return image


def _random_crop(image: Pixels, random: np.random.Generator) -> Pixels:
    min_scale = min(1, _LONGEST_SIDE / max(image.shape)) / STEP
    scale = min_scale ** random.random()
    image = resize(image, *(max(1, round(side * scale)) for side in image.shape[::-1]))
    top, left = (random.integers(max(0, side - _LONGEST_SIDE) + 1) for side in image.shape)
    return image[top : top + _LONGEST_SIDE, left : left + _LONGEST_SIDE]


def _poster(image: Pixels, random: np.random.Generator) -> Pixels:
    """Shapes on a flat ground, as in print. Photos have few, and equalising distorts them most."""
    smooth = cv2.GaussianBlur(image, (0, 0), random.uniform(0.7, 4))
    shapes = smooth > np.quantile(smooth[::4, ::4], random.uniform(0.15, 0.85))
    tones = random.permutation([random.integers(0, 130), random.integers(170, 256)])
    poster = np.where(shapes, *tones) + random.normal(0, random.uniform(0, 2), image.shape)
    return cast(Pixels, cv2.GaussianBlur(poster.clip(0, 255).astype(np.uint8), (0, 0), 0.7))
