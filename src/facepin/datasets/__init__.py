"""Label formats."""

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import scheme_file
from facepin.datasets.reading import locate, read
from facepin.datasets.writing import write

__all__ = [
    "LabelledFace",
    "LabelledImage",
    "Labels",
    "locate",
    "read",
    "scheme_file",
    "write",
]
