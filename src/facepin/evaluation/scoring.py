"""Scoring found faces against a set of labels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from facepin.datasets import LabelledFace, LabelledImage, Labels
from facepin.datasets.labels import SPLITS
from facepin.datasets.naming import is_numbered
from facepin.errors import LabelError
from facepin.evaluation import boxes, landmarks
from facepin.evaluation.boxes import BoxScore
from facepin.evaluation.landmarks import LandmarkScore
from facepin.evaluation.pairing import Pairing, group_means, pair_schemes
from facepin.faces import Faces
from facepin.geometry import Doubles, Floats, bounding_boxes
from facepin.schemes import Scheme

Norm = Literal["eyes", "size", "box"]
NORMS = {
    "eyes": "the distance between the eyes",
    "size": "the face's size (the square root of the area that its points span)",
    "box": "the face's box (the square root of its area)",
}
EVERY_FACE = "all"  # the subset of faces that name none
_FEW_POINTS = 5  # fewer may well lie in a line, and span no area
_SPARSE_POINTS = 20  # fewer span only a part of the face
_ROUNDING = 1.5  # pixels by which a box made from points may differ from their extent


class FaceResult(NamedTuple):
    """One labelled face, and how far the model's points lie from it."""

    image: Path
    label: LabelledFace
    found: Floats | None
    """(K, 2): the nearest face's points."""
    errors: Doubles
    """(K,), as fractions of `length`."""
    length: float = math.nan
    """In pixels."""

    @property
    def error(self) -> float:
        """The normalised mean error."""
        return float(landmarks.mean_known(self.errors))


class PictureResult(NamedTuple):
    """One picture's labelled boxes, and the detections that were matched to them."""

    image: Path
    labels: list[LabelledFace]
    found: Floats
    """(N, 4), best first."""
    matches: boxes.Matches
    split: str | None

    @property
    def missed_boxes(self) -> Floats:
        """The labelled boxes that count and have no detection: the false negatives."""
        hit = set(self.matches.targets.tolist())
        missed = [f.box for i, f in enumerate(self.labels) if i not in hit and not f.ignored]
        return np.array(missed, np.float32)

    @property
    def false_boxes(self) -> Floats:
        """The detections that lie on no labelled box."""
        return self.found[self.matches.targets < 0]


@dataclass
class Evaluation:
    """The result of `evaluate`. `scheme` names the points that were scored."""

    scheme: Scheme
    norm: Norm
    faces: list[FaceResult] = field(default_factory=list)
    pictures: list[PictureResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def median_length(self) -> float:
        """Of the lengths that errors are divided by, in pixels; NaN if no face was found."""
        lengths = [face.length for face in self.faces if face.found is not None]
        return float(np.median(lengths)) if lengths else math.nan

    def landmark_scores(self) -> dict[str, LandmarkScore]:
        """By subset."""
        scores = {}
        for name in sorted({name for face in self.faces for name in subsets(face.label)}):
            errors = [face.errors for face in self.faces if name in subsets(face.label)]
            scores[name] = LandmarkScore(np.array(errors))
        return scores

    def box_scores(self) -> dict[str, BoxScore]:
        """By subset. A false detection counts against every subset, but only against its split."""
        faces = [face for picture in self.pictures for face in picture.labels]
        scores = {}
        for name in sorted({name for face in faces for name in subsets(face)}):
            scores[name] = boxes.score_boxes(
                (picture.matches, [name in subsets(face) for face in picture.labels])
                for picture in self.pictures
                if name not in SPLITS or picture.split == SPLITS[name]
            )
        return scores


def subsets(face: LabelledFace) -> tuple[str, ...]:
    """The names of those in which a face counts."""
    return (EVERY_FACE,) if face.sets is None else face.sets


def evaluate(
    labels: Labels, found: Iterable[Faces], scheme: Scheme, norm: Norm | None = None
) -> Evaluation:
    """Score each image of `labels` against its entry in `found`, whose points follow `scheme`.

    What cannot be scored is refused before `found` is started.
    """
    counted = [face for face in labels.faces() if not face.ignored]
    with_points = [face for face in counted if face.has_points]
    pairing = pair_schemes(labels.scheme, scheme) if with_points else None
    with_boxes = any(map(_has_own_box, counted))
    # Labels whose points have only numbers borrow the model's names.
    label_scheme = scheme if is_numbered(labels.scheme) and pairing else labels.scheme
    scored_scheme = pairing.scheme if pairing else label_scheme
    result = Evaluation(scored_scheme, norm or _usual_norm(label_scheme, with_points))
    if with_points and not pairing:
        clash = (
            f"the labels have {len(labels.scheme)} points ({labels.scheme.name}) and the model "
            f"{len(scheme)} ({scheme.name}): give a --landmarker that was trained for them"
        )
        if not with_boxes:
            raise LabelError(clash)
        result.notes.append(f"Points are not scored, because {clash}.")
    if not (pairing or with_boxes):
        raise LabelError("the labels hold no faces to score against")
    if result.norm == "eyes" and pairing:
        landmarks.eye_points(label_scheme)  # raises if it names no eyes
    if not with_boxes and any(face.box is not None for face in counted):
        result.notes.append("Boxes are not scored, because they are only the points' extent.")
    for image, faces in zip(labels.images, found, strict=True):
        if with_boxes:
            result.pictures.append(_picture_result(image, faces))
        if pairing:
            result.faces += _face_results(image, faces, pairing, label_scheme, result.norm)
    if pairing and (unmeasured := len(with_points) - len(result.faces)):
        result.notes.append(
            f"Faces left out, with no scored point or no length to divide by: {unmeasured}."
        )
    return result


def _has_own_box(face: LabelledFace) -> bool:
    """Some sets give the points' extent as the box, which no detector aims for."""
    if face.box is None or face.landmarks is None or not face.has_points:
        return face.box is not None
    return bool(abs(face.box - bounding_boxes(face.landmarks)).max() > _ROUNDING)


def _usual_norm(scheme: Scheme, faces: list[LabelledFace]) -> Norm:
    if scheme.points == Scheme.load("ibug68").points:
        return "eyes"
    sparse = len(scheme) < _SPARSE_POINTS and all(map(_has_own_box, faces))
    return "box" if sparse or len(scheme) < _FEW_POINTS else "size"


def _picture_result(image: LabelledImage, faces: Faces) -> PictureResult:
    """A face that has only points may be found, but its box cannot be judged."""
    labels = [
        face if _has_own_box(face) else LabelledFace(face.bounds, sets=())
        for face in image.faces
        if face.bounds is not None
    ]
    matches = boxes.match(faces.boxes, faces.scores, np.array([face.box for face in labels]))
    best_first = faces.boxes[np.argsort(-faces.scores, kind="stable")]
    return PictureResult(image.path, labels, best_first, matches, image.split)


def _face_results(
    image: LabelledImage, faces: Faces, pairing: Pairing, scheme: Scheme, norm: Norm
) -> Iterable[FaceResult]:
    """Lengths come from the whole label, in its `scheme`, even if few of its points are scored."""
    found = np.empty((0, len(pairing.scheme), 2), np.float32)
    if len(faces):
        found = group_means(faces.landmarks, pairing.found)
    for label in image.faces:
        if label.landmarks is None or label.ignored:
            continue
        truth = group_means(label.landmarks, pairing.labelled)
        scored = LabelledFace(label.bounds, truth, label.sets)
        if not scored.has_points:
            continue
        index = landmarks.nearest(found, truth)
        if index is None:
            errors = np.where(np.isnan(truth[:, 0]), np.nan, np.inf)
            yield FaceResult(image.path, scored, None, errors)
            continue
        length = _normalising_length(label, faces.boxes[index], scheme, norm)
        if length > 0:
            errors = landmarks.point_errors(np.nan_to_num(found[index], nan=np.inf), truth, length)
            yield FaceResult(image.path, scored, found[index], errors, length)


def _normalising_length(
    label: LabelledFace, found_box: Floats, scheme: Scheme, norm: Norm
) -> float:
    assert label.landmarks is not None
    if norm == "eyes":
        return float(landmarks.eye_distances(label.landmarks, scheme))
    if norm == "size":
        return float(landmarks.face_sizes(label.landmarks))
    box = np.asarray(label.box if _has_own_box(label) else found_box)
    return float(landmarks.face_sizes(box.reshape(2, 2)))
