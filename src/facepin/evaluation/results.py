"""Faces that were found earlier, by any tool, paired with the labelled pictures."""

from collections.abc import Iterator

import numpy as np

from facepin.datasets import LabelledFace, LabelledImage, Labels
from facepin.errors import LabelError
from facepin.faces import Faces
from facepin.schemes import Scheme


def from_results(labels: Labels, results: Labels) -> Iterator[Faces]:
    """Each labelled picture's faces among `results`, which may come from another machine.

    Two paths name one picture if they end alike in a way that no other path of either set does.
    """
    labelled, found = _by_ending(labels), _by_ending(results)
    faces_by_image = {}
    for ending, images in labelled.items():
        results_alike = found.get(ending, [])
        if len(images) == 1 and len(results_alike) == 1:
            faces_by_image[id(images[0])] = results_alike[0].faces
    if not faces_by_image:
        raise LabelError("the results name none of the labelled pictures, or each more than once")
    return (_as_faces(faces_by_image.get(id(image), []), results.scheme) for image in labels.images)


def _by_ending(labels: Labels) -> dict[tuple[str, ...], list[LabelledImage]]:
    endings: dict[tuple[str, ...], list[LabelledImage]] = {}
    for image in labels.images:
        parts = image.path.absolute().parts
        for start in range(len(parts)):
            endings.setdefault(parts[start:], []).append(image)
    return endings


def _as_faces(results: list[LabelledFace], scheme: Scheme) -> Faces:
    faces = [face for face in results if face.bounds is not None]
    points = np.full((len(faces), len(scheme), 2), np.nan, np.float32)
    for row, face in zip(points, faces, strict=True):
        if face.landmarks is not None:
            row[:] = face.landmarks
    boxes = np.array([face.bounds for face in faces], np.float32).reshape(-1, 4)
    scores = np.array([face.extra.get("score", 1) for face in faces], np.float32)
    return Faces(boxes, scores, points, np.ones(points.shape[:2], np.float32), scheme)
