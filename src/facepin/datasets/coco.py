"""COCO keypoints: boxes as x, y, width, height; points as x, y, visibility; skeletons from 1."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.orientation import with_checked_sizes
from facepin.datasets.places import Source
from facepin.datasets.text import (
    PointCount,
    as_box,
    drop_marks_if_all_covered,
    face_class,
    faults_at,
    flagged_face,
    flagged_points,
    read_text,
    rounded,
)
from facepin.errors import LabelError
from facepin.schemes import Scheme

_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def read(source: Source) -> Labels:
    document = _Document(source.path)
    with document.faults_in("annotations"):
        used = {record.get("category_id") for record in document.items("annotations")}
    with document.faults_in("categories"):
        categories = _face_categories(document.data.get("categories") or [{}], used)
        wanted = {category.get("id") for category in categories}
        named = _scheme(categories[0])
    images: dict[Any, LabelledImage] = {}
    for index, record in enumerate(document.items("images")):
        with document.faults_in("images", index):
            if record["id"] in images:
                raise ValueError(f"two images have the id {record['id']!r}")
            images[record["id"]] = LabelledImage.named(record["file_name"], _size(record))
    points = PointCount(len(named))
    for index, record in enumerate(document.items("annotations")):
        with document.faults_in("annotations", index):
            if record["image_id"] not in images:
                raise ValueError(f"no image has the id {record['image_id']!r}")
            if None in wanted or "category_id" not in record or record["category_id"] in wanted:
                face = _face(record)
                points.check(face.landmarks)
                images[record["image_id"]].faces.append(face)
    labels = Labels(list(images.values()), named or Scheme.numbered(points.count))
    drop_marks_if_all_covered(list(labels.faces()))
    source.locate_pictures(labels.images)
    return Labels(with_checked_sizes(labels.images, source.path), labels.scheme)


class _Document:
    """A COCO file, whose faults are reported with the line of the item that has them."""

    def __init__(self, path: Path) -> None:
        self._path, self._text = path, read_text(path)
        with faults_at(path):
            self.data = json.loads(self._text)
        if not (isinstance(self.data, dict) and {"images", "annotations"} <= set(self.data)):
            raise LabelError(f'{path}, line 1: expected COCO\'s "images" and "annotations"')

    def items(self, key: str) -> list[dict[str, Any]]:
        items = self.data[key]
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            with self.faults_in(key):
                raise ValueError(f'"{key}" must be a list of objects')
        return items

    @contextmanager
    def faults_in(self, key: str, index: int = 0) -> Iterator[None]:
        try:
            yield
        except Exception:
            with faults_at(self._path, self._line_of(key, index)):
                raise

    def _line_of(self, key: str, index: int) -> int:
        """Where an item of a top-level list starts. The JSON parser keeps no positions."""
        opening = re.search(rf'"{key}"\s*:\s*\[\s*', self._text)
        if not opening:
            return 1
        position = opening.end()
        with suppress(ValueError):  # the key that was found belongs to an inner object
            for _ in range(index):
                position = json.JSONDecoder().raw_decode(self._text, position)[1]
                if separator := _BETWEEN_ITEMS.match(self._text, position):
                    position = separator.end()
        return self._text.count("\n", 0, position) + 1


def _face_categories(categories: list[dict[str, Any]], used: set[Any]) -> list[dict[str, Any]]:
    """Those with keypoints, else those called "face". Roboflow adds a parent that nothing uses."""
    candidates = [c for c in categories if c.get("id") in used] or categories
    candidates = [c for c in candidates if c.get("keypoints")] or candidates
    name = face_class([str(category.get("name")) for category in candidates], "categories")
    return [category for category in candidates if str(category.get("name")) == name]


def _size(record: dict[str, Any]) -> dict[str, int]:
    """Converters write sizes as text and as floats too."""
    return {side: int(float(record[side])) for side in ("width", "height") if record.get(side)}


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
    if face.bounds is None:
        raise ValueError('an annotation needs a "bbox" or "keypoints"')
    if record.get("iscrowd") or record.get("ignore"):
        face.sets = ()
    if "score" in record:
        face.extra["score"], face.model_labelled = float(record["score"]), True
    return face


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
    lists = {"categories": categories, "images": images, "annotations": annotations}
    for key, items in lists.items():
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
