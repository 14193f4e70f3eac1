"""From labels to files, whatever their format."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from facepin.datasets import formats, orientation
from facepin.datasets.folder_writing import write_folder
from facepin.datasets.labels import LabelledImage, Labels
from facepin.datasets.losses import fit_to_format
from facepin.datasets.naming import keep_scheme, scheme_file, stored_scheme
from facepin.datasets.places import relative_to
from facepin.datasets.reading import read
from facepin.datasets.text import faults_at
from facepin.errors import LabelError
from facepin.files import StrPath, atomic, refuse_overwrite
from facepin.schemes import Scheme

FormatName = Literal["cvat", "labelme", "yolo", "pts", "asf"]
"""The formats that a suffix does not name. All but `cvat` are folders."""

_FOLDER_FORMATS = ("labelme", "yolo", "pts", "asf")
_FORMAT_BY_SUFFIX = {".jsonl": "jsonl", ".csv": "csv", ".json": "coco", ".xml": "imglab"}
_FILE_FORMATS = {
    "jsonl": formats.JSON_LINES,
    "csv": formats.TABLE,
    "coco": formats.COCO,
    "imglab": formats.IMGLAB,
    "cvat": formats.CVAT,
}


class Conversion(NamedTuple):
    """What `convert` read, and a sentence for each thing that the new format could not hold."""

    labels: Labels
    losses: list[str]


def write(labels: Labels, path: StrPath, to: FormatName | None = None) -> list[str]:
    """Write labels, and their scheme beside them.

    Args:
        labels: as `read` gives them.
        path: a `.jsonl`, `.csv`, `.json` (COCO) or `.xml` (imglab) file, which is replaced, or a
            folder, into which the pictures are copied unless they are in it.
        to: a folder's format, or "cvat" for an `.xml` file.

    Returns:
        A sentence for each thing that the format could not hold.

    Raises:
        LabelError: the path does not suit the format, or other files are in the way.

    Example:
        ```python
        for loss in datasets.write(labels, "faces.xml", "cvat"):
            print(loss)
        ```
    """
    path = Path(path)
    if path.name == "data.yaml":
        path, to = path.parent, "yolo"
    format_name = _format_name(path, to)
    kept, losses = fit_to_format(labels, format_name)
    if format_name in _FOLDER_FORMATS:
        neighbours = [path / f"labels{suffix}" for suffix in formats.SUFFIXES]
        _protect_scheme(kept, path / "data.yaml", neighbours)
        write_folder(kept, path, format_name)
    else:
        neighbours = [path.with_suffix(s) for s in formats.SUFFIXES if s != path.suffix]
        _protect_scheme(kept, path, neighbours)
        _write_file(kept, path, _FILE_FORMATS[format_name])
    return losses


def convert(
    source: StrPath,
    output: StrPath,
    to: FormatName | None = None,
    *,
    scheme: Scheme | None = None,
    pictures: StrPath | None = None,
    overwrite: bool = False,
) -> Conversion:
    """`read`, then `write`, but never over the source and only on request over another file.

    Args:
        source: the `path` for `read`.
        output: the `path` for `write`.
        to: as for `write`.
        scheme: as for `read`.
        pictures: as for `read`.
        overwrite: replace `output` if it is a file that holds anything.

    Raises:
        FacepinError: as `read` and `write` do, or `output` must not be replaced.

    Example:
        ```python
        labels, losses = datasets.convert("photos/", "dataset/", "yolo")
        ```
    """
    output, labels = Path(output), read(source, scheme, pictures)
    if output.is_file():
        refuse_overwrite(output, [formats.locate(source)[0]])
        if output.stat().st_size and not overwrite:
            raise LabelError(f"{output} exists, and may hold labels: --overwrite replaces it")
    return Conversion(labels, write(labels, output, to))


def _format_name(path: Path, to: str | None) -> str:
    suffix = "" if path.is_dir() else path.suffix.lower()
    if to in _FOLDER_FORMATS:
        if suffix in formats.SUFFIXES:
            raise LabelError(f"{to} labels are a folder of files: give a folder, not {path}")
        return to
    if to == "cvat" and suffix == ".xml":
        return to
    if to is None and suffix in _FORMAT_BY_SUFFIX:
        return _FORMAT_BY_SUFFIX[suffix]
    raise LabelError(
        f"{path}: end the name in {', '.join(_FORMAT_BY_SUFFIX)}, in .xml for --to cvat, "
        f"or give a folder with --to {', '.join(_FOLDER_FORMATS)}"
    )


def _write_file(labels: Labels, path: Path, format: formats.Format) -> None:
    images = labels.images
    # These look at the pictures, so they come before the paths are made relative.
    if format in (formats.COCO, formats.CVAT):
        images = list(map(_with_size, images))
    elif format is formats.IMGLAB:
        images = list(map(orientation.to_stored, images))
    pieces = format.module.text(Labels(relative_to(path.parent, images), labels.scheme))
    with (
        atomic(path) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
        faults_at(path),
    ):
        file.writelines(pieces)
    keep_scheme(path, labels.scheme)


def _with_size(image: LabelledImage) -> LabelledImage:
    width, height = image.size()
    return replace(image, extra=image.extra | {"width": width, "height": height})


def _protect_scheme(labels: Labels, path: Path, neighbours: list[Path]) -> None:
    """`a.csv` and `a.xml` share `a.scheme.json`."""
    user = next((file for file in neighbours if file.exists()), None)
    if user and labels.scheme and stored_scheme(path) not in (None, labels.scheme):
        raise LabelError(f"{scheme_file(path)} is the scheme of {user}: choose another name")
