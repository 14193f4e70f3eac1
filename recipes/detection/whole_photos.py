"""Candidates from whole photos, as users bring them.

A training crop seldom holds a box that fills its picture, but that is the mistake that masks most.
"""

import cv2
import numpy as np
import torch
from torch import Tensor

from facepin import Finder
from facepin.geometry import box_centres, box_iou, box_sizes
from facepin.media.images import load
from facepin.media.picture import Picture
from recipes.detection.mining import (
    LEAST_RARE_SIZE,
    LEAST_SCORE,
    SMALLEST_LABELLED,
    Candidates,
    hardness,
)
from recipes.detection.photos import PhotoPack

# Each set's share of the candidates, and the zooms at which it is searched.
_SETS = {
    "wider-train": (0.45, (1.0,)),
    "scenery": (0.14, (1.0, 0.6, 1.4)),
    "textures": (0.025, (1.0,)),
    "news": (0.07, (1.0,)),
    "fairface": (0.02, (1.0,)),
    "mafa": (0.025, (1.0,)),
    "300w-train": (0.02, (1.0,)),
    "aflw-train": (0.01, (1.0,)),
}
_CROPS_SHARE, _DRAWN = 0.24, 4_000_000
_MOST_SIZE_WEIGHT = 4


def with_whole_photos(from_crops: Candidates, photos: PhotoPack) -> Candidates:
    """A mix of those and of what the shipped search finds, in which rare ones are repeated."""
    detector = Finder("accurate", None).detector
    parts = [from_crops.resampled(torch.ones_like(from_crops.sizes), int(_CROPS_SHARE * _DRAWN))]
    for name, (share, zooms) in _SETS.items():
        searched = [
            _searched(detector, photos, row, zoom)
            for row in photos.taught_rows(name)
            for zoom in zooms
        ]
        found, scores = (
            Candidates.join([c for c, _ in searched]),
            torch.cat([s for _, s in searched]),
        )
        weights = (found.sizes / LEAST_RARE_SIZE).clamp_max(_MOST_SIZE_WEIGHT) * found.known
        weights *= hardness(scores, found.overlaps)
        parts.append(found.resampled(weights, int(share * _DRAWN)))
    return Candidates.join(parts)


def _searched(detector, photos: PhotoPack, row: int, zoom: float) -> tuple[Candidates, Tensor]:
    """One photo's candidates, and the search's scores."""
    image = photos.images[row]
    pixels = cv2.resize(load(image.path).rgb, None, None, zoom, zoom)
    found = detector.search(Picture(pixels), detector.smallest_face, LEAST_SCORE)
    boxes = (found.boxes + 0.5) / zoom - 0.5
    middles, sizes = box_centres(boxes), box_sizes(boxes)

    no_points = np.full((5, 2), np.nan)
    labels = np.array([(0, 0, 0, 0), *(face.box for face in image.faces)])  # the first is no face
    points = [no_points if face.landmarks is None else face.landmarks for face in image.faces]
    ignored = np.array([False, *(face.ignored for face in image.faces)])
    overlaps = box_iou(boxes, labels)
    face, overlaps = overlaps.argmax(axis=1), overlaps.max(axis=1)
    corners, points = (
        (label[face] - middles[:, None]) / sizes[:, None, None]
        for label in (labels.reshape(-1, 2, 2), np.array([no_points, *points]))
    )
    labelled = bool(photos.complete[row]) | (sizes > SMALLEST_LABELLED) | (overlaps > 0.5)

    def floats(values) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=photos.complete.device)

    candidates = Candidates(
        images=floats([row] * len(boxes)).long(),
        centres=floats(middles),
        steps=floats(np.eye(2) / zoom).expand(len(boxes), 2, 2),
        sizes=floats(sizes * zoom),
        boxes=floats(corners.reshape(-1, 4)),
        points=floats(points),
        overlaps=floats(overlaps),
        known=floats(labelled & ~(ignored[face] & (overlaps > 0.1))) > 0,
    )
    return candidates, floats(found.scores)
