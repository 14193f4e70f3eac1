"""Any landmarker's error against the strength of each perturbation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from facepin.classic.keypoint_cnns.data import Example
from facepin.classic.keypoint_cnns.perturbations import FACE_SIZE, PERTURBATIONS
from facepin.engine.finder import Finder
from facepin.engine.landmarks.refinement import refine_crop_at_any_roll
from facepin.engine.protocols import Landmarker
from facepin.evaluation.landmarks import nme
from facepin.geometry import Floats, Pixels, Similarity
from facepin.media.images import load
from facepin.media.picture import Picture
from facepin.reports import Report
from facepin.schemes import Scheme
from facepin.schemes.features import FEATURES, feature_groups, features

_SIDE = 320  # room for a face at twice its size, and for the widest view of any landmarker
_SAME_FACE_WITHIN = 0.7  # face sizes, between a detection's centre and a label's
MIDDLE = Similarity(
    np.array([(_SIDE - 1) / 2 * (1 + 1j)], np.complex64), np.array([FACE_SIZE], np.complex64)
)

Condition = tuple[str, float]
"""A perturbation's name and strength."""
CLEAN: Condition = ("clean", 0)


class Scene(NamedTuple):
    """A face, upright in the middle of a square picture."""

    pixels: Pixels
    points: Floats
    eye_distance: float


@dataclass
class Result:
    """One landmarker's medians over the faces. Errors are in eye distances."""

    compared: str
    errors: dict[Condition, float]
    confidence: dict[Condition, float]


def stage(faces: Sequence[Example], count: int, threads: int | None = None) -> list[Scene]:
    """Up to `count` faces, spread over the list, framed by the detector or else by their labels."""
    finder, scenes = Finder(landmarker=None, threads=threads), []
    for i in np.unique(np.linspace(0, len(faces) - 1, count).round().astype(int)):
        face = faces[i]
        picture, frame = load(face.path), face.frame
        _, found = finder.find_with_frames(picture)
        distances = abs(found.centres - frame.centres) / found.sizes
        if len(found) and distances.min() < _SAME_FACE_WITHIN:
            frame = found[[distances.argmin()]]
        to_scene = MIDDLE @ frame.inverse()
        points = to_scene.apply(face.points)[0]
        right_eye, left_eye, _, _ = features(points, face.scheme)
        eyes = float(np.linalg.norm(right_eye - left_eye))
        pixels = picture.crops(frame, _SIDE, _SIDE / FACE_SIZE)[0]
        scenes.append(Scene(pixels, points, eyes if eyes > 0 else 0.4 * FACE_SIZE))
    return scenes


def all_conditions() -> list[Condition]:
    """Each perturbation at each of its strengths."""
    return [(name, s) for name, kind in PERTURBATIONS.items() for s in kind.strengths[1:]]


def measure(
    landmarker: Landmarker,
    scenes: Sequence[Scene],
    scheme: Scheme,
    conditions: Sequence[Condition],
) -> Result:
    """The landmarker gets the clean face's frame each time, so no detector undoes a change."""
    compared, mirror, pick_found, pick_labels = _comparison(landmarker.scheme, scheme)
    truths = [
        pick_labels(scene.points) if pick_labels else _locate(landmarker, scene.pixels)[0]
        for scene in scenes
    ]
    result = Result(compared, {}, {})
    for condition in (CLEAN, *conditions):
        name, strength = condition
        if name == "mirror" and mirror is None:
            continue
        rng, errors, confidence = np.random.default_rng(0), [], []
        for scene, truth in zip(scenes, truths, strict=True):
            pixels, points = _perturbed(scene.pixels, truth, condition, rng)
            if name == "mirror" and mirror:
                points = points[list(mirror)]
            found, point_confidence = _locate(landmarker, pixels)
            zoom = strength if name == "size" else 1
            errors.append(nme(pick_found(found), points, scene.eye_distance * zoom))
            confidence.append(point_confidence.mean())
        result.errors[condition] = float(np.median(errors))
        result.confidence[condition] = float(np.median(confidence))
    return result


def study(landmarkers: Mapping[str, Landmarker], faces: Sequence[Example], count: int) -> Report:
    """Measure each landmarker on up to `count` of `faces`, under every condition."""
    scenes, conditions = stage(faces, count), all_conditions()
    results = {
        name: measure(landmarker, scenes, faces[0].scheme, conditions)
        for name, landmarker in landmarkers.items()
    }
    report = Report("Robustness of landmarkers")
    report.paragraph(
        f"Each of {len(scenes)} faces is set upright at {FACE_SIZE} px, then spoilt. The "
        "landmarker always gets the clean face's frame. Figures are medians over the faces; "
        "errors are in distances between the eyes' centres."
    )
    report.heading("Error against strength")
    report.plot(_curves({name: r.errors for name, r in results.items()}, "error", log=True))
    report.heading("Confidence against strength")
    report.plot(_curves({name: r.confidence for name, r in results.items()}, "confidence"))
    report.heading("What the landmarkers saw")
    for name, kind in PERTURBATIONS.items():
        rng, inner = np.random.default_rng(0), slice(_SIDE // 4, -_SIDE // 4)
        shown = [CLEAN, *((name, strength) for strength in kind.strengths[1:])]
        pixels, points, _ = scenes[0]
        strip = [_perturbed(pixels, points, condition, rng)[0][inner, inner] for condition in shown]
        strengths = ", ".join(f"{strength:g}" for strength in kind.strengths)
        report.picture(np.hstack(strip), f"{name} ({kind.unit}): {strengths}")
    report.heading("Errors")
    report.table(["", *results], table(results, conditions))
    return report


def table(results: Mapping[str, Result], conditions: Sequence[Condition]) -> list[list[str]]:
    """The rows of a table of errors, with a column for each landmarker."""
    rows = [["compared", *(result.compared for result in results.values())]]
    for condition in (CLEAN, *conditions):
        name, strength = condition
        label = name
        if name not in ("clean", "mirror"):
            label = f"{name} {strength:g} ({PERTURBATIONS[name].unit})"
        errors = (result.errors.get(condition) for result in results.values())
        rows.append([label, *("-" if error is None else f"{error:.3f}" for error in errors)])
    return rows


class _Comparison(NamedTuple):
    description: str
    mirror: tuple[int, ...] | None
    pick_found: Callable[[Floats], Floats]
    pick_labels: Callable[[Floats], Floats] | None
    """None if the reference is the landmarker's own answer on the clean face."""


def _comparison(own: Scheme, labelled: Scheme) -> _Comparison:
    if own.points == labelled.points:
        return _Comparison(f"{len(own)} points", own.mirror, np.asarray, np.asarray)
    groups = zip(FEATURES.points, feature_groups(own), feature_groups(labelled), strict=True)
    shared = [name for name, *both in groups if all(both)]
    if not shared:
        return _Comparison("its own clean answer", own.mirror, np.asarray, None)
    return _Comparison(
        "eyes, nose, mouth" if len(shared) == len(FEATURES) else ", ".join(shared),
        FEATURES.mirror if ("right_eye" in shared) == ("left_eye" in shared) else None,
        lambda points: features(points, own),
        lambda points: features(points, labelled),
    )


def _perturbed(
    pixels: Pixels, points: Floats, condition: Condition, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    if condition == CLEAN:
        return pixels, points
    name, strength = condition
    return PERTURBATIONS[name].apply(pixels, points, strength, rng)


def _locate(landmarker: Landmarker, pixels: Pixels) -> tuple[Floats, Floats]:
    located = refine_crop_at_any_roll(landmarker, Picture(pixels), Similarity.join([MIDDLE]))
    return located.landmarks[0], located.confidence[0]


def _curves(
    series: Mapping[str, Mapping[Condition, float]], label: str, log: bool = False
) -> Figure:
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    panels = figure.subplots(2, 4, sharey=True)
    for axes, (name, kind) in zip(panels.flat, PERTURBATIONS.items(), strict=True):
        strengths = sorted(kind.strengths)
        shown = [CLEAN if s == kind.strengths[0] else (name, s) for s in strengths]
        for values in series.values():
            axes.plot(strengths, [values.get(c, np.nan) for c in shown], marker=".")
        axes.set(title=name, xlabel=kind.unit, yscale="log" if log else "linear")
        axes.grid(alpha=0.3)
    figure.supylabel(label)
    names = [name.replace("$", r"\$") for name in series]  # Matplotlib reads $...$ as a formula
    figure.legend(panels[0, 0].lines, names, loc="outside upper center", ncols=5)
    return figure
