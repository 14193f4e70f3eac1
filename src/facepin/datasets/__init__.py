"""Label formats."""

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.reading import read

__all__ = ["LabelledFace", "LabelledImage", "Labels", "read"]
