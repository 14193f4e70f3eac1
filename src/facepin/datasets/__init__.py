"""Reading and writing labelled faces, in facepin's format and those of other tools.

Example:
    ```python
    labels = datasets.read("photos/")
    losses = datasets.write(labels.confirmed(), "faces.json")
    ```
"""

from facepin.datasets.formats import locate
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import scheme_file
from facepin.datasets.reading import read
from facepin.datasets.selection import read_for_training
from facepin.datasets.writing import convert, write

__all__ = [
    "LabelledFace",
    "LabelledImage",
    "Labels",
    "convert",
    "locate",
    "read",
    "read_for_training",
    "scheme_file",
    "write",
]
