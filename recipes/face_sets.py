"""The pack's faces, as examples for a landmarker."""

import numpy as np
import torch

from facepin.geometry import Similarity
from facepin.training.landmarks.net import frames_of
from facepin.training.landmarks.task import Examples

NAMES = ["300w-train", "aflw-train", "mtfl", "wider-train", "news", "fairface", "mafa"]
HELD_OUT = 64  # the first faces of 300w-train
SMALLEST = 18  # pixels


def examples_of(images: list, rows: range, device: torch.device) -> Examples:
    """Model-made five points give a frame but are not labels."""
    owners, faces = zip(
        *((i, f) for i in rows for f in images[i].faces if not f.ignored), strict=True
    )
    points = np.full((len(faces), 68, 2), np.nan, np.float32)
    five = np.full((len(faces), 5, 2), np.nan, np.float32)
    for i, face in enumerate(faces):
        if face.landmarks is not None:
            (points if len(face.landmarks) == 68 else five)[i] = face.landmarks
    boxes = np.array([face.box for face in faces])
    frames = Similarity.from_boxes(boxes)
    has_five, whole = (np.isfinite(values).all(axis=(1, 2)) for values in (five, points))
    better = Similarity.from_detections(boxes[has_five], five[has_five]), frames_of(points[whole])
    for known, part in zip((has_five, whole), better, strict=True):
        frames.centres[known], frames.axes[known] = part.centres, part.axes
    five[[face.model_labelled for face in faces]] = np.nan
    examples = Examples.at(owners, frames, points, device)
    examples.five = torch.tensor(five, device=device)
    if whole.any():  # the rest are bystanders
        examples = examples[examples.points.isfinite().flatten(1).any(dim=1)]
    return examples[examples.axes.norm(dim=1) >= SMALLEST]
