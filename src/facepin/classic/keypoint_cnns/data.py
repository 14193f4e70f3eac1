"""Labelled faces for the papers' networks and studies. Nothing here needs PyTorch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facepin import datasets
from facepin.datasets.selection import with_pictures
from facepin.errors import LabelError
from facepin.geometry import Floats, Similarity, bounding_boxes, to_complex
from facepin.media.images import load
from facepin.media.picture import Picture
from facepin.schemes import Scheme
from facepin.schemes.features import FEATURES, feature_groups, features

_IMM_NAME = re.compile(r"(?P<person>\d\d)-(?P<photo>[1-6])[mf]")
_IMM_VALIDATION_FROM, _IMM_TEST_FROM = 29, 33
_KEPT_FACE_SIZE = 104  # in pixels: more than any of the networks sees
_MIN_TRAINING_FACES = 3


@dataclass(frozen=True)
class Example:
    """One face, all of whose points are labelled."""

    path: Path
    points: Floats
    scheme: Scheme
    split: str | None = None
    """As `LabelledImage.split`."""

    @cached_property
    def features(self) -> Floats:
        """(4, 2): eyes, nose and mouth, NaN where the scheme does not tell."""
        return features(self.points, self.scheme)

    @property
    def nose(self) -> Floats:
        """(1, 2): its tip."""
        return self.features[[FEATURES.points.index("nose_tip")]]

    @property
    def eye_distance(self) -> float:
        """Between the eyes' centres; without eyes, that of a usual face of this size."""
        right_eye, left_eye, _, _ = self.features
        distance = float(np.linalg.norm(left_eye - right_eye))
        return distance if distance > 0 else 0.4 * float(self.frame.sizes[0])

    @cached_property
    def frame(self) -> Similarity:
        """The square round its points, turned with the eyes."""
        right_eye, left_eye, _, _ = to_complex(self.features)
        eye_line = np.array([left_eye - right_eye])
        axis = eye_line / abs(eye_line) if abs(eye_line[0]) > 0 else np.ones(1, np.complex64)
        turned = Similarity(np.zeros_like(axis), axis)
        low, high = bounding_boxes(turned.inverse().apply(self.points)[0]).reshape(2, 2)
        size = (high - low).max() if self._outlined else 2.4 * self._eyes_to_mouth
        return Similarity(to_complex((low + high) / 2) * axis, axis * np.float32(size))

    @property
    def box_frame(self) -> Similarity:
        """The upright frame that a `Finder` makes of the box round the face."""
        if self._outlined:
            return Similarity.from_boxes(bounding_boxes(self.points)[None])
        return Similarity(self.frame.centres, self.frame.sizes.astype(np.complex64))

    @property
    def _eyes_to_mouth(self) -> float:
        right_eye, left_eye, _, mouth = self.features
        return float(np.linalg.norm(mouth - (right_eye + left_eye) / 2))

    @property
    def _outlined(self) -> bool:
        """False if the points are known to span only the inner face."""
        return not np.ptp(self.points, axis=0).max() < 1.6 * self._eyes_to_mouth

    @cached_property
    def picture(self) -> Picture:
        """Held in memory, so shrunk; its coordinates remain the file's."""
        scale = min(1.0, _KEPT_FACE_SIZE / float(self.frame.sizes[0]))
        whole = load(self.path, scale=scale)
        size = whole.width, whole.height
        return Picture(whole.resized(*(max(1, round(side * scale)) for side in size)), size=size)

    @property
    def frontal(self) -> bool:
        """IMM's third and fourth photos are turned, and its sixth is a free pose."""
        match = _IMM_NAME.fullmatch(self.path.stem)
        return not match or match["photo"] in "125"


class Split(NamedTuple):
    """A set's faces by their use. A photo's faces stay together."""

    train: list[Example]
    validation: list[Example]
    test: list[Example]


def read_examples(path: Path, scheme: Scheme | None = None) -> list[Example]:
    """The confirmed faces that lack no point."""
    labels = with_pictures(datasets.read(path, scheme).confirmed())
    examples = [
        Example(image.path, face.landmarks, labels.scheme, image.split)
        for image in labels.images
        for face in image.faces
        if face.landmarks is not None and not face.ignored
        if np.isfinite(face.landmarks).all() and np.ptp(face.landmarks, axis=0).any()
    ]
    if not examples:
        raise LabelError(f"{path} has no face with two or more points and none missing")
    return examples


def split(examples: Sequence[Example]) -> Split:
    """IMM is split by person, others as they say. Without `val`, every tenth photo validates."""
    stated = {example.path: example.split or "train" for example in examples}
    by_person = {path: part for path in stated if (part := _imm_part(path))}
    part_of = by_person if len(by_person) == len(stated) else stated
    if "val" not in part_of.values():
        training_photos = [path for path, part in part_of.items() if part == "train"]
        part_of |= dict.fromkeys(training_photos[::10], "val")

    def faces_in(part: str) -> list[Example]:
        return [example for example in examples if part_of[example.path] == part]

    return Split(faces_in("train"), faces_in("val"), faces_in("test"))


def _imm_part(path: Path) -> str | None:
    """None if the photo is not named as IMM's are."""
    match = _IMM_NAME.fullmatch(path.stem)
    if not match:
        return None
    person = int(match["person"])
    if person >= _IMM_TEST_FROM:
        return "test"
    return "val" if person >= _IMM_VALIDATION_FROM else "train"


def read_split(path: Path, scheme: Scheme | None = None) -> Split:
    """Labels to train on."""
    examples = read_examples(path, scheme)
    _require_features(examples[0].scheme)
    parts = split(examples)
    if (count := len(parts.train) + len(parts.validation)) < _MIN_TRAINING_FACES or not parts.train:
        raise LabelError(
            f"{path}: training needs faces in at least {_MIN_TRAINING_FACES} photos, besides those "
            f"of IMM's test people; got {count} faces"
        )
    return parts


def read_test(path: Path, scheme: Scheme | None = None) -> list[Example]:
    """Labels to measure on: of IMM the test people, of other labels every face."""
    examples = read_examples(path, scheme)
    _require_features(examples[0].scheme)
    return split(examples).test or examples


def read_for_study(path: Path, test: Path | None = None, scheme: Scheme | None = None) -> Split:
    """Labels to train on, with the faces of `test` in place of their own test faces."""
    data = read_split(path, scheme)
    if test:
        data = data._replace(test=read_test(test, scheme))
    if not data.test:
        raise LabelError("these labels hold no test faces, as IMM's do: add --test LABELS")
    for face in data.test:
        _ = face.picture  # a faulty photo should stop the run before the training, not after
    return data


def _require_features(scheme: Scheme) -> None:
    """They tell how a face lies, so every network here needs them, whatever it is to find."""
    groups = zip(FEATURES.points, feature_groups(scheme), strict=True)
    if missing := [name for name, group in groups if not group]:
        raise LabelError(
            f"the scheme {scheme.name!r} does not say which points are {', '.join(missing)}: "
            'give --scheme with those names or a "five" entry, or use `facepin train landmarks`'
        )
