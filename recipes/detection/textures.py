"""Add a set of busy textures to a pack: heaps of small things look much like a distant crowd.

    python -m recipes.detection.textures PACK

They follow the dead leaves model (Matheron, 1968), with each leaf cut from the pack's scenery.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from facepin import datasets
from recipes.detection.pack import QUALITY

COUNT, SIDE = 500, 256
_OVERSAMPLING = 2
_LAYERS = 2.5  # how many times over the leaves would cover the picture


def leaf_mask(random: np.random.Generator, side: int, slimness: float) -> np.ndarray:
    """(side, side): a convex blob at any angle, with room round it for its shadow."""
    angles = np.linspace(0, 2 * np.pi, random.integers(5, 14), endpoint=False)
    corners = random.uniform(0.7, 1, len(angles)) * (
        np.cos(angles) + 1j * slimness * np.sin(angles)
    )
    corners = side * (0.4 * corners * np.exp(2j * np.pi * random.random()) + 0.5 + 0.5j)
    mask = np.zeros((side, side), np.float32)
    return cv2.fillPoly(mask, [np.int32(np.column_stack([corners.real, corners.imag]))], 1)


def heap(random: np.random.Generator, photo: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3): things of one kind, lit from one side."""
    size = _OVERSAMPLING * np.exp(random.uniform(np.log(14), np.log(60)))
    slimness = random.choice([0.9, 0.7, 0.5, 0.12], p=[0.35, 0.35, 0.15, 0.15])
    size *= 2 if slimness < 0.2 else 1
    largest, light = round(1.6 * size), random.normal(0, 0.3, 2)
    side = _OVERSAMPLING * SIDE + 2 * largest
    photo = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    colour = random.uniform(100, 200) + random.normal(0, 25, 3)
    canvas, shadow, grain = 0.2 * photo, random.uniform(0.3, 0.9), random.uniform(0.2, 0.9)
    for _ in range(int(_LAYERS * side**2 / (0.35 * slimness * size**2))):
        leaf = round(size * random.uniform(0.5, 1.6))
        (x, y), (u, v) = random.integers(0, side - leaf, (2, 2))
        mask = leaf_mask(random, leaf, slimness * random.uniform(0.8, 1.1))
        soft = cv2.blur(mask, (leaf // 5 + 1,) * 2)
        along = np.linspace(-1, 1, leaf, dtype=np.float32)
        shade = (0.4 + 0.6 * soft) * (1 + light[0] * along + light[1] * along[:, None])
        patch = photo[v : v + leaf, u : u + leaf]
        surface = colour * random.uniform(0.7, 1.25) + grain * (patch - patch.mean(axis=(0, 1)))
        part = canvas[y : y + leaf, x : x + leaf]
        part *= 1 - shadow * soft[..., None]
        part += mask[..., None] * (surface * shade[..., None] - part)
    picture = canvas[largest:-largest, largest:-largest]
    picture = cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if random.random() < 0.4:
        picture[:] = picture.mean(axis=2, keepdims=True)
    return (picture + random.normal(0, random.uniform(0, 6), (SIDE, SIDE, 1))).clip(0, 255)


def main(pack: Path) -> None:
    scenery = [image for image in datasets.read(pack / "scenery").images if not image.faces]
    (pack / "textures/images").mkdir(parents=True, exist_ok=True)
    lines = []
    for number, image in enumerate(scenery[:COUNT]):
        picture = heap(np.random.default_rng(number), cv2.imread(str(image.path)))
        path, quality = f"images/{number}.jpg", [cv2.IMWRITE_JPEG_QUALITY, QUALITY]
        cv2.imwrite(str(pack / "textures" / path), np.uint8(picture), quality)
        lines.append(json.dumps({"image": path, "faces": []}) + "\n")
    (pack / "textures/labels.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
