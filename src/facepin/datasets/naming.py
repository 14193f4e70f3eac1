"""Which scheme a set of labels follows, and the file that keeps it beside them."""

import json
from pathlib import Path

import numpy as np

from facepin.datasets.labels import Labels
from facepin.errors import LabelError
from facepin.files import atomic
from facepin.geometry import to_complex
from facepin.schemes import Scheme, shipped_names

_KNOWN_BY_COUNT = {68: "ibug68", 58: "imm58", 5: "five"}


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


def settled(labels: Labels, wanted: Scheme | None, path: Path) -> Labels:
    """`labels` in the scheme `wanted`, or else in the best that can be told from them."""
    own = labels.scheme
    if wanted is None:
        wanted = _recognised(labels)
    if len(own) and not is_numbered(own) and set(own.points) <= set(wanted.points):
        _reorder(labels, [wanted.points.index(name) for name in own.points], len(wanted))
    elif len(own) not in (0, len(wanted)):
        raise LabelError(
            f"{path} has {len(own)} points a face, but the scheme {wanted.name!r} has {len(wanted)}"
        )
    return Labels(labels.images, wanted)


def _recognised(labels: Labels) -> Scheme:
    own, name = labels.scheme, _KNOWN_BY_COUNT.get(len(labels.scheme))
    if name not in shipped_names():
        return own
    shipped = Scheme.load(name)
    if not is_numbered(own):
        return shipped if set(own.points) == set(shipped.points) else own
    if own.mirror not in (None, shipped.mirror) or (name == "five" and not _like_five(labels)):
        return own
    return shipped


def _like_five(labels: Labels) -> bool:
    """Other schemes have five points too, dlib's for one, and a wrong mirror map spoils training."""
    faces = [face.landmarks for face in labels.faces() if face.landmarks is not None][:500]
    points = to_complex(np.reshape(faces, (-1, 5, 2)))
    right_eye, left_eye, _, right_corner, left_corner = points[np.isfinite(points).all(axis=1)].T
    across = (left_eye - right_eye).conj()
    mouth_slope = np.angle((left_corner - right_corner) * across)
    way_down = np.angle((left_corner + right_corner - left_eye - right_eye) * across)
    fitting = (abs(mouth_slope) < 0.5) & (abs(way_down - np.pi / 2) < 0.7)
    return 2 * int(fitting.sum()) >= len(fitting)


def _reorder(labels: Labels, places: list[int], count: int) -> None:
    if places == list(range(count)):
        return
    for face in labels.faces():
        if face.landmarks is not None:
            points = np.full((count, 2), np.nan, np.float32)
            points[places] = face.landmarks
            face.landmarks = points
            if "occluded" in face.extra:
                face.extra["occluded"] = sorted(places[i] for i in face.extra["occluded"])
