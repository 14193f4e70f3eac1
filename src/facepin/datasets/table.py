"""CSV: one row a face, with columns found by their headings."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import name_key, place_named_points
from facepin.datasets.places import Source
from facepin.datasets.rows import holds_data, read_rows
from facepin.datasets.spreadsheet import from_text, number_reader
from facepin.datasets.text import DIGITS, as_box, as_points, faults_at
from facepin.encoding import csv_lines, rounded_array
from facepin.schemes import Scheme
from facepin.tables import BOX_COLUMNS, point_columns

_IMAGE = ("image", "filename", "file", "path", "imagename", "imagepath", "imageid", "photo")
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
    BOX_COLUMNS,
)
_AXIS_LAST = re.compile(r"(?P<name>.+?)(?:[ _.\-]|(?<=\d))(?P<axis>[xy])", re.I | re.S)
_AXIS_FIRST = re.compile(r"(?P<axis>[xy])(?:[ _.\-]|(?=\d))(?P<name>.+)", re.I | re.S)
_NUMBERED = re.compile(r"(?:p|pt|part|point|lm|landmark|kp|keypoint)[ _.\-]?(\d+)", re.I)
_MARKS = {"": 0, "false": 0, "no": 0, "true": 1, "yes": 1}


class _Columns(NamedTuple):
    """Where in a row each thing is. `others` has every heading, by its `name_key`."""

    image: int
    box: list[int]
    points: dict[str, list[int]]
    others: dict[str, int]

    @property
    def numeric(self) -> list[int]:
        return [*self.box, *(column for pair in self.points.values() for column in pair)]


def read(source: Source) -> Labels:
    path = source.path
    table = read_rows(path, _is_header, "headings such as image, x0, y0, x1, y1, nose_x, nose_y")
    (number, header), *rows = table.rows
    with faults_at(path, number):
        columns = _columns(header, source.scheme)
    rows = [(n, row) for n, row in rows if row != header and holds_data(row)]
    numeric = columns.numeric
    cells = (row[i] for _, row in rows for i in numeric if i < len(row))
    to_number = number_reader(cells, table.delimiter)
    last_needed = max(columns.image, *numeric)
    images: dict[str, LabelledImage] = {}
    named_points = []
    for number, row in rows:
        with faults_at(path, number):
            if not last_needed < len(row) <= len(header):
                raise ValueError(f"{len(row)} cells, where the headings have {len(header)}")
            row += [""] * (len(header) - len(row))
            name = from_text(row[columns.image].strip())
            if name not in images:
                images[name] = LabelledImage.named(name, {})
            face = _face(row, columns, to_number)
            if face.bounds is not None:
                images[name].faces.append(face)
            elif "error" in columns.others and row[columns.others["error"]]:
                images[name].labelled = False  # `facepin find` could not read the picture
            if face.landmarks is not None:
                named_points.append((face, dict(zip(columns.points, face.landmarks, strict=True))))
    with faults_at(path):
        scheme = place_named_points(named_points, list(columns.points), source.scheme)
    source.locate_pictures(list(images.values()))
    return Labels(list(images.values()), scheme)


def _is_header(row: list[str]) -> bool:
    return sum(map(bool, row)) > 2 and any(name_key(cell) in _IMAGE for cell in row)


def _columns(header: list[str], scheme: Scheme | None) -> _Columns:
    keys = {name_key(heading): i for i, heading in enumerate(header)}
    image = next(keys[key] for key in _IMAGE if key in keys)
    box = next(([keys[k] for k in names] for names in _CORNERS if set(names) <= set(keys)), [])
    if "x2" in keys and box and box[0] == keys.get("x0"):
        box = []  # x0, y0, x1, y1, x2, ... are points
    axes: dict[str, dict[str, int]] = {}
    for i, heading in enumerate(from_text(cell.strip()) for cell in header):
        match = _AXIS_LAST.fullmatch(heading) or _AXIS_FIRST.fullmatch(heading)
        if not match or i in box:
            continue
        pair, axis = axes.setdefault(match["name"], {}), match["axis"].lower()
        if axis in pair:
            raise ValueError(f"the column {heading!r} is there twice")
        pair[axis] = i
    if lone := [name for name, pair in axes.items() if len(pair) < 2]:
        raise ValueError(f"the point {lone[0]!r} needs both an x and a y column")
    points = {name: [pair["x"], pair["y"]] for name, pair in axes.items()}
    if not box and list(points) == ["1", "2"] and not (scheme and len(scheme) == 2):
        raise ValueError("x1, y1, x2, y2 may be a box or two points: call a box's x0, y0, x1, y1")
    if not (box or points):
        raise ValueError("expected columns for a box (x0, y0, x1, y1) or points (nose_x, nose_y)")
    numbers = [match[1] for name in points if (match := _NUMBERED.fullmatch(name))]
    if len(set(numbers)) == len(points) and not (scheme and set(points) <= set(scheme.points)):
        points = dict(zip(numbers, points.values(), strict=True))
    return _Columns(image, box, points, keys)


def _face(row: list[str], columns: _Columns, to_number: Callable[[str], float]) -> LabelledFace:
    def cell(key: str) -> str:
        return row[columns.others[key]].strip() if key in columns.others else ""

    def mark(key: str) -> bool:
        word = cell(key).lower()
        return (_MARKS[word] if word in _MARKS else to_number(word)) > 0

    face = LabelledFace()
    box = [to_number(row[i]) for i in columns.box]
    if not all(map(math.isnan, box)):
        if any(map(math.isnan, box)):
            raise ValueError("one of the box's four cells is empty")
        face.box = as_box(box, any_order=bool(cell("sets")) or mark("ignore"))
    pairs = [(to_number(row[x]), to_number(row[y])) for x, y in columns.points.values()]
    for name, (x, y) in zip(columns.points, pairs, strict=True):
        if math.isnan(x) != math.isnan(y):
            raise ValueError(f"the point {name!r} has only one of x and y")
    if not all(math.isnan(x) for x, _ in pairs):
        face.landmarks = as_points(pairs)
    if not math.isnan(score := to_number(cell("score"))):
        face.extra["score"] = score
    marked = cell("modellabelled")
    face.model_labelled = mark("modellabelled") if marked else "score" in face.extra
    face.sets = () if mark("ignore") else tuple(from_text(cell("sets")).split()) or None
    if face.landmarks is not None and cell("occludedpoints"):
        names, covered = list(columns.points), list(map(int, cell("occludedpoints").split()))
        if not all(0 <= index < len(names) for index in covered):
            raise ValueError("occluded_points names a point that has no column")
        face.extra["occluded"] = [names[index] for index in covered]
    return face


def text(labels: Labels) -> Iterator[str]:
    """With a byte-order mark, without which Excel misreads names in other scripts."""
    marks = ["score", "model_labelled", "ignore", "sets", "occluded_points"]
    header = ["image", *BOX_COLUMNS, *point_columns(labels.scheme, "xy"), *marks]
    yield "\ufeff" + csv_lines([header])
    for image in labels.images:
        rows = [_cells(face, len(labels.scheme)) for face in image.faces]
        no_faces = [[None] * (len(header) - 1)]
        yield csv_lines([image.path.as_posix(), *row] for row in rows or no_faces)


def _cells(face: LabelledFace, count: int) -> list[object]:
    box = np.full(4, np.nan) if face.box is None else face.box
    points = np.full(2 * count, np.nan) if face.landmarks is None else face.landmarks.ravel()
    return [
        rounded_array(np.concatenate([box, points]), DIGITS),
        face.extra.get("score"),
        int(face.model_labelled),
        int(face.ignored),
        " ".join(face.sets or ()),
        " ".join(map(str, face.extra.get("occluded", ()))),
    ]
