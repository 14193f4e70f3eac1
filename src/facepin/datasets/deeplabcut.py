"""DeepLabCut's CSV: a row for each picture, under rows of headings for individuals and points."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from facepin.datasets.formats import DEEPLABCUT_FILES
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import NamedPoints, place_named_points
from facepin.datasets.places import Source, picture_path
from facepin.datasets.rows import holds_data, read_rows
from facepin.datasets.spreadsheet import number_reader
from facepin.datasets.text import as_point, faults_at, log

_HEADINGS = ("scorer", "individuals", "bodyparts", "coords")
_COORDS = ("x", "y", "likelihood")
_NOBODY = "single"  # the "individual" that holds the points of the scene


class _Columns(NamedTuple):
    name: int
    """How many the picture's name takes: one, or one for each of its three parts."""
    total: int
    points: dict[str, dict[str, dict[str, int]]]
    """By individual, then point, then "x", "y" or "likelihood"."""


def read(source: Source) -> Labels:
    """One file, or those of a project's folder."""
    path = source.path
    images: list[LabelledImage] = []
    faces: list[NamedPoints] = []
    names: list[str] = []
    for file in sorted(path.glob(DEEPLABCUT_FILES)) if path.is_dir() else [path]:
        table = read_rows(file, _is_heading, "DeepLabCut's rows of headings")
        rows = [(number, row) for number, row in table.rows if holds_data(row)]
        with faults_at(file, rows[0][0]):
            columns = _columns([row for _, row in rows if _is_heading(row)])
        names += [name for points in columns.points.values() for name in points]
        rows = [(number, row) for number, row in rows if not _is_heading(row)]
        cells = (cell for _, row in rows for cell in row[columns.name :])
        to_number = number_reader(cells, table.delimiter)
        for number, row in rows:
            with faults_at(file, number):
                if any(row[columns.total :]) or len(row) < columns.name:
                    raise ValueError(f"{len(row)} cells, where the headings have {columns.total}")
                row += [""] * (columns.total - len(row))
                image = _image(row[: columns.name], source)
                own_faces = [_face(row, points, to_number) for points in columns.points.values()]
            image.faces = [face for face, points in own_faces if points]
            image.labelled = bool(image.faces)  # frames get their row before anyone labels them
            images.append(image)
            faces += own_faces
    with faults_at(path):
        names = list(dict.fromkeys(names))
        scheme = place_named_points(faces, names, source.scheme, counts_from_one=True)
    source.locate_pictures(images)
    return Labels(images, scheme)


def _is_heading(row: list[str]) -> bool:
    return len(row) > 2 and row[0].strip() in _HEADINGS


def _columns(rows: list[list[str]]) -> _Columns:
    headings = {row[0].strip(): [cell.strip() for cell in row] for row in rows}
    coords = headings["coords"]
    individuals = headings.get("individuals", [""] * len(coords))
    points: dict[str, dict[str, dict[str, int]]] = {}
    cells = zip(individuals, headings["bodyparts"], coords, strict=False)
    for column, (individual, name, coord) in enumerate(cells):
        if coord in _COORDS:
            points.setdefault(individual, {}).setdefault(name, {})[coord] = column
    if len(points) > 1 and (scene := points.pop(_NOBODY, None)):
        log.warning(f"Passed over the points that belong to no individual: {', '.join(scene)}.")
    coords_of_points = [set(point) for own in points.values() for point in own.values()]
    if not (coords_of_points and all(found >= {"x", "y"} for found in coords_of_points)):
        raise ValueError('the row "coords" needs an x and a y under each body part')
    first = next(column for column, coord in enumerate(coords) if coord in _COORDS)
    return _Columns(first, len(coords), points)


def _image(cells: list[str], source: Source) -> LabelledImage:
    name = "/".join(cell.strip() for cell in cells)
    if name.isdecimal():
        raise ValueError("expected a picture's name, got the number of a video's frame")
    path = picture_path(Path(), LabelledImage.named(name, {}).path)
    # Names start at the project's folder, but a video's own folder may have been copied alone.
    return LabelledImage(source.first_present([path, Path(path.name), path]))


def _face(
    row: list[str], columns: dict[str, dict[str, int]], to_number: Callable[[str], float]
) -> NamedPoints:
    points, likelihoods = {}, []
    for name, column in columns.items():
        x, y = to_number(row[column["x"]]), to_number(row[column["y"]])
        if math.isnan(x) != math.isnan(y):
            raise ValueError(f"the point {name!r} has only one of x and y")
        if not math.isnan(x):
            points[name] = as_point([x, y])
            if "likelihood" in column:  # only a model's output has it
                likelihoods.append(to_number(row[column["likelihood"]]))
    face = LabelledFace(model_labelled=bool(likelihoods))
    if likelihoods and not math.isnan(mean := sum(likelihoods) / len(likelihoods)):
        face.extra["score"] = round(mean, 4)
    return face, points
