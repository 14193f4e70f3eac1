"""Label Studio's JSON and JSON-MIN exports: regions in percent of the picture's size."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from facepin.datasets.labels import LabelledImage, Labels
from facepin.datasets.places import Source
from facepin.datasets.shapes import Drawing, Shape, to_labels, turned_box
from facepin.datasets.text import as_point, faults_at, numbers, read_text
from facepin.media.images import SUFFIXES

Record = dict[str, Any]

_UPLOAD_PREFIX = re.compile(r"\A[\da-f]{8}-")  # put before the name of each uploaded file
_SIZE_KEYS = ("original_width", "original_height")
_LABEL_KEYS = ("keypointlabels", "rectanglelabels", "polygonlabels", "ellipselabels", "labels")


class _Annotation(NamedTuple):
    results: list[Record]
    by_model: bool = False


def read(source: Source) -> Labels:
    path = source.path
    with faults_at(path):
        tasks = json.loads(read_text(path))
    drawings: dict[str, Drawing] = {}
    for number, task in enumerate(tasks, 1):
        with faults_at(path, item=f"task {number}"):
            # JSON-MIN repeats a task for each of its annotations, the latest first.
            drawings.setdefault(str(task.get("id", f"#{number}")), _drawing(task, source))
    source.locate_pictures([drawing.image for drawing in drawings.values()])
    return to_labels(list(drawings.values()), source)


def _drawing(task: Record, source: Source) -> Drawing:
    is_full = isinstance(task.get("data"), dict)
    image = LabelledImage(source.first_present(_picture_names(task["data"] if is_full else task)))
    annotation = _chosen_annotation(task) if is_full else _minimal_annotation(task)
    if annotation is None:
        image.labelled = False
        return Drawing(image, [], source.path)
    # A region that is labelled by a separate tag has two results with one id.
    regions: dict[Any, Record] = {}
    for index, result in enumerate(annotation.results):
        if "original_width" in result:
            region = regions.setdefault(result.get("id") or index, result)
            region["value"] |= result["value"]
            width, height = map(int, numbers(result[key] for key in _SIZE_KEYS))
            image.extra |= {"width": width, "height": height}
    groups = _groups(regions, annotation.results)
    shapes = [
        _shape(region, groups.get(key), annotation.by_model) for key, region in regions.items()
    ]
    if annotation.by_model and not shapes:
        image.labelled = False
    return Drawing(image, shapes, source.path)


def _picture_names(data: Record) -> list[Path]:
    """From the whole path in the task's address down to the file's name before its upload."""
    for value in data.values():
        if not isinstance(value, str):
            continue
        address = urlsplit(value)
        local_file = parse_qs(address.query).get("d")
        for name in local_file or [unquote(address.path), value]:
            path = PurePosixPath(name.replace("\\", "/"))
            if path.suffix.lower() in SUFFIXES:
                endings = [Path(*path.parts[start:]) for start in range(len(path.parts))]
                if "upload" in path.parts:
                    endings.append(Path(_UPLOAD_PREFIX.sub("", path.name)))
                return endings
    raise ValueError("its data names no picture")


def _chosen_annotation(task: Record) -> _Annotation | None:
    """The one marked as ground truth, else the latest, else the latest prediction."""
    annotations = task.get("annotations") or task.get("completions") or []
    finished = [a for a in annotations if not (a.get("was_cancelled") or a.get("skipped"))]
    # An export lists only the ids of predictions, unless it is asked for more.
    predictions = [p for p in task.get("predictions") or [] if isinstance(p, dict)]
    if not (finished or predictions):
        return None
    chosen = max(
        reversed(finished or predictions),
        key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")),
    )
    return _Annotation(chosen["result"], by_model=not finished)


def _minimal_annotation(task: Record) -> _Annotation | None:
    """JSON-MIN has a list for each of the project's tags, with the results' keys merged."""
    if not task.get("annotation_id"):
        return None
    items = [item for value in task.values() if isinstance(value, list) for item in value]
    return _Annotation([item | {"value": item} for item in items if isinstance(item, dict)])


def _groups(regions: dict[Any, Record], results: list[Record]) -> dict[Any, Any]:
    """For each region that is nested in another or related to one, the first of them all."""
    links = [(key, region.get("parentID")) for key, region in regions.items()]
    links += [(r["from_id"], r["to_id"]) for r in results if r.get("type") == "relation"]
    groups: dict[Any, Any] = {}
    for a, b in links:
        if a in regions and b in regions:
            old, new = groups.setdefault(a, a), groups.setdefault(b, b)
            groups = {key: new if group == old else group for key, group in groups.items()}
    return groups


def _shape(region: Record, group: Any, by_model: bool) -> Shape:
    value = region["value"]
    labels = next((value[key] for key in _LABEL_KEYS if value.get(key)), None)
    label = str(labels[0]) if labels else str(region.get("from_name", "region"))
    shape = Shape(label, group, model_labelled=by_model)
    if by_model and region.get("score") is not None:
        shape.score = float(region["score"])
    if "x" not in value or "radiusX" in value:  # a polygon, a mask or an ellipse
        return shape
    scale_x, scale_y = (side / 100 for side in numbers(region[key] for key in _SIZE_KEYS))
    percent_x, percent_y = numbers([value["x"], value["y"]])
    x, y = as_point([percent_x * scale_x, percent_y * scale_y])
    if "height" in value:  # a keypoint has a "width" too: that of its dot
        width, height, degrees = numbers(
            [value["width"], value["height"], value.get("rotation", 0)]
        )
        shape.box = turned_box([x, y, x + width * scale_x, y + height * scale_y], degrees, (x, y))
    else:
        shape.points = {label: (x, y)}
    return shape
