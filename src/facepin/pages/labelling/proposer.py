"""What a model proposes for a picture, in the scheme that is being labelled."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike

from facepin.datasets import LabelledFace, LabelledImage
from facepin.datasets.naming import is_numbered
from facepin.datasets.text import rounded
from facepin.engine.finder import Finder
from facepin.errors import ImageError
from facepin.faces import Faces
from facepin.geometry import Floats
from facepin.media.picture import Picture
from facepin.pages.labelling.transfer import transferred
from facepin.schemes import Scheme

_MOST_EXAMPLES = 16  # pictures; more hardly move a mean
_Example = tuple[Floats, Floats]  # a face's points by the model, and as labelled


class Proposer:
    def __init__(self, finder: Finder, scheme: Scheme) -> None:
        self.finder, self.scheme = finder, scheme
        own = finder.landmarker.scheme if finder.landmarker else Scheme.load("five")
        same_count = len(own) == len(scheme) and (is_numbered(own) or is_numbered(scheme))
        self._knows_scheme = same_count or own.points == scheme.points
        self._examples: dict[Path, tuple[LabelledImage, list[_Example]]] = {}
        self._lock = Lock()

    def propose(self, picture: Picture, box: ArrayLike | None = None) -> list[LabelledFace]:
        """Every face in `picture`, or the one in `box`."""
        if box is not None and self.finder.landmarker is None:
            faces = Faces.from_boxes(np.array([box], np.float32), np.ones(1, np.float32))
        else:
            faces = self.finder.find(picture, boxes=box)
        proposals = []
        for face, points in zip(faces, self._points(faces), strict=True):
            extra = {"score": round(face.score, 4)}
            if len(face.confidence) == len(points) and self._knows_scheme:
                extra["confidence"] = rounded(face.confidence)
            proposals.append(LabelledFace(face.box, points.round(2), None, True, extra))
        return proposals

    def learn(self, confirmed: Iterable[tuple[Path, LabelledImage]]) -> None:
        """Take the first of these pictures as examples of where the scheme's points lie."""
        if self._knows_scheme:
            return
        with self._lock:
            examples = {}
            for path, image in islice(confirmed, _MOST_EXAMPLES):
                earlier = self._examples.get(path)
                fresh = earlier is None or earlier[0] is not image
                examples[path] = (
                    (image, self._paired(path, image)) if fresh else self._examples[path]
                )
            self._examples = examples

    def _paired(self, path: Path, image: LabelledImage) -> list[_Example]:
        pairs = []
        with suppress(ImageError):  # a picture that has gone is only one example fewer
            faces = self.finder.find(path)
            centres = (faces.boxes[:, :2] + faces.boxes[:, 2:]) / 2
            for face in image.faces if len(faces) else ():
                if face.model_labelled or face.landmarks is None or face.bounds is None:
                    continue
                gaps = abs(centres - face.bounds.reshape(2, 2).mean(axis=0)).max(axis=1)
                i = gaps.argmin()
                if gaps[i] < (faces.boxes[i, 2:] - faces.boxes[i, :2]).max() / 2:
                    pairs.append((_anchors(faces)[i], face.landmarks))
        return pairs

    def _points(self, faces: Faces) -> Floats:
        """(N, K, 2): by name from the model until examples say better; NaN where neither can."""
        if self._knows_scheme and len(faces.scheme) == len(self.scheme):
            return faces.landmarks
        points = np.full((len(faces), len(self.scheme), 2), np.nan, np.float32)
        named = dict(zip(faces.scheme.points, faces.landmarks.swapaxes(0, 1), strict=True))
        if faces.scheme.five:
            five = zip(Scheme.load("five").points, faces.five_points.swapaxes(0, 1), strict=True)
            named = dict(five) | named
        for i, name in enumerate(self.scheme.points):
            points[:, i] = named.get(name, np.nan)
        anchors = _anchors(faces)
        examples = [pair for _, pairs in self._examples.values() for pair in pairs]
        if len(faces) and examples and examples[0][0].shape == anchors.shape[1:]:
            known, labelled = map(np.array, zip(*examples, strict=True))
            learnt = transferred(known, labelled, anchors)
            points = np.where(np.isnan(learnt), points, learnt)
        return points


def _anchors(faces: Faces) -> Floats:
    return faces.landmarks if len(faces.scheme) > 2 else faces.boxes.reshape(-1, 2, 2)
