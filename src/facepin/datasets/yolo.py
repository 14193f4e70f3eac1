"""Ultralytics' YOLO pose: `data.yaml`, and `labels/a.txt` for `images/a.jpg`, in fractions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.text import (
    MAX_POINTS,
    PointCount,
    as_box,
    at,
    flagged_face,
    flagged_points,
    lines,
    numbers,
    read_text,
)
from facepin.errors import LabelError
from facepin.media.folders import walk
from facepin.schemes import Scheme

_SPLITS = ("train", "val", "valid", "test")
_FARTHEST = 2.0  # in picture sizes: numbers past this are pixels


class _Description(NamedTuple):
    root: Path
    face_class: int | None
    dimensions: int | None
    scheme: Scheme


def read(path: Path, pictures: Path | None) -> Labels:
    """`path` is the YAML file, or a folder without one."""
    about = _Description(path, None, None, Scheme.numbered(0)) if path.is_dir() else _about(path)
    images, points = [], PointCount()
    points.count = len(about.scheme)
    for picture, file in _pairs(about.root, pictures):
        images.append(image := LabelledImage(picture))
        rows = lines(file) if file.exists() else []  # a picture with no file is a background
        with at(file):
            size = image.size() if rows else (0, 0)
        split = tuple(part for part in file.relative_to(about.root).parts if part in _SPLITS)
        for number, line in rows:
            with at(file, number):
                kind, *values = numbers(line.split())
                if kind and about.face_class is None:
                    raise ValueError(f'class {kind:g}: add a data.yaml that names one class "face"')
                if kind == (about.face_class or 0):
                    image.faces.append(face := _face(values, size, about.dimensions))
                    face.sets = split[:1] or None
                    points.check(face.landmarks)
    return Labels(images, about.scheme or Scheme.numbered(points.count))


def _pairs(root: Path, pictures: Path | None) -> Iterator[tuple[Path, Path]]:
    """Each picture and its label file."""
    found = False
    for picture in walk(pictures or root):
        name = picture.relative_to(pictures or root)
        if pictures and "images" not in name.parts:
            name = "images" / name
        if "images" in name.parts:
            found = True
            yield picture, root / _label_name(name)
    if not found:
        raise LabelError(f"{root} has no pictures in an `images` folder: give theirs with --images")


def _label_name(picture: Path) -> Path:
    parts = [*picture.with_suffix(".txt").parts]
    parts[-1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def _about(path: Path) -> _Description:
    try:
        data = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise LabelError(f"{path}, line {mark.line + 1 if mark else 1}: not valid YAML") from None
    with at(path):
        if not isinstance(data, dict) or not {"names", "kpt_shape"} & set(data):
            raise ValueError('expected a YOLO data set, with "names" and "kpt_shape"')
        classes = _by_class(data.get("names") or ["face"])
        faces = [k for k, name in classes.items() if str(name).lower() == "face"] or list(classes)
        if len(faces) > 1:
            raise ValueError('there are several classes: name the one of faces "face"')
        count, dimensions = data.get("kpt_shape", (0, None))
        if not (0 <= count <= MAX_POINTS and dimensions in (None, 2, 3)):
            raise ValueError('expected "kpt_shape" as [the number of points, 2 or 3]')
        numbered = Scheme.numbered(count)
        names = _by_class(data.get("kpt_names") or {}).get(faces[0], numbered.points)
        mirror = tuple(data.get("flip_idx") or ()) or None
        if len(set(map(str, names))) != count or (mirror and sorted(mirror) != [*range(count)]):
            raise ValueError(f'"kpt_names" and "flip_idx" must each list the {count} points once')
        scheme = Scheme(numbered.name, tuple(map(str, names)), mirror)
        root = path.parent / str(data.get("path") or "")  # often a path on its maker's machine
        return _Description(root if root.is_dir() else path.parent, faces[0], dimensions, scheme)


def _by_class(entries: Any) -> dict[int, Any]:
    pairs = entries.items() if isinstance(entries, dict) else enumerate(entries)
    return {int(kind): entry for kind, entry in pairs}


def _face(values: list[float], size: tuple[int, int], dimensions: int | None) -> LabelledFace:
    rest = values[4:]
    dimensions = dimensions or (3 if len(rest) % 3 == 0 and set(rest[2::3]) <= {0, 1, 2} else 2)
    if len(values) < 4 or len(rest) % dimensions:
        raise ValueError(f"expected a class, a box and {dimensions} numbers for each point")
    rows = np.reshape(rest, (-1, dimensions))
    if max(values[:4]) > _FARTHEST or (rows[:, :2] > _FARTHEST).any():
        raise ValueError("expected fractions of the picture's size, from 0 to 1, not pixels")
    flags = rows[:, 2] if dimensions == 3 else 2 * ((rows >= 0).all(axis=1) & rows.any(axis=1))
    centre, sides = np.reshape(values[:4], (2, 2)) * size
    box = as_box(np.concatenate([centre - sides / 2, centre + sides / 2]).tolist())
    face = flagged_face(box, np.column_stack([rows[:, :2] * size, flags]))
    if not face.has_points:
        face.landmarks = None
    return face


def files(labels: Labels, names: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each file's name and text; `names` are those of the pictures, which start `images/`."""
    scheme = labels.scheme
    for image, name in zip(labels.images, names, strict=True):
        size = image.size() if image.faces else (0, 0)
        yield _label_name(name), "".join(_row(face, size, len(scheme)) for face in image.faces)
    data: dict[str, Any] = {"train": "images", "val": "images", "names": {0: "face"}}
    if len(scheme):
        data |= {"kpt_shape": [len(scheme), 3], "kpt_names": {0: list(scheme.points)}}
    if scheme.mirror:
        data["flip_idx"] = list(scheme.mirror)
    advice = "# Point `val` at pictures of its own before you trust a validation score.\n"
    yield Path("data.yaml"), advice + yaml.safe_dump(data, default_flow_style=None, sort_keys=False)


def _row(face: LabelledFace, size: tuple[int, int], count: int) -> str:
    """Ultralytics drops a whole picture over a number outside 0 to 1, so none is written."""
    assert face.bounds is not None
    low, high = np.clip(face.bounds.reshape(2, 2) / size, 0, 1)
    words = [f"{value:.7f}" for value in (*(low + high) / 2, *(high - low))]
    for x, y, flag in flagged_points(face, count):
        inside = flag and 0 <= x <= size[0] and 0 <= y <= size[1]
        words.append(f"{x / size[0]:.7f} {y / size[1]:.7f} {flag}" if inside else "0 0 0")
    return f"0 {' '.join(words)}\n"
