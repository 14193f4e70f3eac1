"""The experiments of Rowley, Baluja and Kanade, as one report."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from facepin import datasets
from facepin.classic.rowley import RowleyDetector
from facepin.classic.rowley import study_systems as systems
from facepin.classic.rowley.kernels import SIDE
from facepin.classic.rowley.preprocessing import oval_mask, planes, preprocess
from facepin.classic.rowley.pyramid import grey
from facepin.classic.rowley.study_systems import FAST, FULL, MODERN, Comparison, Models
from facepin.classic.rowley.training.faces import frontal_frames
from facepin.datasets import LabelledImage
from facepin.edit.draw import draw
from facepin.engine.model_file import ModelFile
from facepin.errors import LabelError
from facepin.evaluation import cmu
from facepin.faces import Faces
from facepin.geometry import Floats, Pixels, box_iou
from facepin.media.images import load
from facepin.media.picture import resize
from facepin.reports import Report

SETS = "cmu-mit", "cmu-rotated", "pointing04"
_MAIN = FULL, FAST, MODERN
_PLOTTED = "network 0, threshold(2, 1)", "voting(0), threshold(2, 1)", *_MAIN
_POINTING_MIN_FACE = 60  # its heads are about 100 pixels across
_MIN_HEAD_IOU = 0.2  # intersection over union: its boxes are rough
_NOISE_SIDE = 2
_EXAMPLES, _EXAMPLE_SIDE = 12, 480


def study(data: Path, models: Models) -> Report:
    """Run every experiment on the `SETS` in the folder `data`."""
    upright, rotated, pointing = (
        datasets.read(data / name / "labels.jsonl").images for name in SETS
    )
    windows, angles = _face_windows(upright), _angles(pointing)
    comparison, report = Comparison(models), Report("Rowley, Baluja and Kanade's face detector")

    report.heading("Systems on CMU+MIT")
    results = comparison.run_all(upright)
    curves = systems.curves(upright, results)
    report.paragraph(
        f"{len(upright)} pictures with {curves[FULL].faces} faces. A score of 0.5 is an output of "
        "0. “Within N” is the share found, best scores first, within N false detections. Overlap "
        "elimination follows each threshold(distance, count). An unmerged system's repeated "
        "detections of a face count neither way."
    )
    report.table(systems.HEADER, systems.rows(curves))
    report.plot(
        _threshold_plot(curves), "Detection against false detections as the threshold moves"
    )

    report.heading("Rotated faces")
    comparison = Comparison(models, {FULL: {}})
    report.paragraph("The networks are trained on faces within 10 degrees of upright.")
    report.table(systems.HEADER, systems.rows(systems.curves(rotated, comparison.run_all(rotated))))

    report.heading("Head angle")
    report.paragraph("Pointing'04 stands in for FERET. Heads found at a score of 0.5, by pan:")
    _report_angles(report, angles, _heads_found(pointing, comparison))

    report.heading("Sensitivity to noise")
    errors = noise_sensitivity(RowleyDetector.load(models.full).file, preprocess(windows))
    report.plot(
        _sensitivity_plot(preprocess(windows).mean(axis=0), errors),
        f"RMS error on {len(windows)} faces of CMU+MIT when one 2 x 2 region is replaced by noise",
    )

    report.heading("Preprocessing")
    report.plot(_preprocessing_plot(windows[:: max(1, len(windows) // 10)][:10]))

    report.heading("Example output")
    step = ceil(len(upright) / _EXAMPLES)
    for image, found in zip(upright[::step], results[::step], strict=True):
        report.picture(_example(image.path, found[FULL]), image.path.name)
    return report


def noise_sensitivity(file: ModelFile, faces: Pixels) -> Floats:
    """(networks, 10, 10): the RMS error on preprocessed faces with each region made noise."""
    random, errors = np.random.default_rng(0), []
    for row, column in np.ndindex(SIDE // _NOISE_SIDE, SIDE // _NOISE_SIDE):
        noisy = faces.astype(np.float32)
        top, left = row * _NOISE_SIDE, column * _NOISE_SIDE
        region = noisy[:, top : top + _NOISE_SIDE, left : left + _NOISE_SIDE]
        region[:] = random.integers(0, 256, region.shape)
        outputs = file.run(noisy)[0]  # 1 for a face
        errors.append(np.sqrt(((outputs - 1) ** 2).mean(axis=0)))
    return np.transpose(errors).reshape(-1, SIDE // _NOISE_SIDE, SIDE // _NOISE_SIDE)


def _face_windows(images: list[LabelledImage]) -> Pixels:
    windows: list[Pixels] = []
    for image in images:
        five_points = np.delete(cmu.six_points(image), cmu.MOUTH_MIDDLE, axis=1)
        windows += map(grey, load(image.path).crops(frontal_frames(five_points), SIDE))
    if not windows:
        raise LabelError("cmu-mit holds no frontal faces")
    return np.stack(windows)


def _angles(images: list[LabelledImage]) -> Floats:
    """(N, 2): tilt and pan."""
    try:
        return np.array(
            [[i.faces[0].extra[k] for k in ("tilt", "pan")] for i in images], np.float32
        )
    except (IndexError, KeyError, ValueError):
        raise LabelError("pointing04: expected a face with `tilt` and `pan` in each line") from None


def _heads_found(images: list[LabelledImage], comparison: Comparison) -> dict[str, Floats]:
    def hit(image: LabelledImage, faces: Faces) -> bool:
        head = np.array([image.faces[0].bounds], np.float32)
        return bool((box_iou(head, faces.boxes[faces.scores >= 0.5]) >= _MIN_HEAD_IOU).any())

    results = list(zip(images, comparison.run_all(images, _POINTING_MIN_FACE), strict=True))
    return {
        name: np.array([100 * hit(image, found[name]) for image, found in results], np.float32)
        for name in _MAIN
    }


def _report_angles(report: Report, angles: Floats, found: Mapping[str, Floats]) -> None:
    tilt, pan = angles.T
    level = abs(tilt) <= 15
    turns = np.unique(abs(pan[level]))
    report.table(
        ["Tilt within 15°", *(f"±{turn:g}°" for turn in turns)],
        [
            [name, *(f"{hits[level & (abs(pan) == turn)].mean():.0f}%" for turn in turns)]
            for name, hits in found.items()
        ],
    )
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    poses, pose_of = np.unique(angles, axis=0, return_inverse=True)
    tilts, pans = poses.T
    for axes, (name, hits) in zip(figure.subplots(1, len(found)), found.items(), strict=True):
        rates = np.bincount(pose_of, hits) / np.bincount(pose_of)
        dots = axes.scatter(pans, tilts, c=rates, s=130, marker="s", vmin=0, vmax=100)
        axes.set(title=name, xlabel="pan", ylabel="tilt")
    figure.colorbar(dots, label="% found")
    report.plot(figure, "Detection by head angle, in degrees")


def _threshold_plot(curves: Mapping[str, cmu.Curve]) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in _PLOTTED:
        curve = curves[name]
        axes.plot(
            curve.false_detections, 100 * curve.true_positives.cumsum() / curve.faces, label=name
        )
    axes.plot([10, 167], [83.2, 90.1], "k*", label="Rowley's, as Viola and Jones quote them")
    axes.set(xscale="symlog", xlim=(0, 1000), ylim=(50, 100))
    axes.set(xlabel="false detections", ylabel="% of faces found")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def _sensitivity_plot(mean_face: Floats, errors: Floats) -> Figure:
    figure = Figure(figsize=(11, 2.6), layout="constrained")
    first, *others = figure.subplots(1, 1 + len(errors))
    first.imshow(mean_face, cmap="gray")
    first.set(title="mean face", xticks=[], yticks=[])
    for number, (axes, error) in enumerate(zip(others, errors, strict=True)):
        figure.colorbar(axes.imshow(error, cmap="magma"))
        axes.set(title=f"network {number}", xticks=[], yticks=[])
    return figure


def _preprocessing_plot(windows: Pixels) -> Figure:
    lighting = planes(windows)
    steps: dict[str, np.ndarray] = {
        "window": windows,
        "oval": windows * oval_mask(SIDE),
        "best plane": lighting,
        "plane subtracted": windows - lighting + 128,
        "equalised": preprocess(windows),
    }
    figure = Figure(figsize=(9, 5), layout="constrained")
    for axes, (name, step) in zip(figure.subplots(len(steps)), steps.items(), strict=True):
        axes.imshow(np.hstack(list(step)), cmap="gray", vmin=0, vmax=255)
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(name, rotation=0, ha="right")
    return figure


def _example(path: Path, faces: Faces) -> Pixels:
    picture = load(path)
    scale = min(1.0, _EXAMPLE_SIDE / max(picture.width, picture.height))
    small = resize(
        picture.rgb, *(max(1, round(s * scale)) for s in (picture.width, picture.height))
    )
    faces = faces[faces.scores >= 0.5]
    return draw(small, Faces.from_boxes(faces.boxes * scale, faces.scores))
