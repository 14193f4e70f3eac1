"""An evaluation as one HTML file: tables with what they mean, curves, and the worst cases."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from facepin.errors import ImageError
from facepin.evaluation import charts, drawings, summary
from facepin.evaluation.boxes import LEAST_OVERLAP
from facepin.evaluation.landmarks import FAILURE, MISS
from facepin.evaluation.scoring import NORMS, Evaluation, FaceResult, PictureResult
from facepin.reports import Report

_WORST_FACES, _WORST_PICTURES = 16, 6

_BOX_TERMS = {
    "found": "Labelled faces that a detection overlaps by an intersection over union of "
    f"{LEAST_OVERLAP} or more.",
    "false": "Detections on no face, and second ones on a face.",
    "AP": "Average precision, in percent: the area under the curve of precision against recall. "
    "100 is perfect.",
}


def write_report(evaluation: Evaluation, figures: dict[str, Any], path: Path) -> None:
    """`figures` are the run's settings and the evaluation's `summary.figures`."""
    report = Report("facepin evaluation")
    for text in (summary.settings_line(figures), *evaluation.notes):
        report.paragraph(text)
    if evaluation.faces:
        _add_table(report, summary.landmark_table(figures))
        report.terms(_landmark_terms(evaluation))
        report.plot(charts.error_curves(evaluation), "The share of faces within each error.")
    if evaluation.pictures:
        _add_table(report, summary.box_table(figures))
        report.terms(_BOX_TERMS)
        report.plot(charts.precision_curves(evaluation), "Precision as the threshold falls.")
    name_of = _picture_namer(evaluation)
    try:
        _add_worst_faces(report, evaluation.faces, name_of)
        _add_worst_pictures(report, evaluation.pictures, name_of)
    except ImageError as error:  # results can be scored without their pictures
        report.paragraph(f"The worst cases cannot be drawn: {error}")
    if evaluation.faces:
        _add_points(report, evaluation, figures)
    report.write(path)


def _add_table(report: Report, table: summary.Table) -> None:
    report.heading(table.title)
    report.table(table.header, table.rows)


def _landmark_terms(evaluation: Evaluation) -> dict[str, str]:
    length = evaluation.median_length
    unit = (
        f"That length is {length:.0f} px in the median face here, so 1% is {length / 100:.1f} px."
    )
    return {
        "error": "A face's error is the mean distance of the model's points from the labelled "
        f"ones, in percent of {NORMS[evaluation.norm]}. {unit if length > 0 else ''}",
        "missed": f"Faces with no found face within an error of {MISS:.0%}.",
        "NME": "Normalised mean error: the mean error of the other faces. Lower is better.",
        f"over {FAILURE:.0%}": "The percentage of faces with a larger error, missed ones included.",
        "AUC": "The area under the curve below, as a percentage of the whole chart. 100 means no "
        f"error at all, and 0 that every face is off by {FAILURE:.0%} or more.",
    }


def _picture_namer(evaluation: Evaluation) -> Callable[[Path], str]:
    """Names start at the folder that holds all the pictures, as subfolders often repeat names."""
    paths = {result.image for result in evaluation.faces}
    paths |= {result.image for result in evaluation.pictures}
    try:
        root = os.path.commonpath([os.path.abspath(path.parent) for path in paths])  # noqa: PTH100
    except ValueError:  # they are on several drives, or there are none
        return str
    return lambda path: Path(os.path.relpath(path, root)).as_posix()


def _add_worst_faces(
    report: Report, faces: list[FaceResult], name_of: Callable[[Path], str]
) -> None:
    """Missed faces take half of the places at most, since they show no points."""
    ranked = sorted(faces, key=lambda face: -face.error)
    missed = [face for face in ranked if face.error >= MISS][: _WORST_FACES // 2]
    worst = (missed + [face for face in ranked if face.error < MISS])[:_WORST_FACES]
    if worst:
        report.heading("The worst faces")
        report.paragraph(
            "Labels are green and the model's points red. A label may be the wrong one."
        )
    for face in worst:
        error = "missed" if face.error >= MISS else f"{face.error:.1%}"
        report.picture(drawings.face_with_errors(face), f"{error}: {name_of(face.image)}")


def _add_worst_pictures(
    report: Report, pictures: list[PictureResult], name_of: Callable[[Path], str]
) -> None:
    def mistakes(picture: PictureResult) -> int:
        return len(picture.missed_boxes) + len(picture.false_boxes)

    worst = sorted(filter(mistakes, pictures), key=mistakes, reverse=True)[:_WORST_PICTURES]
    if worst:
        report.heading("The pictures with most mistakes")
        report.paragraph("Faces found are green, faces missed yellow, and false detections red.")
    for picture in worst:
        counts = f"{len(picture.missed_boxes)} missed, {len(picture.false_boxes)} false"
        report.picture(drawings.picture_with_boxes(picture), f"{counts}: {name_of(picture.image)}")


def _add_points(report: Report, evaluation: Evaluation, figures: dict[str, Any]) -> None:
    table = summary.point_table(figures)
    numbers = {name: number for number, name in enumerate(evaluation.scheme.points)}
    report.heading(table.title)
    report.plot(
        charts.point_map(evaluation),
        "Where each point lies, by its number in the table, and its mean error over all subsets.",
    )
    rows = [[name, numbers[name], *errors] for name, *errors in table.rows]
    report.table([table.header[0], "number", *table.header[1:]], rows)
