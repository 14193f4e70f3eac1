"""From labels to files, whatever their format."""

import importlib
import os
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from facepin.datasets import face_files, marks
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import scheme_file, store_scheme, stored_scheme
from facepin.datasets.places import seen_from
from facepin.datasets.reading import MODULES
from facepin.datasets.text import at
from facepin.errors import LabelError
from facepin.files import StrPath, atomic
from facepin.media.folders import walk

FolderFormat = Literal["pts", "asf", "yolo"]
_FILE_SUFFIXES = (".jsonl", ".xml", ".json", ".csv")


def write(labels: Labels, path: StrPath, to: FolderFormat | None = None) -> list[str]:
    """Write a file in the format that its suffix names, or a folder in the format `to`.

    Returns a sentence for each thing that the format could not hold.
    """
    path, suffix = Path(path), Path(path).suffix.lower()
    if path.name == "data.yaml":
        path, to = path.parent, "yolo"
    elif to and suffix in MODULES:
        raise LabelError(f"{to} labels are a folder of files: give a folder, not {path}")
    elif not to and (suffix not in _FILE_SUFFIXES or path.is_dir()):
        raise LabelError(
            f"{path}: end the name in {', '.join(_FILE_SUFFIXES)}, "
            "or give a folder with --to pts, asf or yolo"
        )
    kept, losses = (labels, []) if suffix == ".jsonl" else _fitted(labels, to or suffix)
    if to:
        _write_folder(kept, path, to)
    else:
        _write_file(kept, path)
    return losses


def _write_file(labels: Labels, path: Path) -> None:
    others = [path.with_suffix(suffix) for suffix in MODULES if suffix != path.suffix]
    _protect_scheme(labels, path, others)
    images = labels.images
    if path.suffix.lower() == ".json":  # COCO records sizes, to be had only from the present paths
        images = [_with_size(image) for image in images]
    module = importlib.import_module(f"facepin.datasets.{MODULES[path.suffix.lower()]}")
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file, at(path):
        file.writelines(module.text(Labels(seen_from(path.parent, images), labels.scheme)))
    _keep_scheme(labels, path)


def _with_size(image: LabelledImage) -> LabelledImage:
    width, height = image.size()
    return replace(image, extra=image.extra | {"width": width, "height": height})


def _write_folder(labels: Labels, folder: Path, to: FolderFormat) -> None:
    """These formats find a picture by where it lies, so pictures are copied in if need be."""
    names = _picture_names(labels.images, folder, to)
    if to == "yolo":
        from facepin.datasets import yolo

        texts = dict(yolo.files(labels, names))
    else:
        texts = dict(face_files.files(labels, f".{to}", names))
    if any(face.model_labelled for face in labels.faces()):
        texts[Path(marks.NAME)] = marks.text(labels.images, names)
    copies = {
        folder / name: image.path
        for image, name in zip(labels.images, names, strict=True)
        if image.path.exists() and not _same(image.path, folder / name)
    }
    in_the_way = [path for path in (*map(folder.joinpath, texts), *copies) if path.exists()]
    if folder.is_dir():
        in_the_way += [*walk(folder, face_files.FORMATS), *folder.glob(marks.NAME)]
    if in_the_way:
        raise LabelError(f"{in_the_way[0]} is there already: choose an empty folder")
    _protect_scheme(labels, folder / "data.yaml", [folder / f"labels{s}" for s in MODULES])
    for target, source in copies.items():
        with atomic(target) as draft:
            shutil.copyfile(source, draft)
    for name, text in reversed(texts.items()):  # the marks first, in case this is cut short
        with atomic(folder / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="surrogateescape")
    _keep_scheme(labels, folder)


def _same(a: Path, b: Path) -> bool:
    return b.exists() and a.samefile(b)


def _picture_names(images: list[LabelledImage], folder: Path, to: FolderFormat) -> list[Path]:
    """Where each picture lies, or will lie, in `folder`."""
    names = [image.path for image in seen_from(folder, images)]
    if any(
        ".." in n.parts or n.is_absolute() or (to == "yolo" and "images" not in n.parts)
        for n in names
    ):
        paths = [Path(os.path.abspath(image.path)) for image in images]  # noqa: PTH100
        common = os.path.commonpath([path.parent for path in paths])
        names = [Path("images" if to == "yolo" else "", p.relative_to(common)) for p in paths]
    for stem, count in Counter(name.with_suffix("") for name in names).items():
        if count > 1:
            raise LabelError(f"{count} pictures are called {stem}, and {to} files go by that name")
    return names


def _protect_scheme(labels: Labels, path: Path, neighbours: list[Path]) -> None:
    """`a.csv` and `a.xml` share `a.scheme.json`."""
    user = next((file for file in neighbours if file.exists()), None)
    if user and labels.scheme and stored_scheme(path) not in (None, labels.scheme):
        raise LabelError(f"{scheme_file(path)} is the scheme of {user}: choose another name")


def _keep_scheme(labels: Labels, path: Path) -> None:
    if labels.scheme and stored_scheme(path) != labels.scheme:
        store_scheme(path, labels.scheme)


def _fitted(labels: Labels, kind: str) -> tuple[Labels, list[str]]:
    """What of `labels` a format can hold, and what it loses."""
    points_only, is_folder = kind in ("pts", "asf"), not kind.startswith(".")

    def fits(face: LabelledFace) -> bool:
        if is_folder and face.ignored:
            return False
        return face.has_points if points_only else face.bounds is not None

    listed = [image for image in labels.images if image.labelled]
    images = [replace(image, faces=list(filter(fits, image.faces))) for image in listed]
    if points_only:
        images = [image for image in images if image.faces]
    if is_folder and not images:
        raise LabelError(f"there is nothing to write: {kind} files need labelled points")
    kept = Labels(images, labels.scheme)
    faces = list(kept.faces())
    counts = {
        "Pictures left out, having no labels that it can hold": len(labels.images) - len(images),
        "Faces left out, being ignored or without points": len(list(labels.faces())) - len(faces),
        "Boxes left out": points_only and sum(face.box is not None for face in faces),
        "Faces that lost their marks for covered points": (points_only or kind == ".xml")
        and sum(bool(face.extra.get("occluded")) for face in faces),
        "Faces rounded to whole pixels": kind == ".xml"
        and sum(f.landmarks is not None and bool((f.landmarks % 1 > 0).any()) for f in faces),
        "Points outside their picture, written as missing": kind == "yolo"
        and _points_outside(images),
    }
    return kept, [f"{what}: {count:,}" for what, count in counts.items() if count]


def _points_outside(images: list[LabelledImage]) -> int:
    count = 0
    for image in images:
        points = np.array([face.landmarks for face in image.faces if face.landmarks is not None])
        if len(points):
            count += int(((points < 0) | (points > image.size())).any(axis=-1).sum())
    return count
