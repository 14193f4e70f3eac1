"""labelme: `a.json` beside `a.jpg`, with a list of shapes."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facepin.datasets import formats, unfinished
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import name_key
from facepin.datasets.places import Source, picture_path
from facepin.datasets.shapes import Drawing, Shape, to_labels
from facepin.datasets.text import (
    as_box,
    as_point,
    as_points,
    faults_at,
    flagged_points,
    read_text,
    rounded,
    warn_of_each,
)
from facepin.media.folders import walk

_VERSION = "5.0.1"  # of labelme, whose files have looked the same since


def read(source: Source) -> Labels:
    """One file, or all below a folder."""
    path = source.path
    files = list(walk(path, formats.LABELME.suffixes)) if path.is_dir() else [path]
    unfinished.refuse(file.parent for file in files)
    drawings, others = [], []
    for file in files:
        if formats.format_of(file) is formats.LABELME:
            with faults_at(file):
                drawings.append(_drawing(file, source))
        elif not formats.is_companion(file):
            others.append(f"Skipped: {file} is not one of labelme's files.")
    warn_of_each(others)
    return to_labels(drawings, source)


def _drawing(file: Path, source: Source) -> Drawing:
    data = json.loads(read_text(file))
    size = {"width": data.get("imageWidth"), "height": data.get("imageHeight")}
    image = LabelledImage.named(data["imagePath"], size if all(size.values()) else {})
    stated = picture_path(file.parent, image.path)
    # Files are often moved, or renamed with their picture, and keep the old path.
    folder = (source.pictures or source.folder) / file.parent.relative_to(source.folder)
    places = [folder / stated.name] if source.pictures else [stated, folder / stated.name]
    places += [folder / f"{file.stem}{suffix}" for suffix in (stated.suffix, ".jpg", ".png")]
    present = (place for place in places if os.path.isfile(place) and place != file)  # noqa: PTH113
    image.path = next(present, places[0])
    return Drawing(image, list(map(_shape, data["shapes"])), file)


def _shape(record: dict[str, Any]) -> Shape:
    flags, kind = record.get("flags") or {}, name_key(str(record.get("shape_type")))
    shape = Shape(str(record["label"]).strip(), record.get("group_id"))
    shape.ignored = bool(flags.get("ignore"))
    shape.model_labelled = bool(flags.get("model_labelled"))
    if shape.model_labelled and "score" in record:
        shape.score = float(record["score"])
    if kind in ("rectangle", "orientedrectangle"):  # from any corner to the opposite, or all four
        corners = as_points(record["points"])
        shape.box = as_box([*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()])
    elif kind == "point":
        (point,) = record["points"]
        shape.points = {shape.label: as_point(point)}
        shape.covered = [shape.label] if flags.get("occluded") else []
    elif kind in ("points", "linestrip"):
        shape.run = list(map(as_point, record["points"]))
    return shape


def files(labels: Labels, names: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each file's name and text; `names` are those of the pictures in the new folder."""
    for image, name in zip(labels.images, names, strict=True):
        width, height = image.size()
        shapes = [
            shape
            for group, face in enumerate(image.faces, 1)
            for shape in _records(face, labels.scheme.points, group)
        ]
        data: dict[str, Any] = {
            "version": _VERSION,
            "flags": {},
            "shapes": shapes,
            "imagePath": name.name,
            "imageData": None,
            "imageHeight": height,
            "imageWidth": width,
        }
        yield name.with_suffix(".json"), json.dumps(data, indent=2) + "\n"


def _records(face: LabelledFace, names: tuple[str, ...], group: int) -> list[dict[str, Any]]:
    """The first shape bears the marks of the whole face, so that one click changes them."""

    def record(label: str, kind: str, points: Any, flags: dict[str, bool]) -> dict[str, Any]:
        shape = {"label": label, "points": points, "group_id": group}
        return shape | {"description": "", "shape_type": kind, "flags": flags}

    records = []
    if face.box is not None and face.bounds is not None:
        records.append(record("face", "rectangle", rounded(face.bounds.reshape(2, 2)), {}))
    for name, (x, y, flag) in zip(names, flagged_points(face, len(names)), strict=True):
        if flag:
            records.append(record(name, "point", [[x, y]], {"occluded": True} if flag == 1 else {}))
    first = records[0]
    if face.ignored:
        first["flags"]["ignore"] = True
    if face.model_labelled:
        first["flags"]["model_labelled"] = True
        first["score"] = face.extra.get("score", 1)
    return records
