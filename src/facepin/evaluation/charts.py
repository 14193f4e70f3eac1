"""The report's charts."""

from contextlib import suppress
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from facepin.errors import ImageError
from facepin.evaluation.drawings import crop_frame
from facepin.evaluation.landmarks import FAILURE, LandmarkScore
from facepin.evaluation.scoring import Evaluation, FaceResult
from facepin.media.images import load

_MAP_SIDE = 600  # pixels
_MAX_NUMBERED_POINTS = 100  # more would cover each other, so only the worst points get theirs
_CLEAR_FACE = 150  # pixels


def error_curves(evaluation: Evaluation) -> Figure:
    """The cumulative error distribution of each subset."""
    limits = np.linspace(0, FAILURE, 501)
    curves = {}
    for name, score in evaluation.landmark_scores().items():
        within = np.sort(score.face_errors).searchsorted(limits, "right") / len(score.errors)
        curves[name] = 100 * limits, 100 * within
    figure, axes = _step_chart(dict(curves), "lower right")
    axes.set(xlabel="error (%)", ylabel="faces (%)", xlim=(0, 100 * FAILURE))
    return figure


def precision_curves(evaluation: Evaluation) -> Figure:
    """Precision against recall for each subset."""
    scores = evaluation.box_scores()
    figure, axes = _step_chart(
        {name: (100 * s.recall, 100 * s.precision) for name, s in scores.items()}, "lower left"
    )
    axes.set(xlabel="recall (%)", ylabel="precision (%)", xlim=(0, 100))
    return figure


def point_map(evaluation: Evaluation) -> Figure:
    """The numbered points on a clear labelled face, coloured by their mean error."""
    errors = 100 * LandmarkScore(np.array([face.errors for face in evaluation.faces])).by_point
    face = max(evaluation.faces, key=_clarity)
    assert face.label.landmarks is not None
    frame = crop_frame(face, margin=0.9)
    points = frame.inverse().apply(face.label.landmarks)[0]
    figure = Figure(figsize=(7.6, 6.6), layout="constrained")
    axes = figure.subplots()
    with suppress(ImageError):  # the points alone still show the layout
        crop = load(face.image).crops(frame, _MAP_SIDE)[0]
        axes.imshow(crop, extent=(-0.5, 0.5, 0.5, -0.5), alpha=0.6)
    colours = np.nan_to_num(errors)
    x, y = points.T
    dots = axes.scatter(x, y, c=colours, cmap="plasma", vmin=0, s=30, edgecolors="black")
    figure.colorbar(dots, label="mean error (%)", shrink=0.7)
    numbered = len(points) if len(points) <= _MAX_NUMBERED_POINTS else _MAX_NUMBERED_POINTS // 4
    for number in np.argsort(-colours)[:numbered]:
        text = axes.annotate(str(number), points[number], (3, 3), textcoords="offset points")
        text.set(fontsize=8, path_effects=[withStroke(linewidth=2, foreground="white")])
    axes.set(xlim=(-0.5, 0.5), ylim=(0.5, -0.5), aspect="equal")
    axes.set_axis_off()
    return figure


def _clarity(face: FaceResult) -> tuple[int, bool, float]:
    """First a face with all its points, then a large one, then one that the model found easy."""
    assert face.label.bounds is not None
    x0, y0, x1, y1 = face.label.bounds
    labelled_points = int((~np.isnan(face.errors)).sum())
    is_large = min(x1 - x0, y1 - y0) >= _CLEAR_FACE
    return labelled_points, is_large, -face.error


def _step_chart(
    curves: dict[str, tuple[ArrayLike, ArrayLike]], legend: Literal["lower left", "lower right"]
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.9, 3.4), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(x, y, drawstyle="steps-post")[0] for x, y in curves.values()]
    for text in axes.legend(lines, list(curves), loc=legend).get_texts():
        text.set_parse_math(False)  # subsets are named by users
    axes.set_ylim(0, 101)
    axes.grid(alpha=0.3)
    return figure, axes
