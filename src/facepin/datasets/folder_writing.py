"""Writing the formats that are a folder of files, which find a picture by where it lies."""

import filecmp
import os
import shutil
from collections import Counter
from pathlib import Path

from facepin.datasets import formats, unconfirmed, unfinished
from facepin.datasets.labels import LabelledImage, Labels
from facepin.datasets.naming import keep_scheme
from facepin.datasets.places import relative_to
from facepin.errors import LabelError
from facepin.files import atomic
from facepin.media.folders import walk


def write_folder(labels: Labels, folder: Path, format_name: str) -> None:
    """Write the label files, and copy in the pictures that lie elsewhere.

    No file is replaced. One that already has the right content stays, so that an interrupted run
    can be repeated.
    """
    names = _picture_names(labels.images, folder, format_name)
    contents = {
        folder / name: text.encode(errors="surrogateescape")
        for name, text in _texts(labels, names, format_name).items()
    }
    copies = {
        folder / name: image.path
        for image, name in zip(labels.images, names, strict=True)
        if image.path.exists()
    }
    if obstacles := _files_in_the_way(folder, contents, copies):
        raise LabelError(f"{obstacles[0]} is there already: choose an empty folder")
    with unfinished.marked(folder):
        for target, picture in copies.items():
            if not target.exists():
                with atomic(target) as draft:
                    shutil.copyfile(picture, draft)
        keep_scheme(folder, labels.scheme)
        for target, content in contents.items():
            with atomic(target) as draft:
                draft.write_bytes(content)


def _texts(labels: Labels, names: list[Path], format_name: str) -> dict[Path, str]:
    if format_name == "labelme":
        return dict(formats.LABELME.module.files(labels, names))
    texts = {}
    if any(face.model_labelled for face in labels.faces()):
        texts[Path(unconfirmed.NAME)] = unconfirmed.text(labels.images, names)
    if format_name == "yolo":
        return texts | dict(formats.YOLO.module.files(labels, names))
    return texts | dict(formats.FACE_FILES.module.files(labels, names, f".{format_name}"))


def _files_in_the_way(
    folder: Path, contents: dict[Path, bytes], copies: dict[Path, Path]
) -> list[Path]:
    """Those that would be replaced, or be read as part of the new labels."""
    if not folder.is_dir():
        return [folder] if folder.exists() else []
    read_with_them = [*walk(folder, formats.FACE_FILES.suffixes), *folder.glob(unconfirmed.NAME)]
    obstacles = [path for path in read_with_them if path not in contents]
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            obstacles.append(path)
    for path, picture in copies.items():
        if path.exists() and not filecmp.cmp(path, picture):
            obstacles.append(path)
    return obstacles


def _picture_names(images: list[LabelledImage], folder: Path, format_name: str) -> list[Path]:
    """Where each picture lies, or will lie, in `folder`."""
    subfolder = "images" if format_name == "yolo" else ""

    def is_in_place(name: Path) -> bool:
        inside = ".." not in name.parts and not name.is_absolute()
        return inside and (not subfolder or subfolder in name.parts)

    names = [image.path for image in relative_to(folder, images)]
    if not all(map(is_in_place, names)):
        paths = [Path(os.path.abspath(image.path)) for image in images]  # noqa: PTH100
        common = os.path.commonpath([path.parent for path in paths])
        names = [Path(subfolder, path.relative_to(common)) for path in paths]
    for stem, count in Counter(name.with_suffix("") for name in names).items():
        if count > 1:
            raise LabelError(
                f"{count} pictures are called {stem}, and {format_name} files go by that name"
            )
    return names
