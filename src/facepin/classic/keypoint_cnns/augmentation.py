"""Random changes of framing and lighting for grey views."""

from typing import NamedTuple

import cv2
import numpy as np

from facepin.classic.keypoint_cnns.data import Example
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.geometry import Floats, Pixels, Similarity


class Augmentation(NamedTuple):
    """How much each training view is changed at random. The default changes nothing."""

    shift: float = 0.0
    """A standard deviation, in face sizes."""
    zoom: float = 0.0
    """A standard deviation of the size's logarithm."""
    degrees: float = 0.0
    """A standard deviation."""
    flips: bool = False
    lighting: bool = False
    covered: float = 0.0
    """The share of views with a patch over them."""

    def apply(
        self,
        example: Example,
        view: GreyView,
        frame: Similarity,
        points: Floats,
        mirror: tuple[int, ...] | None,
        rng: np.random.Generator,
    ) -> tuple[Pixels, Floats]:
        """A view cut near `frame`, and `points` in its pixels. Without `mirror` it never flips."""
        x, y, zoom, turn = rng.standard_normal(4).tolist()
        change = np.exp(complex(zoom * self.zoom, np.radians(turn * self.degrees))).item()
        frame = Similarity(
            frame.centres + frame.axes * complex(x, y) * self.shift, frame.axes * change
        )
        grey = view.cut(example.picture, frame)[0]
        points = view.to_picture(frame).inverse().apply(points)[0]
        if self.flips and mirror and rng.random() < 0.5:
            grey, points = cv2.flip(grey, 1), points[list(mirror)]
            points[:, 0] = view.width - 1 - points[:, 0]
        if rng.random() < self.covered:
            _occlude(grey, rng)
        return _relit(grey, rng) if self.lighting else grey, points


def _occlude(grey: Pixels, rng: np.random.Generator) -> None:
    """A flat or blotchy patch. One in ten hides everything, which teaches low confidence."""
    shares = rng.uniform(0.15, 0.5, 2) if rng.random() < 0.9 else np.ones(2)
    height, width = np.ceil(shares * grey.shape).astype(int).tolist()
    top, left = rng.integers(np.subtract(grey.shape, (height, width)) + 1)
    cells = rng.choice([1, 1, 3, 8])
    blotches = rng.integers(256, size=(cells, cells), dtype=np.uint8)
    grey[top : top + height, left : left + width] = cv2.resize(blotches, (width, height))


def _relit(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """Uneven light, another tone curve, and now and then blur or noise."""
    size = grey.shape[::-1]
    cells = rng.integers(2, 6)
    light = np.exp(0.3 * rng.standard_normal((cells, cells), np.float32))
    gamma = rng.uniform(0.5, 1.5)
    levels = (grey * np.float32(1 / 255)) ** gamma * cv2.resize(light, size)
    if rng.random() < 0.25:
        levels = cv2.GaussianBlur(levels, (0, 0), rng.uniform(0.4, 1.5))
    if rng.random() < 0.25:
        levels += rng.uniform(0, 0.1) * (rng.random(grey.shape, np.float32) - 0.5)
    relit: Pixels = np.clip(levels * rng.uniform(150, 400), 0, 255).astype(np.uint8)
    return relit
