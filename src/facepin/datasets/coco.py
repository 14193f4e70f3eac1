"""COCO keypoints: boxes as x, y, width, height; points as x, y, visibility; skeletons from 1."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.text import (
    PointCount,
    as_box,
    at,
    flagged_face,
    flagged_points,
    read_text,
    rounded,
)
from facepin.errors import LabelError
from facepin.schemes import Scheme

_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def read(path: Path, scheme: Scheme | None) -> Labels:
    source, key, index = read_text(path), "", 0
    with at(path):
        data = json.loads(source)
    if not (isinstance(data, dict) and {"images", "annotations"} <= set(data)):
        raise LabelError(f'{path}, line 1: expected COCO\'s "images" and "annotations"')
    images: dict[Any, LabelledImage] = {}
    points = PointCount()
    try:
        key = "categories"
        category = _face_category(data.get(key) or [{}])
        own = _scheme(category)
        points.count = len(own)
        key = "images"
        for index, record in enumerate(data[key]):  # noqa: B007
            if record["id"] in images:
                raise ValueError(f"two images have the id {record['id']!r}")
            size = {side: record[side] for side in ("width", "height") if side in record}
            images[record["id"]] = LabelledImage.named(record["file_name"], size)
        key = "annotations"
        for index, record in enumerate(data[key]):  # noqa: B007
            if record["image_id"] not in images:
                raise ValueError(f"no image has the id {record['image_id']!r}")
            if "id" not in category or record.get("category_id", category["id"]) == category["id"]:
                face = _face(record)
                points.check(face.landmarks)
                images[record["image_id"]].faces.append(face)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        with at(path, _line_of(source, key, index)):
            raise (TypeError(error) if isinstance(error, AttributeError) else error) from None
    return Labels(list(images.values()), own or Scheme.numbered(points.count))


def _face_category(categories: list[dict[str, Any]]) -> dict[str, Any]:
    with_points = [category for category in categories if category.get("keypoints")]
    faces = [c for c in with_points or categories if str(c.get("name")).lower() == "face"]
    chosen = faces or with_points or categories
    if len(chosen) > 1:
        raise ValueError('there are several categories: name the one of faces "face"')
    return chosen[0]


def _scheme(category: dict[str, Any]) -> Scheme:
    names = tuple(map(str, category.get("keypoints") or ()))
    if len(set(names)) < len(names):
        raise ValueError("two keypoints have the same name")
    pairs = [(a - 1, b - 1) for a, b in category.get("skeleton") or ()]
    if any(end not in range(len(names)) for pair in pairs for end in pair):
        pairs = []  # some tools count from 0, and a skeleton is only for drawing
    return Scheme("custom", names, edges=tuple(pairs))


def _face(record: dict[str, Any]) -> LabelledFace:
    box, triples = None, record.get("keypoints") or []
    if record.get("bbox"):
        x, y, width, height = as_box(record["bbox"], any_order=True).tolist()
        box = as_box([x, y, x + width, y + height])
    if len(triples) % 3:
        raise ValueError(f'"keypoints" has {len(triples)} numbers, not three for each point')
    face = flagged_face(box, triples)
    if not face.has_points:
        face.landmarks = None
    if face.bounds is None:
        raise ValueError('an annotation needs a "bbox" or "keypoints"')
    if record.get("iscrowd") or record.get("ignore"):
        face.sets = ()
    if "score" in record:
        face.extra["score"], face.model_labelled = float(record["score"]), True
    return face


def _line_of(source: str, key: str, index: int) -> int:
    """Where an item of a top-level list starts. The JSON parser keeps no positions."""
    opening = re.search(rf'"{key}"\s*:\s*\[', source)
    position = opening.end() if opening else 0
    for item in range(index + 1 if opening else 0):
        if item:
            position = json.JSONDecoder().raw_decode(source, position)[1]
        position += len(_BETWEEN_ITEMS.match(source, position)[0])  # type: ignore[index]
    return source.count("\n", 0, position) + 1


def text(labels: Labels) -> Iterator[str]:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, image in enumerate(labels.images, 1):
        width, height = image.size()
        name = image.path.as_posix()
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for face in image.faces:
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 1}
            annotations.append(ids | _annotation(face, len(labels.scheme)))
    skeleton = [[a + 1, b + 1] for a, b in labels.scheme.edges]
    category = {"id": 1, "name": "face", "supercategory": "person"}
    categories = [category | {"keypoints": labels.scheme.points, "skeleton": skeleton}]
    yield '{"info": {}, "licenses": []'
    for key, items in {
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }.items():
        yield f',\n"{key}": [\n' + ",\n".join(map(json.dumps, items)) + "\n]"
    yield "}\n"


def _annotation(face: LabelledFace, count: int) -> dict[str, Any]:
    x0, y0, x1, y1 = rounded(face.bounds)
    points = flagged_points(face, count)
    annotation = {
        "bbox": rounded([x0, y0, x1 - x0, y1 - y0]),
        "area": rounded((x1 - x0) * (y1 - y0)),
        "iscrowd": int(face.ignored),
        "keypoints": [value for point in points for value in point],
        "num_keypoints": sum(flag > 0 for *_, flag in points),
    }
    return annotation | ({"score": face.extra.get("score", 1)} if face.model_labelled else {})
