"""Which faces are model-labelled, for the formats that have no place to say so."""

import json
import os
from pathlib import Path

from facepin.datasets.labels import LabelledImage
from facepin.datasets.text import at, read_text

NAME = "labels.unconfirmed.json"


def text(images: list[LabelledImage], names: list[Path]) -> str:
    """Each picture's name without its suffix, and its faces' places among them, from 0."""
    marks = {
        name.with_suffix("").as_posix(): [i for i, f in enumerate(image.faces) if f.model_labelled]
        for image, name in zip(images, names, strict=True)
    }
    return json.dumps({name: places for name, places in marks.items() if places}) + "\n"


def restore(folder: Path, images: list[LabelledImage], pictures: Path | None) -> None:
    if not (folder / NAME).exists():
        return
    with at(folder / NAME):
        marks = dict(json.loads(read_text(folder / NAME)))
        for image in images:
            name = Path(os.path.relpath(image.path, pictures or folder)).with_suffix("").as_posix()
            places = marks.get(name) or marks.get(f"images/{name}", ())
            for i, face in enumerate(image.faces):
                face.model_labelled = i in places
