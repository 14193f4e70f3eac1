"""Label formats."""

import json
from pathlib import Path

import numpy as np

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.files import StrPath
from facepin.schemes import Scheme

__all__ = ["LabelledFace", "LabelledImage", "Labels", "read"]


def read(path: StrPath, scheme: Scheme | None = None) -> Labels:
    """Read a JSON Lines file."""
    images, count = [], 0
    for record in map(json.loads, Path(path).read_text().splitlines()):
        faces = []
        for face in record.pop("faces", []):
            box, points, sets = (face.pop(key, None) for key in ("box", "landmarks", "sets"))
            if points:
                points = np.array([p or (np.nan, np.nan) for p in points], np.float32)
                count = len(points)
            box = box and np.array(box, np.float32)
            sets = None if sets is None else tuple(sets)
            faces.append(LabelledFace(box, points, sets, "score" in face, face))
        images.append(LabelledImage(Path(path).parent / record.pop("image"), faces, record))
    return Labels(images, scheme or Scheme.numbered(count))
