"""Ultralytics' YOLO: `data.yaml`, and `labels/a.txt` for `images/a.jpg`, in fractions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from facepin.datasets import unconfirmed, unfinished
from facepin.datasets.labels import SPLITS, LabelledFace, LabelledImage, Labels
from facepin.datasets.places import Source
from facepin.datasets.text import (
    PointCount,
    as_box,
    drop_marks_if_all_covered,
    faults_at,
    flagged_face,
    flagged_points,
    lines,
    numbers,
    warn_of_each,
)
from facepin.datasets.yolo_description import Description, description_text, read_description
from facepin.errors import LabelError
from facepin.geometry import bounding_boxes
from facepin.media.folders import walk
from facepin.schemes import Scheme

_FARTHEST = 2.0  # in picture sizes: numbers past this are pixels
_KEYPOINT_REACH = 0.75  # in box sizes, from the centre
_VALIDATION_SHARE = 0.1

_Layout = Literal["polygon", 2, 3]
"""What rows of more than a box hold: a polygon, or a box and this many numbers for each point."""


class _Row(NamedTuple):
    image: LabelledImage
    file: Path
    line: int
    values: list[float]
    """Those after the class."""


def read(source: Source) -> Labels:
    """The source is the YAML file, or a folder without one."""
    path = source.path
    about = Description(path) if path.is_dir() else read_description(path)
    unfinished.refuse([about.root])
    images: list[LabelledImage] = []
    rows: list[_Row] = []
    pairs = _pictures_and_label_files(about.root, source.pictures)
    for picture, file in pairs:
        folders = file.relative_to(about.root).parts
        split = next((name for name in folders if name in SPLITS), about.split_of(picture))
        images.append(LabelledImage(picture, extra={"split": split} if split else {}))
        if file.exists():  # a picture without one is a background
            rows += _face_rows(images[-1], file, about.face_class)
    _warn_of_files_without_picture(about.root, {file for _, file in pairs})
    layout = _layout(about, rows)
    points = PointCount(len(about.scheme))
    for image, file, line, values in rows:
        with faults_at(file, line):
            image.extra["width"], image.extra["height"] = size = image.size()
            face = _face(values, size, layout, len(about.scheme))
            points.check(face.landmarks)
        face.sets = (image.extra["split"],) if "split" in image.extra else None
        image.faces.append(face)
    labels = Labels(images, about.scheme or Scheme.numbered(points.count))
    drop_marks_if_all_covered(list(labels.faces()))
    unconfirmed.restore(source.folder, images, source.pictures)
    return labels


def _pictures_and_label_files(root: Path, pictures: Path | None) -> list[tuple[Path, Path]]:
    pairs = []
    for picture in walk(pictures or root):
        name = picture.relative_to(pictures or root)
        if pictures and "images" not in name.parts:
            name = "images" / name
        if "images" in name.parts:
            pairs.append((picture, root / _label_name(name)))
    if not pairs:
        raise LabelError(f"{root} has no pictures in an `images` folder: give theirs with --images")
    return pairs


def _label_name(picture: Path) -> Path:
    """The last `images` in the path becomes `labels`."""
    parts = list(picture.with_suffix(".txt").parts)
    last = max(i for i, part in enumerate(parts) if part == "images")
    return Path(*parts[:last], "labels", *parts[last + 1 :])


def _warn_of_files_without_picture(root: Path, paired: set[Path]) -> None:
    """Their numbers are fractions of a size that is then unknown."""
    unpaired = [
        file
        for file in walk(root, {".txt"})
        if file not in paired and "labels" in file.relative_to(root).parts
        if file.name != "classes.txt"  # labelImg's list of names
    ]
    warn_of_each([f"Skipped: {file} has no picture." for file in unpaired])


def _face_rows(image: LabelledImage, file: Path, face_class: int | None) -> Iterator[_Row]:
    for number, line in lines(file):
        with faults_at(file, number):
            kind, *values = numbers(line.split())
            if kind and face_class is None:
                raise ValueError(f'class {kind:g}: add a data.yaml that names one class "face"')
        if kind == (face_class or 0):
            yield _Row(image, file, number, values)


def _layout(about: Description, rows: list[_Row]) -> _Layout:
    """As `data.yaml` says, or else the only one that fits all the rows."""
    if about.has_polygons:
        return "polygon"
    if about.dimensions:
        return 3 if about.dimensions == 3 else 2
    long_rows = [row for row in rows if len(row.values) > 4]
    lengths = {len(row.values) for row in long_rows}
    if all(_has_flags(row.values[4:]) for row in long_rows):
        return 3
    if any(length % 2 for length in lengths):
        return 2  # nothing fits, and reading says in which row
    if len(lengths) > 1:
        return "polygon"
    pairs = np.reshape([row.values for row in long_rows], (len(long_rows), -1, 2))
    as_keypoints, as_polygons = _fit_as_keypoints(pairs), _fit_as_polygons(pairs)
    if as_keypoints != as_polygons:
        return 2 if as_keypoints else "polygon"
    with faults_at(long_rows[0].file, long_rows[0].line):
        raise ValueError(
            "the rows may be polygons, or boxes with points: say which in data.yaml, with "
            f"`task: segment` or `kpt_shape: [{pairs.shape[1] - 2}, 2]`"
        )


def _has_flags(values: list[float]) -> bool:
    return len(values) % 3 == 0 and set(values[2::3]) <= {0, 1, 2}


def _fit_as_keypoints(pairs: np.ndarray) -> bool:
    """Taking each of (N, P, 2) rows for a centre, a size and points: do they lie on the box?"""
    centres, sizes, points = pairs[:, :1], pairs[:, 1:2], pairs[:, 2:]
    is_near = (abs(points - centres) <= _KEYPOINT_REACH * sizes).all(axis=2)
    is_missing = (points <= 0).any(axis=2)
    return bool((is_near | is_missing).all(axis=1).mean() >= 0.9)


def _fit_as_polygons(pairs: np.ndarray) -> bool:
    """Does the second pair lie by the others, as a corner does and a box's size seldom would?"""
    second, others = pairs[:, 1], np.delete(pairs, 1, axis=1)
    low, high = others.min(axis=1), others.max(axis=1)
    reach = (high - low).max(axis=1, keepdims=True)
    is_near = ((second >= low - reach) & (second <= high + reach)).all(axis=1)
    return bool(is_near.all() and pairs.min() > -0.5)  # -1 stands for a missing keypoint


def _face(values: list[float], size: tuple[int, int], layout: _Layout, count: int) -> LabelledFace:
    """`count` is the number of points that `data.yaml` announces, or 0."""
    rest = values[4:]
    step = 2 if layout == "polygon" else layout
    if len(values) < 4 or len(rest) % step or (count and len(rest) not in (0, count * step)):
        points = f"{count} points" if count else "each point"
        raise ValueError(
            f"expected a class, a box and {step} numbers for {points}, got {len(values) + 1} "
            "numbers; polygons cannot be mixed with points"
        )
    rows = np.reshape(rest, (-1, step))
    positions = rows[:, :2]
    if max(values[:4]) > _FARTHEST or (positions > _FARTHEST).any():
        raise ValueError("expected fractions of the picture's size, from 0 to 1, not pixels")
    if layout == "polygon" and rest:
        return LabelledFace(as_box(bounding_boxes(np.reshape(values, (-1, 2)) * size).tolist()))
    if step == 3:
        flags = rows[:, 2]
    else:  # a missing point is negative, or at the origin
        flags = np.where((positions >= 0).all(axis=1) & positions.any(axis=1), 2, 0)
    centre, sides = np.reshape(values[:4], (2, 2)) * size
    box = as_box(np.concatenate([centre - sides / 2, centre + sides / 2]).tolist())
    return flagged_face(box, np.column_stack([positions * size, flags]))


def files(labels: Labels, names: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each file's name and text; `names` are those of the pictures, which start `images/`."""
    for image, name in zip(labels.images, names, strict=True):
        size = image.size() if image.faces else (0, 0)
        rows = (_row_text(face, size, len(labels.scheme)) for face in image.faces)
        yield _label_name(name), "".join(rows)
    splits = _names_by_split(labels.images, names)
    for split, members in splits.items():
        yield Path(f"{split}.txt"), "".join(f"./{name.as_posix()}\n" for name in members)
    # Last, so that Ultralytics cannot start on a set that was cut short.
    yield Path("data.yaml"), description_text(labels.scheme, list(splits))


def _names_by_split(images: list[LabelledImage], names: list[Path]) -> dict[str, list[Path]]:
    """Ultralytics needs a `val`. It is taken from the end, as neighbouring photos are alike."""
    splits: dict[str, list[Path]] = {"train": [], "val": []}
    for image, name in zip(images, names, strict=True):
        splits.setdefault(image.split or "train", []).append(name)
    training = splits["train"]
    if not splits["val"] and len(training) > 1:
        count = max(1, round(_VALIDATION_SHARE * len(training)))
        splits["train"], splits["val"] = training[:-count], training[-count:]
    return splits


def _row_text(face: LabelledFace, size: tuple[int, int], count: int) -> str:
    """Ultralytics drops a whole picture over a number outside 0 to 1, so none is written."""
    assert face.bounds is not None
    width, height = size
    low, high = np.clip(face.bounds.reshape(2, 2) / size, 0, 1)
    words = [f"{value:.7f}" for value in (*(low + high) / 2, *(high - low))]
    for x, y, flag in flagged_points(face, count):
        inside = flag and 0 <= x <= width and 0 <= y <= height
        words.append(f"{x / width:.7f} {y / height:.7f} {flag}" if inside else "0 0 0")
    return f"0 {' '.join(words)}\n"
