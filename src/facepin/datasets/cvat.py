"""CVAT's own XML, "CVAT for images 1.1": boxes, points and skeletons."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from facepin.datasets import xml_files
from facepin.datasets.labels import SPLITS, LabelledFace, LabelledImage, Labels
from facepin.datasets.places import Source
from facepin.datasets.shapes import Drawing, Point, Shape, to_labels, turned_box
from facepin.datasets.text import (
    as_point,
    faults_at,
    flagged_points,
    numbers,
    read_text,
    rounded,
)
from facepin.errors import LabelError
from facepin.geometry import Floats

# In CVAT a label has one kind of shape, so a face is two shapes in a group.
_BOX_LABEL, _SKELETON_LABEL = "face", "landmarks"
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_FACES_IN_TEMPLATE = 100


def read(source: Source) -> Labels:
    path = source.path
    root = xml_files.parse(read_text(path), path)
    if root.find("track") is not None:
        raise LabelError(f'{path} holds tracks: export it from CVAT as "CVAT for images"')
    drawings = [_drawing(element, source) for element in root.findall("image")]
    source.locate_pictures([drawing.image for drawing in drawings])
    return to_labels(drawings, source, _skeleton_points(root))


def _drawing(element: Element, source: Source) -> Drawing:
    line = xml_files.line_of(element)
    with faults_at(source.path, line):
        image = LabelledImage.named(element.attrib["name"], xml_files.recorded_size(element))
    if subset := element.get("subset"):  # a project's export has a folder for each
        image.path = source.first_present([Path(subset) / image.path, image.path])
        if subset.lower() in SPLITS:
            image.extra["split"] = subset.lower()
    shapes = []
    for child in element:
        if child.tag != "tag":  # that describes the whole picture
            with faults_at(source.path, xml_files.line_of(child)):
                shapes.append(_shape(child))
    return Drawing(image, shapes, source.path, line)


def _shape(element: Element) -> Shape:
    shape = Shape(element.attrib["label"], group=int(element.get("group_id", 0)) or None)
    shape.model_labelled = element.get("source") == "auto"
    shape.ignored = element.findtext("attribute[@name='ignore']") == "true"
    if element.tag == "box":
        x0, y0, x1, y1 = box = numbers(element.attrib[corner] for corner in _CORNERS)
        (degrees,) = numbers([element.get("rotation", "0")])
        shape.box = turned_box(box, degrees, ((x0 + x1) / 2, (y0 + y1) / 2))
    elif element.tag == "skeleton":
        shape.is_skeleton = True
        nodes = [node for node in element.findall("points") if node.get("outside") != "1"]
        shape.points = {node.attrib["label"]: _points(node)[0] for node in nodes}
        shape.covered = [node.attrib["label"] for node in nodes if node.get("occluded") == "1"]
    elif element.tag == "points":
        points = _points(element)
        if len(points) > 1:
            return replace(shape, run=points)
        shape.points = {shape.label: points[0]}
        shape.covered = [shape.label] if element.get("occluded") == "1" else []
    return shape


def _points(element: Element) -> list[Point]:
    pairs = [pair.split(",") for pair in element.attrib["points"].split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"expected points as x,y;x,y, got {element.attrib['points']!r:.80}")
    return list(map(as_point, pairs))


def _skeleton_points(root: Element) -> list[str]:
    """In the order of their definition, which the shapes do not keep."""
    used = {skeleton.get("label", "") for skeleton in root.iter("skeleton")}
    used = {label for label in used if label.lower() == "face"} or used
    definitions = root.findall("meta//labels/label")
    return [label.findtext("name", "") for label in definitions if label.findtext("parent") in used]


def text(labels: Labels) -> Iterator[str]:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(len(labels.images))
    SubElement(task, "mode").text = "annotation"
    _define_labels(SubElement(task, "labels"), labels)
    groups = count(1)
    for number, image in enumerate(labels.images):
        width, height = map(str, image.size())
        name = image.path.as_posix()
        element = SubElement(root, "image", id=str(number), name=name, width=width, height=height)
        for face in image.faces:
            _add_face(element, face, labels.scheme.points, next(groups))
    indent(root)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _add_face(image: Element, face: LabelledFace, names: tuple[str, ...], group: int) -> None:
    assert face.bounds is not None
    source = "auto" if face.model_labelled else "manual"
    common = {"source": source, "z_order": "0", "group_id": str(group)}
    shapes = []
    if face.box is not None:
        corners = dict(zip(_CORNERS, map(str, rounded(face.bounds)), strict=True))
        shapes.append(SubElement(image, "box", common | corners, label=_BOX_LABEL, occluded="0"))
    if face.has_points:
        skeleton = SubElement(image, "skeleton", common, label=_SKELETON_LABEL)
        shapes.append(skeleton)
        # A missing point needs a position all the same. On the face it is easily brought back.
        middle = rounded(face.bounds.reshape(2, 2).mean(axis=0))
        for name, (*point, flag) in zip(names, flagged_points(face, len(names)), strict=True):
            marks = {"outside": str(int(flag == 0)), "occluded": str(int(flag == 1))}
            position = "{},{}".format(*(point if flag else middle))
            SubElement(skeleton, "points", marks, label=name, source=source, points=position)
    if face.ignored:
        SubElement(shapes[0], "attribute", name="ignore").text = "true"


def _define_labels(parent: Element, labels: Labels) -> None:
    """CVAT makes a project's labels from these when it imports a data set."""

    def add(to: Element, tag: str, **children: str) -> Element:
        element = SubElement(to, tag)
        for name, content in children.items():
            SubElement(element, name).text = content
        return element

    shapes = [add(parent, "label", name=_BOX_LABEL, type="rectangle")]
    if len(labels.scheme):
        svg = _skeleton_drawing(labels)
        shapes.append(add(parent, "label", name=_SKELETON_LABEL, type="skeleton", svg=svg))
    for name in labels.scheme.points:
        add(parent, "label", name=name, type="points", parent=_SKELETON_LABEL)
    checkbox = {"mutable": "False", "input_type": "checkbox", "default_value": "false"}
    for label in shapes:
        add(SubElement(label, "attributes"), "attribute", name="ignore", values="false", **checkbox)


def _skeleton_drawing(labels: Labels) -> str:
    """The SVG from which CVAT draws a new skeleton. Its nodes count from 1."""
    template = [(f"{x:.2f}", f"{y:.2f}") for x, y in _mean_shape(labels)]
    elements = []
    for a, b in labels.scheme.edges:
        (x1, y1), (x2, y2) = template[a], template[b]
        ends = {"data-type": "edge", "data-node-from": str(a + 1), "data-node-to": str(b + 1)}
        elements.append(Element("line", ends, x1=x1, y1=y1, x2=x2, y2=y2))
    for i, (name, (x, y)) in enumerate(zip(labels.scheme.points, template, strict=True)):
        ids = {"data-element-id": str(i + 1), "data-node-id": str(i + 1), "data-label-name": name}
        elements.append(
            Element("circle", {"data-type": "element node"} | ids, r="0.75", cx=x, cy=y)
        )
    return "\n".join(tostring(e, "unicode", short_empty_elements=False) for e in elements)


def _mean_shape(labels: Labels) -> Floats:
    """(K, 2), in the middle of a square of 100. A point that no face has lies at its centre."""
    offsets = [np.full((len(labels.scheme), 2), math.nan)]
    for face in labels.faces():
        if face.landmarks is not None and face.bounds is not None:
            low, high = face.bounds.reshape(2, 2)
            offsets.append((face.landmarks - (low + high) / 2) / max(*(high - low), 1))
        if len(offsets) > _FACES_IN_TEMPLATE:
            break
    mean = np.nansum(offsets, axis=0) / np.maximum(np.isfinite(offsets).sum(axis=0), 1)
    shape: Floats = np.clip(50 + 70 * mean, 0, 100)
    return shape
