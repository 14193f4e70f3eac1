"""facepin's own format: one JSON object a line, one line a picture."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.places import Source
from facepin.datasets.text import DIGITS, PointCount, as_box, as_points, faults_at, lines, rounded
from facepin.encoding import json_line, rounded_points
from facepin.schemes import Scheme

Record = dict[str, Any]


def read(source: Source) -> Labels:
    labels = parse(source.path, lines(source.path))
    source.locate_pictures(labels.images)
    return labels


def parse(path: Path, numbered_lines: list[tuple[int, str]]) -> Labels:
    """An image for each of these lines of `path`, with its name as it stands there."""
    images, points = [], PointCount()
    for number, line in numbered_lines:
        with faults_at(path, number):
            images.append(image_from(json.loads(line)))
            for face in images[-1].faces:
                points.check(face.landmarks)
    return Labels(images, Scheme.numbered(points.count))


def text(labels: Labels) -> Iterator[str]:
    return (line_of(image) for image in labels.images)


def image_from(record: Any) -> LabelledImage:
    """Takes `record` apart; what is left of it is the image's `extra`."""
    if not isinstance(record, dict) or "image" not in record:
        raise ValueError('expected an object such as {"image": "a.jpg", "faces": []}')
    image, faces = LabelledImage.named(record.pop("image"), record), record.pop("faces", None)
    if not isinstance(faces, list | None):
        raise ValueError(f'"faces" must be a list, got {faces!r:.80}')
    image.faces = list(map(face_from, faces or ()))
    image.labelled = bool(faces) or (faces is not None and "error" not in record)
    return image


def face_from(record: Any) -> LabelledFace:
    """Takes `record` apart, as `image_from` does."""
    if not isinstance(record, dict):
        raise ValueError(f'expected a face with a "box" or "landmarks", got {record!r:.80}')
    box, points = record.pop("box", None), record.pop("landmarks", None)
    if box is None and not points:
        raise ValueError('a face needs a "box" or "landmarks"')
    if not isinstance(points, list | None):
        raise ValueError(f'"landmarks" must be a list of [x, y], got {points!r:.80}')
    sets = record.pop("sets", None)
    if not (sets is None or (isinstance(sets, list) and all(isinstance(s, str) for s in sets))):
        raise ValueError(f'"sets" must be a list of names, got {sets!r:.80}')
    if not isinstance(record.get("score", 0), int | float):
        raise ValueError(f'"score" must be a number, got {record["score"]!r:.80}')
    covered = record.get("occluded", [])
    if not (isinstance(covered, list) and all(isinstance(index, int) for index in covered)):
        raise ValueError(f'"occluded" must be a list of point numbers, got {covered!r:.80}')
    if any(not 0 <= index < len(points or ()) for index in covered):
        raise ValueError(f'"occluded" names a point that the face lacks: {covered!r:.80}')
    model_labelled = record.pop("model_labelled", "score" in record)
    if not isinstance(model_labelled, bool):
        raise ValueError(f'"model_labelled" must be true or false, got {model_labelled!r:.80}')
    return LabelledFace(
        box=None if box is None else as_box(box, any_order=sets is not None),
        landmarks=as_points(points) if points else None,
        sets=None if sets is None else tuple(sets),
        model_labelled=model_labelled,
        extra=record,
    )


def line_of(image: LabelledImage) -> str:
    record = {"image": image.path.as_posix(), **image.extra}
    if image.labelled or "error" in record:
        record["faces"] = list(map(record_of, image.faces))
    return json_line(record).decode()


def record_of(face: LabelledFace) -> Record:
    record: Record = {}
    if face.box is not None:
        record["box"] = rounded(face.box)
    if face.landmarks is not None:
        record["landmarks"] = rounded_points(face.landmarks, DIGITS)
    if face.sets is not None:
        record["sets"] = list(face.sets)
    if face.model_labelled or "score" in face.extra:
        record["model_labelled"] = face.model_labelled
    return record | face.extra
