"""What a model proposes for a picture, in the scheme that is being labelled."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facepin.datasets import LabelledFace, LabelledImage
from facepin.datasets.naming import is_numbered
from facepin.datasets.text import rounded
from facepin.engine.finder import Finder
from facepin.errors import ImageError
from facepin.faces import Faces
from facepin.geometry import Floats, box_iou
from facepin.media.picture import Picture
from facepin.pages.labelling.transfer import transfer_points
from facepin.schemes import Scheme
from facepin.tracking.association import best_pairs
from facepin.training.landmarks.mesh_layout import INNER_68, JAW_68, MESH

BASE_LANDMARKER = "mesh"
"""The model from whose points those of a new scheme are proposed."""

_MOST_EXAMPLES = 16  # pictures; more hardly move a mean
_SAME_FACE = 0.5  # the affinity from which a detection is taken for a labelled face


class _Example(NamedTuple):
    """One confirmed face."""

    anchors: Floats
    """(J, 2): the model's points."""
    points: Floats
    """(K, 2): as labelled."""


def default_landmarker(scheme: Scheme | None) -> str:
    """Without a scheme the usual 68 points are labelled, and their own model proposes them."""
    if scheme is None or scheme.points == Scheme.load("ibug68").points:
        return "fast"
    return BASE_LANDMARKER


def model_scheme(finder: Finder) -> Scheme:
    return finder.landmarker.scheme if finder.landmarker else Scheme.load("five")


def has_unplaced_points(face: LabelledFace, scheme: Scheme) -> bool:
    return face.model_labelled and bool(_unplaced(face, scheme).any())


class Proposer:
    """Points of `scheme` that the finder's model lacks are learnt from confirmed faces."""

    def __init__(self, finder: Finder, scheme: Scheme) -> None:
        self.finder, self.scheme = finder, scheme
        own = model_scheme(finder)
        same_count = len(own) == len(scheme) and (is_numbered(own) or is_numbered(scheme))
        self.knows_scheme = same_count or own.points == scheme.points
        self._examples: dict[Path, tuple[LabelledImage, list[_Example]]] = {}
        self._lock = Lock()

    def propose(self, picture: Picture, box: ArrayLike | None = None) -> list[LabelledFace]:
        """Every face in `picture`, or the one in `box`."""
        faces = self.finder.find(picture) if box is None else self._face_in(picture, box)
        proposals = []
        for face, points in zip(faces, self._points(faces), strict=True):
            extra = {"score": round(face.score, 4)}
            if len(face.confidence) == len(points) and self.knows_scheme:
                extra["confidence"] = rounded(face.confidence)
            proposals.append(LabelledFace(face.box, points, model_labelled=True, extra=extra))
        return proposals

    def complete(self, picture: Picture, faces: list[LabelledFace]) -> list[LabelledFace]:
        """The same faces, with what can be proposed for the points that are still to be placed."""
        wanted = [i for i, face in enumerate(faces) if has_unplaced_points(face, self.scheme)]
        completed = list(faces)
        for index, found in self._model_faces(picture, faces, wanted).items():
            face, (points,) = faces[index], self._points(found)
            own = np.nan if face.landmarks is None else face.landmarks
            points = np.where(_unplaced(face, self.scheme)[:, None], points, own)
            completed[index] = replace(face, landmarks=points)
        return completed

    def learn(self, labelled: Iterable[tuple[Path, LabelledImage]]) -> None:
        """Take the first of these pictures that have confirmed points as the examples."""
        useful = ((path, image) for path, image in labelled if any(map(_teaches, image.faces)))
        with self._lock:
            examples = {}
            for path, image in islice(useful, _MOST_EXAMPLES):
                if path in self._examples and self._examples[path][0] is image:
                    examples[path] = self._examples[path]
                else:
                    examples[path] = image, self._examples_in(path, image.faces)
            self._examples = examples

    def _examples_in(self, path: Path, faces: list[LabelledFace]) -> list[_Example]:
        wanted = [i for i, face in enumerate(faces) if _teaches(face)]
        try:
            found = self._model_faces(self.finder.load(path), faces, wanted)
        except ImageError:  # a picture that has gone is only one example fewer
            return []
        return [
            _Example(_anchors(one)[0], np.asarray(faces[i].landmarks)) for i, one in found.items()
        ]

    def _model_faces(
        self, picture: Picture, faces: list[LabelledFace], wanted: list[int]
    ) -> dict[int, Faces]:
        """For each index in `wanted`, that face as the model sees it, if it can.

        All `faces` compete for the detections, so that none is given its neighbour's.
        """
        if not wanted:
            return {}
        detected = self.finder.find(picture)
        affinities = np.array([_affinities(face, detected.boxes) for face in faces])
        matches = dict(best_pairs(affinities, _SAME_FACE))
        found = {}
        for index in wanted:
            box = faces[index].box
            if index in matches:
                found[index] = detected[[matches[index]]]
            elif box is not None and (box[2:] > box[:2]).all():  # it was added by hand
                found[index] = self._face_in(picture, box)
        return found

    def _face_in(self, picture: Picture, box: ArrayLike) -> Faces:
        if self.finder.landmarker is None:
            return Faces.from_boxes(np.array([box], np.float32), np.ones(1, np.float32))
        return self.finder.find(picture, boxes=box)

    def _points(self, faces: Faces) -> Floats:
        """(N, K, 2): by name from the model until examples say better; NaN where neither can."""
        if self.knows_scheme and len(faces.scheme) == len(self.scheme):
            return faces.landmarks.round(2)
        points = self._points_by_name(faces)
        anchors = _anchors(faces)
        examples = [
            example
            for _, in_picture in self._examples.values()
            for example in in_picture
            if example.anchors.shape == anchors.shape[1:]
        ]
        if len(faces) and examples:
            known, labelled = map(np.array, zip(*examples, strict=True))
            learnt = transfer_points(known, labelled, anchors)
            points = np.where(np.isnan(learnt), points, learnt)
        return points.round(2)

    def _points_by_name(self, faces: Faces) -> Floats:
        named = {}
        if not is_numbered(self.scheme):  # its "7" is not the model's "7"
            named = dict(zip(faces.scheme.points, faces.landmarks.swapaxes(0, 1), strict=True))
        if faces.scheme == MESH:  # its own points have only numbers
            nearest = faces.landmarks[:, JAW_68 + INNER_68].swapaxes(0, 1)
            named |= zip(Scheme.load("ibug68").points, nearest, strict=True)
        if faces.scheme.five:
            five = zip(Scheme.load("five").points, faces.five_points.swapaxes(0, 1), strict=True)
            named = dict(five) | named
        points = np.empty((len(faces), len(self.scheme), 2), np.float32)
        for i, name in enumerate(self.scheme.points):
            points[:, i] = named.get(name, np.nan)
        return points


def _teaches(face: LabelledFace) -> bool:
    return face.has_points and not face.model_labelled


def _unplaced(face: LabelledFace, scheme: Scheme) -> NDArray[np.bool_]:
    """(K,): which points have no position, though nobody has marked them hidden."""
    unplaced = np.ones(len(scheme), bool)
    if face.landmarks is not None:
        unplaced = np.isnan(face.landmarks[:, 0])
    hidden = face.extra.get("hidden")
    if isinstance(hidden, dict):
        unplaced &= [str(i) not in hidden for i in range(len(scheme))]
    return unplaced


def _affinities(face: LabelledFace, boxes: Floats) -> Floats:
    """With each of (N, 4) boxes: the overlap, or how near its centre a face without a box lies."""
    if face.bounds is None:
        return np.zeros(len(boxes), np.float32)
    if face.box is not None:
        return np.ravel(box_iou(face.bounds[None], boxes))
    corners = boxes.reshape(-1, 2, 2)
    gaps = abs(corners.mean(axis=1) - face.bounds.reshape(2, 2).mean(axis=0)).max(axis=1)
    closeness: Floats = 1 - gaps / np.ptp(corners, axis=1).max(axis=1)
    return closeness


def _anchors(faces: Faces) -> Floats:
    """(N, J, 2): the points from which others are placed; a box's corners, if there are too few."""
    return faces.landmarks if len(faces.scheme) > 2 else faces.boxes.reshape(-1, 2, 2)
