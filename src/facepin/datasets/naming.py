"""Which scheme a set of labels follows, and the file that keeps it beside them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facepin.datasets.labels import LabelledFace, Labels
from facepin.datasets.text import MAX_POINTS
from facepin.errors import LabelError
from facepin.files import atomic
from facepin.geometry import to_complex
from facepin.schemes import Scheme, shipped_names

NamedPoints = tuple[LabelledFace, Mapping[str, Any]]
"""A face, and the (x, y) of those of its points that a file gives, by name.

Until they are placed, the face's `occluded` lists names too.
"""

_SCHEME_BY_COUNT = {478: "mesh", 68: "ibug68", 58: "imm58", 5: "five"}
_KEYS_BY_POINT = ("occluded", "confidence", "hidden", "depth", "visibility")
_FACES_TO_RECOGNISE_BY = 500
_MOUTH_SLOPE_LIMIT, _SHEAR_LIMIT = 0.5, 0.7  # radians, from how a frontal face's five points lie


def scheme_file(path: Path) -> Path:
    """Where the scheme of a labels file, or of a folder of them, is kept.

    Example:
        >>> scheme_file(Path("faces.xml")).name
        'faces.scheme.json'
    """
    if path.is_dir():
        return path / "labels.scheme.json"
    if path.suffix.lower() in (".pts", ".asf", ".yaml", ".yml"):
        return scheme_file(path.parent)
    return path.with_suffix(".scheme.json")


def stored_scheme(path: Path) -> Scheme | None:
    """The scheme that is kept beside the labels at `path`."""
    file = scheme_file(path)
    return Scheme.load(file) if file.exists() else None


def keep_scheme(path: Path, scheme: Scheme) -> None:
    """Store `scheme` beside the labels at `path`, unless it is there or has no points."""
    if not len(scheme) or stored_scheme(path) == scheme:
        return
    entries = [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in scheme.to_dict().items()]
    with atomic(scheme_file(path)) as draft:
        draft.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def is_numbered(scheme: Scheme) -> bool:
    """Are its points known only by their position?"""
    return scheme.points == Scheme.numbered(len(scheme)).points


def name_key(name: str) -> str:
    """The same for "Left Eye" and "left_eye"."""
    return re.sub(r"[\W_]", "", name.casefold())


def place_named_points(
    faces: Sequence[NamedPoints],
    names: Sequence[str],
    wanted: Scheme | None,
    *,
    counts_from_one: bool = False,
) -> Scheme:
    """Give each face its `landmarks` and return their scheme.

    The order is that of `wanted` if it has all the names, else that of the names if they are
    numbers, else that of `names`. `counts_from_one` is for tools that usually do.
    """
    if not names:
        return Scheme.numbered(0)
    if wanted is not None and set(names) <= set(wanted.points) and not is_numbered(wanted):
        scheme, index_of = wanted, _indices(wanted.points)
    elif all(name.isdecimal() for name in names):
        index_of = _indices_by_number(names, wanted, counts_from_one)
        scheme = Scheme.numbered(max(max(index_of.values()) + 1, len(wanted or ())))
    else:
        scheme, index_of = Scheme("custom", tuple(names)), _indices(names)
    for face, points in faces:
        if points:
            face.landmarks = np.full((len(scheme), 2), np.nan, np.float32)
            face.landmarks[[index_of[name] for name in points]] = list(points.values())
        if "occluded" in face.extra:
            face.extra["occluded"] = sorted(index_of[name] for name in face.extra["occluded"])
    return scheme


def in_scheme(labels: Labels, wanted: Scheme | None, path: Path, origin: str = "") -> Labels:
    """`labels` in the scheme `wanted`, or else in the best that can be told from them.

    `path` and `origin`, which says where `wanted` comes from, are for the error if they do not fit.
    """
    own = labels.scheme
    if wanted is None:
        wanted = _recognised(labels)
    names = () if is_numbered(own) else _as_spelt_in(wanted, own.points)
    shared = set(names) & set(wanted.points)
    if shared and len(shared) in (len(own), len(wanted)):
        _reorder(Labels(labels.images, replace(own, points=names)), wanted)
    elif any(a != b and a in shared for a, b in zip(names, wanted.points, strict=False)):
        unknown = next(name for name in names if name not in shared)
        raise LabelError(f"{path} has a point {unknown!r}, which {wanted.name!r}{origin} lacks")
    elif len(own) not in (0, len(wanted)):
        raise LabelError(
            f"{path} has {len(own)} points a face, "
            f"but the scheme {wanted.name!r}{origin} has {len(wanted)}"
        )
    return Labels(labels.images, wanted)


def _indices(names: Sequence[str]) -> dict[str, int]:
    return {name: i for i, name in enumerate(names)}


def _indices_by_number(
    names: Sequence[str], wanted: Scheme | None, counts_from_one: bool
) -> dict[str, int]:
    numbers = {name: int(name) for name in names}
    lowest, highest = min(numbers.values()), max(numbers.values())
    if len(set(numbers.values())) < len(names):
        raise ValueError("two points have the same number, such as 1 and 01")
    if highest >= MAX_POINTS:
        raise ValueError(f"point number {highest} is over the limit of {MAX_POINTS:,}")
    # Without a point 0, the numbers start at 1 if the last is the number of points.
    if wanted:
        counts_from_one = highest == len(wanted)
    else:
        counts_from_one = counts_from_one or highest in _SCHEME_BY_COUNT
    first = 1 if lowest == 1 and counts_from_one else 0
    return {name: number - first for name, number in numbers.items()}


def _as_spelt_in(scheme: Scheme, names: Sequence[str]) -> tuple[str, ...]:
    """`names` as `scheme` spells them, if that leaves no doubt."""
    spelling = {name_key(point): point for point in scheme.points}
    respelt = [spelling.get(name_key(name), name) for name in names]
    unambiguous = len(spelling) == len(scheme) and len(set(respelt)) == len(names)
    return tuple(respelt if unambiguous else names)


def _recognised(labels: Labels) -> Scheme:
    """The shipped scheme that the labels seem to follow, or else their own."""
    own, name = labels.scheme, _SCHEME_BY_COUNT.get(len(labels.scheme), "")
    if name not in shipped_names():
        return own
    shipped = Scheme.load(name)
    if not is_numbered(own):
        return shipped if set(_as_spelt_in(shipped, own.points)) == set(shipped.points) else own
    if own.mirror not in (None, shipped.mirror) or (name == "five" and not _lie_like_five(labels)):
        return own
    return shipped


def _lie_like_five(labels: Labels) -> bool:
    """Other schemes have five points, dlib's for one, and a wrong mirror map spoils training."""
    faces = [face.landmarks for face in labels.faces() if face.landmarks is not None]
    points = to_complex(np.reshape(faces[:_FACES_TO_RECOGNISE_BY], (-1, 5, 2)))
    right_eye, left_eye, _, right_corner, left_corner = points[np.isfinite(points).all(axis=1)].T
    # Multiplying by this measures an angle from the line between the eyes.
    from_eye_line = (left_eye - right_eye).conj()
    mouth_slope = np.angle((left_corner - right_corner) * from_eye_line)
    eyes_to_mouth = np.angle((left_corner + right_corner - left_eye - right_eye) * from_eye_line)
    fits = (abs(mouth_slope) < _MOUTH_SLOPE_LIMIT) & (abs(eyes_to_mouth - np.pi / 2) < _SHEAR_LIMIT)
    return int(fits.sum()) >= len(fits) / 2


def _reorder(labels: Labels, wanted: Scheme) -> None:
    """By name: points that `wanted` adds are missing, and those that it lacks are dropped."""
    if labels.scheme.points == wanted.points:
        return
    old = _indices(labels.scheme.points)
    new_index = {old[name]: i for i, name in enumerate(wanted.points) if name in old}
    for face in labels.faces():
        if face.landmarks is not None:
            points = np.full((len(wanted), 2), np.nan, np.float32)
            points[list(new_index.values())] = face.landmarks[list(new_index)]
            face.landmarks = points
        covered = face.extra.get("occluded", ())
        face.extra = {key: value for key, value in face.extra.items() if key not in _KEYS_BY_POINT}
        if covered:
            face.extra["occluded"] = [new_index[i] for i in covered if i in new_index]
