"""Which scheme a set of labels follows, and the file that keeps it beside them."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facepin.datasets.labels import LabelledFace, Labels
from facepin.datasets.text import MAX_POINTS
from facepin.errors import LabelError
from facepin.files import atomic
from facepin.geometry import to_complex
from facepin.schemes import Scheme

_KNOWN_BY_COUNT = {68: "ibug68", 58: "imm58", 5: "five"}
_BY_POINT = ("occluded", "confidence", "hidden")  # keys of a face that go by point number


def scheme_file(path: Path) -> Path:
    """Where the scheme of a labels file, or of a folder of them, is kept."""
    if path.is_dir():
        return path / "labels.scheme.json"
    if path.suffix.lower() in (".pts", ".asf", ".yaml", ".yml"):
        return scheme_file(path.parent)
    return path.with_suffix(".scheme.json")


def stored_scheme(path: Path) -> Scheme | None:
    file = scheme_file(path)
    return Scheme.load(file) if file.exists() else None


def store_scheme(path: Path, scheme: Scheme) -> None:
    entries = [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in scheme.to_dict().items()]
    with atomic(scheme_file(path)) as draft:
        draft.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def is_numbered(scheme: Scheme) -> bool:
    return scheme.points == Scheme.numbered(len(scheme)).points


def loosely(name: str) -> str:
    """The same for "Left Eye" and "left_eye"."""
    return re.sub(r"[\W_]", "", name.casefold())


def _respelt(names: Sequence[str], scheme: Scheme) -> list[str]:
    """`names` as `scheme` spells them, if that leaves no doubt."""
    spelling = {loosely(point): point for point in scheme.points}
    respelt = [spelling.get(loosely(name), name) for name in names]
    clear = len(spelling) == len(scheme) and len(set(respelt)) == len(names)
    return respelt if clear else list(names)


def arranged(
    parts: list[tuple[LabelledFace, dict[str, Any]]], names: list[str], wanted: Scheme | None
) -> Scheme:
    """Give each face its points from a mapping by name, in the order of `names` or by number."""
    if not names:
        return Scheme.numbered(0)
    scheme = Scheme("custom", tuple(names))
    places = {name: i for i, name in enumerate(names)}
    named = wanted is not None and set(names) <= set(wanted.points)
    if not named and all(name.isdecimal() for name in names):
        places = {name: int(name) for name in names}
        lowest, highest = min(places.values()), max(places.values())
        if len(set(places.values())) < len(names):
            raise ValueError("two points have the same number, such as 1 and 01")
        if highest >= MAX_POINTS:
            raise ValueError(f"point number {highest} is over the limit of {MAX_POINTS:,}")
        if lowest == 1 and highest in ([len(wanted)] if wanted else _KNOWN_BY_COUNT):
            places = {name: place - 1 for name, place in places.items()}
        scheme = Scheme.numbered(max(max(places.values()) + 1, len(wanted or ())))
    elif wanted is not None and named:
        scheme, places = wanted, {name: i for i, name in enumerate(wanted.points)}
    for face, points in parts:
        if points:
            face.landmarks = np.full((len(scheme), 2), np.nan, np.float32)
            face.landmarks[[places[name] for name in points]] = list(points.values())
    return scheme


def settled(labels: Labels, wanted: Scheme | None, path: Path, origin: str = "") -> Labels:
    """`labels` in the scheme `wanted`, or else in the best that can be told from them."""
    own = labels.scheme
    if wanted is None:
        wanted = _recognised(labels)
    names = () if is_numbered(own) else tuple(_respelt(own.points, wanted))
    shared = set(names) & set(wanted.points)
    if shared and len(shared) in (len(own), len(wanted)):
        _rearrange(Labels(labels.images, replace(own, points=names)), wanted)
    elif any(a != b and a in shared for a, b in zip(names, wanted.points, strict=False)):
        unknown = next(name for name in names if name not in shared)
        raise LabelError(f"{path} has a point {unknown!r}, which {wanted.name!r}{origin} lacks")
    elif len(own) not in (0, len(wanted)):
        raise LabelError(
            f"{path} has {len(own)} points a face, "
            f"but the scheme {wanted.name!r}{origin} has {len(wanted)}"
        )
    return Labels(labels.images, wanted)


def _recognised(labels: Labels) -> Scheme:
    own, name = labels.scheme, _KNOWN_BY_COUNT.get(len(labels.scheme))
    if name is None:
        return own
    shipped = Scheme.load(name)
    if not is_numbered(own):
        return shipped if set(_respelt(own.points, shipped)) == set(shipped.points) else own
    if own.mirror not in (None, shipped.mirror) or (name == "five" and not _like_five(labels)):
        return own
    return shipped


def _like_five(labels: Labels) -> bool:
    """Other schemes have five points, dlib's for one, and a wrong mirror map spoils training."""
    faces = [face.landmarks for face in labels.faces() if face.landmarks is not None][:500]
    points = to_complex(np.reshape(faces, (-1, 5, 2)))
    right_eye, left_eye, _, right_corner, left_corner = points[np.isfinite(points).all(axis=1)].T
    across = (left_eye - right_eye).conj()
    mouth_slope = np.angle((left_corner - right_corner) * across)
    way_down = np.angle((left_corner + right_corner - left_eye - right_eye) * across)
    fitting = (abs(mouth_slope) < 0.5) & (abs(way_down - np.pi / 2) < 0.7)
    return 2 * int(fitting.sum()) >= len(fitting)


def _rearrange(labels: Labels, wanted: Scheme) -> None:
    """By name: points that `wanted` adds are missing, and those that it lacks are dropped."""
    if labels.scheme.points == wanted.points:
        return
    old = {name: i for i, name in enumerate(labels.scheme.points)}
    moves = {old[name]: i for i, name in enumerate(wanted.points) if name in old}
    for face in labels.faces():
        if face.landmarks is not None:
            points = np.full((len(wanted), 2), np.nan, np.float32)
            points[list(moves.values())] = face.landmarks[list(moves)]
            face.landmarks = points
        covered = face.extra.get("occluded", ())
        face.extra = {key: value for key, value in face.extra.items() if key not in _BY_POINT}
        if covered:
            face.extra["occluded"] = [moves[i] for i in covered if i in moves]
