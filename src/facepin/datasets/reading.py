"""From a path to labels, whatever their format."""

import importlib
from pathlib import Path

from facepin.datasets import face_files, marks
from facepin.datasets.labels import Labels
from facepin.datasets.naming import scheme_file, settled, stored_scheme
from facepin.datasets.places import picture_root
from facepin.errors import LabelError
from facepin.files import StrPath
from facepin.media.folders import walk
from facepin.schemes import Scheme

NATIVE = "labels.jsonl"
"""What `facepin label` writes in the folder of pictures."""

# By suffix. Modules are named, so that only the one in use is imported.
MODULES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xml": "imglab",
    ".json": "coco",
    ".csv": "table",
    ".tsv": "table",
    ".txt": "wider",
    ".yaml": "yolo",
    ".yml": "yolo",
    ".pts": "face_files",
    ".asf": "face_files",
}


def read(path: StrPath, scheme: Scheme | None = None, pictures: StrPath | None = None) -> Labels:
    """Read a labels file, or the labels in a folder.

    Args:
        scheme: by default the one stored with the labels, else the shipped one with that number
            of points, else one that only numbers them.
        pictures: the folder from which the pictures' names start, if it cannot be found.
    """
    path, module = locate(Path(path))
    root = None if pictures is None else Path(pictures)
    if root and not root.is_dir():
        raise LabelError(f"{root} is not a folder")
    stored = stored_scheme(path)
    reader = importlib.import_module(f"facepin.datasets.{module}")
    if module in ("face_files", "yolo"):
        labels: Labels = reader.read(path, root)
        marks.restore(path if path.is_dir() else path.parent, labels.images, root)
    else:
        labels = reader.read(path, stored or scheme)
        root = root or picture_root(path, labels.images)
        for image in labels.images:
            image.path = root / image.path
    if stored and not (scheme and len(scheme) == len(labels.scheme) != len(stored)):
        labels = settled(labels, stored, path, f" in {scheme_file(path)}")
    return settled(labels, scheme or stored, path)


def locate(path: Path) -> tuple[Path, str]:
    """The file or folder that holds the labels, and the module that reads it."""
    if not path.exists():
        raise LabelError(f"{path}: no such file or folder")
    if not path.is_dir():
        if path.suffix.lower() not in MODULES:
            raise LabelError(f"{path}: expected labels in a folder or in {', '.join(MODULES)}")
        return path, MODULES[path.suffix.lower()]
    for name in (NATIVE, "data.yaml"):
        if (path / name).is_file():
            return locate(path / name)
    if next(walk(path, face_files.FORMATS), None):
        return path, "face_files"
    files = [
        file
        for file in sorted(path.glob("[!.]*"))
        if MODULES.get(file.suffix.lower(), "wider") != "wider"
        and not file.name.endswith(("scheme.json", marks.NAME))
    ]
    if len(files) == 1 and files[0].is_file():
        return locate(files[0])
    if (path / "labels").is_dir():
        return path, "yolo"
    if files:
        raise LabelError(f"{path} holds both {files[0].name} and {files[-1].name}: give one file")
    raise LabelError(f"{path} holds no labels: make some with `facepin label`, or give their file")
