"""From a path to labels, whatever their format."""

from pathlib import Path

from facepin.datasets import face_files, jsonl
from facepin.datasets.labels import Labels
from facepin.datasets.naming import settled, stored_scheme
from facepin.datasets.places import picture_root
from facepin.files import StrPath
from facepin.schemes import Scheme


def read(path: StrPath, scheme: Scheme | None = None, pictures: StrPath | None = None) -> Labels:
    path = Path(path)
    if (path / "labels.jsonl").exists():
        path /= "labels.jsonl"
    scheme = scheme or stored_scheme(path)
    if path.is_dir() or path.suffix in face_files.FORMATS:
        return settled(face_files.read(path, None), scheme, path)
    labels = jsonl.read(path, scheme)
    root = picture_root(path, labels.images)
    for image in labels.images:
        image.path = root / image.path
    return settled(labels, scheme, path)
