"""Faces from the loose boxes and points that general annotation tools save.

CVAT, labelme and Label Studio know nothing of faces. Shapes that the user grouped make one face.
Others join the box that they lie in.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import NamedPoints, place_named_points
from facepin.datasets.orientation import with_checked_sizes
from facepin.datasets.places import Source
from facepin.datasets.text import as_box, face_class, faults_at, log
from facepin.geometry import Floats, bounding_boxes, box_iou, to_complex, to_points

Point = tuple[float, float]


@dataclass
class Shape:
    """One thing that was drawn. It has one of `box`, `points` and `run`, or none if of no use."""

    label: str
    group: Hashable | None = None
    box: Floats | None = None
    points: dict[str, Point] = field(default_factory=dict)
    """By name: one point, or a skeleton's."""
    run: Sequence[Point] = ()
    """Points that only their order tells apart."""
    is_skeleton: bool = False
    covered: Sequence[str] = ()
    """The names of the `points` that are marked occluded."""
    ignored: bool = False
    model_labelled: bool = False
    score: float | None = None


class Drawing(NamedTuple):
    """A picture's shapes, and where they were read."""

    image: LabelledImage
    shapes: list[Shape]
    file: Path
    line: int | None = None


def turned_box(box: Sequence[float], degrees: float, pivot: Point) -> Floats:
    """The upright box round x0, y0, x1, y1 after a clockwise turn about `pivot`."""
    x0, y0, x1, y1 = as_box(box, any_order=True).tolist()
    corners = to_complex([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    if degrees:
        corners = (corners - complex(*pivot)) * np.exp(1j * np.radians(degrees)) + complex(*pivot)
    return as_box(bounding_boxes(to_points(corners)).tolist())


def to_labels(drawings: list[Drawing], source: Source, order: Sequence[str] = ()) -> Labels:
    """The drawings' images with their faces. Points go by `order`, then as they first appear."""
    every_shape = [shape for drawing in drawings for shape in drawing.shapes]
    with faults_at(source.path):
        box_label = face_class(
            (s.label.lower() for s in every_shape if s.box is not None), "box labels"
        )
        skeleton_label = face_class((s.label for s in every_shape if s.is_skeleton), "skeletons")
    point_counts: dict[str, int] = {}
    for shape in every_shape:
        if shape.run or (shape.points and not shape.is_skeleton):
            point_counts.setdefault(shape.label, len(shape.run or shape.points))

    def is_of_a_face(shape: Shape) -> bool:
        if shape.box is not None:
            return shape.label.lower() == box_label
        if shape.is_skeleton:
            return shape.label == skeleton_label
        return bool(shape.points or shape.run)

    faces: list[NamedPoints] = []
    for image, shapes, file, line in drawings:
        with faults_at(file, line):
            usable = [_with_named_run(s, point_counts) for s in shapes if is_of_a_face(s)]
            own_faces = [_face(parts, image) for parts in _by_face(usable, image)]
        image.faces = [face for face, _ in own_faces]
        if shapes and not own_faces:  # what was drawn may be a face, so this is no background
            image.labelled = False
        faces += own_faces
    if passed_over := Counter(shape.label for shape in every_shape if not is_of_a_face(shape)):
        listed = ", ".join(
            f"{count:,} {label!r:.40}" for label, count in passed_over.most_common(5)
        )
        log.warning(f"Passed over shapes that are not a face's box or points: {listed}.")
    names = list(dict.fromkeys([*order, *(name for _, points in faces for name in points)]))
    with faults_at(source.path):
        scheme = place_named_points(faces, names, source.scheme, counts_from_one=True)
    return Labels(with_checked_sizes([drawing.image for drawing in drawings], source.path), scheme)


def _with_named_run(shape: Shape, point_counts: dict[str, int]) -> Shape:
    """A run is a whole face if the file has no other points, and else a part: `mouth_0`, ...

    `point_counts` has those of the first shape with each label.
    """
    if shape.box is not None or shape.is_skeleton:
        return shape
    count = len(shape.run or shape.points)
    if count != point_counts[shape.label]:
        raise ValueError(
            f"a shape {shape.label!r} has {count} points where the first has "
            f"{point_counts[shape.label]}, and only their order tells them apart"
        )
    if not shape.run:
        return shape
    is_whole = len(point_counts) == 1
    prefix = "" if is_whole else f"{shape.label}_"
    points = {f"{prefix}{i}": point for i, point in enumerate(shape.run)}
    return replace(shape, points=points, is_skeleton=is_whole)


def _by_face(shapes: list[Shape], image: LabelledImage) -> list[list[Shape]]:
    groups: dict[Hashable, list[Shape]] = {}
    for index, shape in enumerate(shapes):
        key = ("alone", index) if shape.group is None else ("group", shape.group)
        groups.setdefault(key, []).append(shape)
    # Only a box that is not yet grouped with points takes others.
    hosts = [group for group in groups.values() if not _has_points(group)]
    hosts = [group for group in hosts if group[0].box is not None]
    boxes = np.array([host[0].box for host in hosts], np.float32).reshape(-1, 4)
    faces, strays = [], []
    for group in groups.values():
        first = group[0]
        if any(shape.box is not None for shape in group):
            faces.append(group)
        elif not _has_points(group):
            continue
        elif first.group is not None or first.is_skeleton:
            iou = box_iou(_extent(group)[None], boxes)[0]
            iou[[_has_points(host) for host in hosts]] = 0
            if iou.any():
                hosts[iou.argmax()].extend(group)
            else:
                faces.append(group)
        elif hosts:
            hosts[_nearest_box(first, boxes, image)].append(first)
        else:
            strays.append(first)
    if not strays:
        return faces
    if len(faces) > 1:
        raise ValueError(_ungrouped(strays[0], image))
    return [faces[0] + strays if faces else strays]


def _has_points(shapes: list[Shape]) -> bool:
    return any(shape.points for shape in shapes)


def _extent(shapes: list[Shape]) -> Floats:
    """With a pixel's margin, so that points in a line still have an area."""
    points = np.array([point for shape in shapes for point in shape.points.values()], np.float32)
    return bounding_boxes(points) + np.array([-1, -1, 1, 1], np.float32)


def _nearest_box(shape: Shape, boxes: Floats, image: LabelledImage) -> int:
    """A chin or an ear may lie just outside its box. Inside two, a point could be either's."""
    centre = np.mean(list(shape.points.values()), axis=0)
    distances = np.linalg.norm(centre - np.clip(centre, boxes[:, :2], boxes[:, 2:]), axis=1)
    if (distances == 0).sum() > 1:
        raise ValueError(_ungrouped(shape, image))
    return int(distances.argmin())


def _ungrouped(shape: Shape, image: LabelledImage) -> str:
    return (
        f"in {image.path.name}, the point {shape.label!r} may belong to more than one face: "
        "group each face's shapes"
    )


def _face(shapes: list[Shape], image: LabelledImage) -> NamedPoints:
    boxes = [shape.box for shape in shapes if shape.box is not None]
    if len(boxes) > 1:
        raise ValueError(f"in {image.path.name}, a group has two boxes: give each face its own")
    face = LabelledFace(boxes[0] if boxes else None)
    points: dict[str, Point] = {}
    for shape in shapes:
        if repeated := sorted(points.keys() & shape.points.keys()):
            raise ValueError(
                f"in {image.path.name}, a face has the point {repeated[0]!r} twice: "
                "give each point its own label, and group each face's shapes"
            )
        points |= shape.points
        face.model_labelled |= shape.model_labelled
        if shape.ignored:
            face.sets = ()
        if shape.covered:
            face.extra.setdefault("occluded", []).extend(shape.covered)
        if shape.score is not None:
            face.extra.setdefault("score", shape.score)
    return face, points
