"""An evaluation as one HTML file: tables, curves, and the worst cases drawn."""

from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facepin.errors import ImageError
from facepin.evaluation.judging import Evaluation, FaceResult, PictureResult
from facepin.evaluation.landmarks import FAILURE, MISS
from facepin.evaluation.summary import tables
from facepin.geometry import Floats, Pixels, Similarity, to_complex
from facepin.media.images import load
from facepin.reports import Report

_WORST_FACES, _WORST_PICTURES = 16, 6
_CROP, _PICTURE = 240, 490  # pixels
_LABEL, _MODEL, _MISSED, _LINK = (40, 255, 110), (255, 50, 50), (255, 220, 0), (255, 255, 255)
_SHIFT = 4  # OpenCV takes fractions of a pixel as this many binary places


def write_report(evaluation: Evaluation, data: dict[str, Any], about: str, path: Path) -> None:
    """`data` is the evaluation's `figures`."""
    report = Report("facepin evaluation")
    for text in (about, *evaluation.notes):
        report.paragraph(text)
    all_tables = tables(data)
    by_point = [all_tables.pop(1)] if evaluation.faces else []
    for title, header, rows in all_tables:
        report.heading(title)
        report.table(header, rows)
    report.heading("Curves")
    if evaluation.faces:
        report.plot(_error_curves(evaluation), "The share of faces within each error.")
    if evaluation.pictures:
        report.plot(_precision_curves(evaluation), "Precision as the threshold falls.")
    try:
        _add_worst_faces(report, evaluation.faces)
        _add_worst_pictures(report, evaluation.pictures)
    except ImageError as error:  # results can be scored without their pictures
        report.paragraph(f"The worst cases cannot be drawn: {error}")
    for title, header, rows in by_point:
        report.heading(title)
        report.table(header, rows)
    report.write(path)


def _chart(
    curves: dict[str, tuple[Any, Any]],
    legend: Literal["lower left", "lower right"],
    **settings: Any,
) -> Figure:
    figure = Figure(figsize=(4.9, 3.4), layout="constrained")
    axes: Axes = figure.subplots()
    lines = [axes.plot(x, y, drawstyle="steps-post")[0] for x, y in curves.values()]
    for text in axes.legend(lines, list(curves), loc=legend).get_texts():
        text.set_parse_math(False)  # subsets are named by users
    axes.set(ylim=(0, 101), **settings)
    axes.grid(alpha=0.3)
    return figure


def _error_curves(evaluation: Evaluation) -> Figure:
    limits = np.linspace(0, FAILURE, 501)
    curves = {}
    for name, score in evaluation.landmark_scores().items():
        within = np.sort(score.face_errors).searchsorted(limits, "right") / len(score.errors)
        curves[name] = 100 * limits, 100 * within
    return _chart(
        curves, "lower right", xlabel="error (%)", ylabel="faces (%)", xlim=(0, 100 * FAILURE)
    )


def _precision_curves(evaluation: Evaluation) -> Figure:
    curves = {
        name: (100 * s.recall, 100 * s.precision) for name, s in evaluation.box_scores().items()
    }
    return _chart(curves, "lower left", xlabel="recall (%)", ylabel="precision (%)", xlim=(0, 100))


def _add_worst_faces(report: Report, faces: list[FaceResult]) -> None:
    """Missed faces take half of the places at most, since they show no points."""
    ranked = sorted(faces, key=lambda face: -face.error)
    missed = [face for face in ranked if face.error >= MISS][: _WORST_FACES // 2]
    if worst := (missed + [face for face in ranked if face.error < MISS])[:_WORST_FACES]:
        report.heading("The worst faces")
        report.paragraph(
            "Labels are green and the model's points red. A label may be the wrong one."
        )
    for face in worst:
        error = "missed" if face.error >= MISS else f"{face.error:.1%}"
        report.picture(_drawn_face(face), f"{error}: {face.image.name}")


def _drawn_face(face: FaceResult) -> Pixels:
    bounds, truth = face.label.bounds, face.label.landmarks
    assert bounds is not None and truth is not None  # noqa: PT018
    low, high = to_complex(bounds.reshape(2, 2))
    frame = Similarity(
        np.array([(low + high) / 2]), np.array([max(abs(high - low) * 1.1, 48) + 0j])
    )
    crop: Pixels = load(face.image).crops(frame, _CROP)[0]
    known = ~np.isnan(truth[:, 0])

    def placed(points: Floats) -> list[list[int]]:
        inside = (frame.inverse().apply(points[known])[0] + 0.5) * _CROP - 0.5
        return (inside * 2**_SHIFT).round().astype(int).tolist()  # type: ignore[no-any-return]

    labelled = placed(truth)
    found = placed(face.found) if face.found is not None and face.error < MISS else []
    for start, end in zip(labelled, found, strict=False):
        cv2.line(crop, start, end, _LINK, 1, cv2.LINE_AA, _SHIFT)
    for points, colour in ((labelled, _LABEL), (found, _MODEL)):
        for point in points:
            cv2.circle(crop, point, 26, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)
    return crop


def _add_worst_pictures(report: Report, pictures: list[PictureResult]) -> None:
    ranked = sorted(pictures, key=lambda picture: -sum(map(len, _mistakes(picture))))
    if worst := [p for p in ranked[:_WORST_PICTURES] if any(map(len, _mistakes(p)))]:
        report.heading("The pictures with most mistakes")
        report.paragraph("Faces found are green, faces missed yellow, and false detections red.")
    for result in worst:
        picture, (missed, false) = load(result.image), _mistakes(result)
        zoom = _PICTURE / max(picture.width, picture.height)
        sides = (max(1, round(side * zoom)) for side in (picture.width, picture.height))
        canvas = picture.resized(*sides).copy()
        right = result.found[result.matches.targets >= 0]
        for boxes, colour in ((right, _LABEL), (missed, _MISSED), (false, _MODEL)):
            for x0, y0, x1, y1 in (boxes * zoom).round().astype(int).tolist():
                cv2.rectangle(canvas, (x0, y0), (x1, y1), colour)
        report.picture(canvas, f"{len(missed)} missed, {len(false)} false: {result.image.name}")


def _mistakes(result: PictureResult) -> tuple[Floats, Floats]:
    """The boxes of missed faces, and of false detections."""
    hit = set(result.matches.targets.tolist())
    missed = [f.box for i, f in enumerate(result.labels) if i not in hit and not f.ignored]
    return np.array(missed, np.float32), result.found[result.matches.targets < 0]
