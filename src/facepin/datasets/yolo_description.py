"""A YOLO data set's `data.yaml`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from facepin.datasets.formats import WHAT_IS_READ
from facepin.datasets.labels import SPLITS
from facepin.datasets.text import MAX_POINTS, face_class, faults_at, lines, read_text
from facepin.errors import LabelError
from facepin.schemes import Scheme


@dataclass(frozen=True)
class Description:
    """The defaults are for a folder without the file."""

    root: Path
    face_class: int | None = None
    dimensions: int | None = None
    """How many numbers a point has: x and y, and perhaps a flag."""
    has_polygons: bool = False
    scheme: Scheme = field(default_factory=lambda: Scheme.numbered(0))
    splits: dict[Path, str] = field(default_factory=dict)
    """By the absolute path of a picture, or of a folder of them."""

    def split_of(self, picture: Path) -> str | None:
        if not self.splits:
            return None
        path = _absolute(picture)
        return next(filter(None, map(self.splits.get, (path, *path.parents))), None)


def read_description(path: Path) -> Description:
    with faults_at(path):
        try:
            data = yaml.safe_load(read_text(path))
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else 1
            raise LabelError(f"{path}, line {line}: not valid YAML") from None
        if not isinstance(data, dict) or not {"names", "kpt_shape"} & set(data):
            raise ValueError(f'expected a YOLO data set, with "names". {WHAT_IS_READ}')
        classes = {kind: _word(name) for kind, name in _by_class(data.get("names") or ["face"])}
        name = face_class(classes.values(), "classes")
        kind = next(kind for kind in classes if classes[kind] == name)
        count, dimensions = data.get("kpt_shape", (0, None))
        if not (0 <= count <= MAX_POINTS and dimensions in (None, 2, 3)):
            raise ValueError('expected "kpt_shape" as [the number of points, 2 or 3]')
        root = path.parent / _word(data.get("path") or "")
        if not root.is_dir():  # it is often a path on its maker's machine
            root = path.parent
        has_polygons = data.get("task") in ("segment", "obb")
        scheme = _scheme(data, kind, count)
        return Description(root, kind, dimensions, has_polygons, scheme, _splits(data, root))


def description_text(scheme: Scheme, splits: list[str]) -> str:
    """For a set whose `splits` are each listed in a file such as `train.txt`."""
    data: dict[str, Any] = {split: f"{split}.txt" for split in splits}
    data["names"] = {0: "face"}
    if len(scheme):
        data |= {"kpt_shape": [len(scheme), 3], "kpt_names": {0: list(scheme.points)}}
    if scheme.mirror:
        data["flip_idx"] = list(scheme.mirror)
    return yaml.safe_dump(data, default_flow_style=None, sort_keys=False)


def _scheme(data: dict[str, Any], kind: int, count: int) -> Scheme:
    numbered = Scheme.numbered(count)
    names = dict(_by_class(data.get("kpt_names") or {})).get(kind, numbered.points)
    points = tuple(map(_word, names))
    mirror = tuple(map(int, data.get("flip_idx") or ())) or None
    if len(set(points)) != count or (mirror and sorted(mirror) != [*range(count)]):
        raise ValueError(f'"kpt_names" and "flip_idx" must each list the {count} points once')
    return Scheme(numbered.name, points, mirror)


def _splits(data: dict[str, Any], root: Path) -> dict[Path, str]:
    """Each split names folders, or text files that list pictures."""
    named: dict[Path, list[str]] = {}
    for key, split in SPLITS.items():
        entries = data.get(key) or []
        for entry in map(_word, entries if isinstance(entries, list) else [entries]):
            place = root / entry
            if not place.exists():  # Roboflow's start with "../", which Ultralytics drops too
                place = root / entry.removeprefix("../")
            is_list = place.suffix == ".txt" and place.is_file()
            for path in [place.parent / name for _, name in lines(place)] if is_list else [place]:
                named.setdefault(_absolute(path), []).append(split)
    # What is named for training and validation alike is not split at all.
    return {
        path: splits[0] for path, splits in named.items() if not {"train", "val"} <= set(splits)
    }


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (links stay, as the listing keeps them)


def _by_class(entries: Any) -> list[tuple[int, Any]]:
    pairs = entries.items() if isinstance(entries, dict) else enumerate(entries)
    return [(int(kind), entry) for kind, entry in pairs]


def _word(value: Any) -> str:
    """Printing a list could take for ever, as YAML's aliases make a huge one from a few lines."""
    if isinstance(value, list | dict):
        raise ValueError(f"expected a name or a path, got a {type(value).__name__}")
    return str(value)
