"""Which faces are model-labelled, for the formats that have no place to say so."""

import json
import os
from pathlib import Path

from facepin.datasets.labels import LabelledImage
from facepin.datasets.text import faults_at, read_text

NAME = "labels.unconfirmed.json"


def text(images: list[LabelledImage], names: list[Path]) -> str:
    """Each picture's name without its suffix, and the indices of its model-labelled faces."""
    marks = {}
    for image, name in zip(images, names, strict=True):
        if indices := [i for i, face in enumerate(image.faces) if face.model_labelled]:
            marks[name.with_suffix("").as_posix()] = indices
    return json.dumps(marks) + "\n"


def restore(folder: Path, images: list[LabelledImage], pictures: Path | None) -> None:
    """Mark the faces of `images` that the file in `folder` lists, if there is one."""
    if not (folder / NAME).exists():
        return
    with faults_at(folder / NAME):
        marks = dict(json.loads(read_text(folder / NAME)))
        for image in images:
            name = Path(os.path.relpath(image.path, pictures or folder)).with_suffix("").as_posix()
            indices = marks.get(name) or marks.get(f"images/{name}", ())
            for i, face in enumerate(image.faces):
                face.model_labelled = i in indices
