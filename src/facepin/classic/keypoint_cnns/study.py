"""One keypoint CNN, trained by the paper's recipe and by the improved one, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from facepin.classic.keypoint_cnns import pictures
from facepin.classic.keypoint_cnns.data import Example, Split
from facepin.classic.keypoint_cnns.landmarker import RegressionLandmarker
from facepin.classic.keypoint_cnns.recipes import RECIPES, Recipe
from facepin.classic.keypoint_cnns.training import Trained, train
from facepin.engine.landmarks.refinement import refine_crop
from facepin.engine.model_file import ModelFile
from facepin.evaluation.landmarks import eye_distances, nme
from facepin.geometry import Doubles, Floats, Similarity, to_complex
from facepin.media.images import load
from facepin.reports import Report
from facepin.training.curves import loss_curves

_TITLES = {"nose": "Nose tip", "imm58": "All points of a face", "resnet18": "ResNet-18"}
_ADDED_TILTS = (0, 10, 20, 30, 45, 60)
_MAX_TILTED_FACES = 100
_CASES = 4


class _Run(NamedTuple):
    recipe: Recipe
    trained: Trained
    landmarker: RegressionLandmarker
    found: Floats
    errors: Doubles
    """For each test face, in distances between the eyes' centres."""


def study(network: str, data: Split, models: Path, effort: float) -> Report:
    """Train both of a network's recipes into the folder `models`, and compare them."""
    recipes = {name: recipe.with_effort(effort) for name, recipe in RECIPES[network].items()}
    faces = data.test
    truth = np.stack([face.nose if network == "nose" else face.points for face in faces])
    eyes = np.array([face.eye_distance for face in faces])
    runs = {}
    for name, recipe in recipes.items():
        path = models / f"{network}-{name}.onnx"
        trained = train(data, recipe, path)
        landmarker = RegressionLandmarker(ModelFile(path, threads=1))
        found = _predict(landmarker, recipe, faces)
        runs[name] = _Run(recipe, trained, landmarker, found, nme(found, truth, eyes))

    report = Report(f"Keypoint CNNs: {_TITLES[network]}")
    report.paragraph(
        f"{len(data.train)} faces train, {len(data.validation)} validate and {len(faces)} test. "
        "A network trained on whole photos is tested on whole photos; any other gets the upright "
        "box round the labels. In pictures, labels are green and predictions red."
    )
    report.heading("Results")
    report.table(["", *runs], _results(runs, faces, truth))
    report.heading("Samples with labels")
    for name, run in runs.items():
        report.picture(pictures.samples(*run.trained.samples), f"{name}: training inputs")
    report.heading("Training and validation loss")
    for name, run in runs.items():
        loss = {"squared": "mean squared error", "distance": "mean distance"}[run.recipe.loss]
        report.plot(loss_curves(run.trained.history, "validation loss"), f"{name}: {loss}")
    report.heading("Best and worst cases")
    for name, run in runs.items():
        order = run.errors.argsort()
        for kind, rows in (("best", order[:_CASES]), ("worst", order[::-1][:_CASES])):
            strip = np.hstack([pictures.case(faces[i], truth[i], run.found[i]) for i in rows])
            cases = ", ".join(f"{faces[i].path.name} {run.errors[i]:.3f}" for i in rows)
            report.picture(strip, f"{name}, {kind}: {cases}")
    report.heading("First-layer filters")
    for name, run in runs.items():
        first = next(weight for weight in run.trained.net.parameters() if weight.ndim == 4)
        report.picture(pictures.filters(first.detach().numpy()[:, 0]), name)
    report.heading("Error against head tilt")
    _natural_tilt(report, runs, faces)
    _added_tilt(report, runs, faces, truth, eyes)
    return report


def _predict(
    landmarker: RegressionLandmarker, recipe: Recipe, faces: Sequence[Example], degrees: float = 0
) -> Floats:
    """Turning the view by `degrees`, each way in turn, is tilting the head in it."""
    found = []
    for i, face in enumerate(faces):
        picture = load(face.path)
        frame = landmarker.view.covering(picture) if recipe.framing == "photo" else face.box_frame
        signed_degrees = -degrees if i % 2 else degrees
        turn = np.complex64(np.exp(1j * np.radians(signed_degrees)))
        turned = Similarity(frame.centres, frame.axes * turn)
        found.append(refine_crop(landmarker, picture, turned).landmarks[0])
    return np.stack(found)


def _results(runs: Mapping[str, _Run], faces: Sequence[Example], truth: Floats) -> list[list[str]]:
    corners = eye_distances([face.points for face in faces], faces[0].scheme)
    eyes = [face.eye_distance for face in faces]

    def from_boxes(run: _Run) -> Doubles:
        if run.recipe.framing != "photo":
            return run.errors
        return nme(_predict(run.landmarker, replace(run.recipe, framing="box"), faces), truth, eyes)

    columns = [
        {
            "input": f"{run.recipe.view.width} x {run.recipe.view.height}, {run.recipe.framing}",
            "parameters": f"{sum(weight.numel() for weight in run.trained.net.parameters()):,}",
            "epochs": str(run.recipe.epochs),
            "mean absolute error, px": f"{abs(run.found - truth).mean():.2f}",
            "NME, % of the outer eye corners' distance": (
                f"{100 * nme(run.found, truth, corners).mean():.2f}"
            ),
            "median error, eye distances": f"{np.median(run.errors):.3f}",
            "the same, given the face's box": f"{np.median(from_boxes(run)):.3f}",
            "worst error, eye distances": f"{run.errors.max():.3f}",
        }
        for run in runs.values()
    ]
    return [[label, *(column[label] for column in columns)] for label in columns[0]]


def _natural_tilt(report: Report, runs: Mapping[str, _Run], faces: Sequence[Example]) -> None:
    right, left, nose, _ = to_complex(np.stack([face.features for face in faces])).T
    poses = {
        "tilt of the eye line, degrees": abs(np.angle(left - right, deg=True)),
        "turn: nose off centre, eye distances": abs(((nose - right) / (left - right)).real - 0.5),
    }
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, (label, pose) in zip(figure.subplots(1, 2), poses.items(), strict=True):
        for name, run in runs.items():
            axes.plot(pose, run.errors, ".", label=name, alpha=0.6)
        axes.set(xlabel=label, ylabel="error, eye distances", ylim=(0, None))
        axes.legend()
    report.plot(figure, "The test faces as they are")
    rows = [
        [label, *(f"{_rank_correlation(pose, run.errors):.2f}" for run in runs.values())]
        for label, pose in poses.items()
    ]
    report.table(["rank correlation of the error with", *runs], rows)


def _added_tilt(
    report: Report, runs: Mapping[str, _Run], faces: Sequence[Example], truth: Floats, eyes: Doubles
) -> None:
    some = slice(None, None, ceil(len(faces) / _MAX_TILTED_FACES))

    def median(run: _Run, degrees: float) -> str:
        found = _predict(run.landmarker, run.recipe, faces[some], degrees)
        return f"{np.median(nme(found, truth[some], eyes[some])):.3f}"

    report.paragraph("To tell cause from coincidence, the same photos are turned on purpose.")
    rows = [[f"{tilt} degrees", *(median(r, tilt) for r in runs.values())] for tilt in _ADDED_TILTS]
    report.table(["median error with a tilt of", *runs], rows)


def _rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    if len(a) < 2:
        return np.nan
    ranks_a, ranks_b = a.argsort().argsort(), b.argsort().argsort()
    return float(np.corrcoef(ranks_a, ranks_b)[0, 1])
