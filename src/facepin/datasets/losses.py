"""What each format can hold, and what writing labels in it loses."""

from dataclasses import replace

import numpy as np

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.errors import LabelError

_WITHOUT_BOXES = ("pts", "asf")
_WITHOUT_IGNORED_FACES = ("pts", "asf", "yolo")
_WITHOUT_COVERED_POINTS = ("pts", "asf", "imglab")


def fit_to_format(labels: Labels, format_name: str) -> tuple[Labels, list[str]]:
    """What of `labels` the format can hold, and a sentence for each kind of loss."""
    if format_name == "jsonl":
        return labels, []

    def fits(face: LabelledFace) -> bool:
        if face.ignored and format_name in _WITHOUT_IGNORED_FACES:
            return False
        return face.has_points if format_name in _WITHOUT_BOXES else face.bounds is not None

    listed = [image for image in labels.images if image.labelled]
    images = [replace(image, faces=list(filter(fits, image.faces))) for image in listed]
    if format_name in _WITHOUT_BOXES:
        images = [image for image in images if image.faces]
    if not images and format_name in (*_WITHOUT_BOXES, "yolo", "labelme"):
        raise LabelError(f"there is nothing to write: {format_name} files need labelled points")
    kept = Labels(images, labels.scheme)
    faces = list(kept.faces())
    counts = {
        "Pictures left out, having no labels that it can hold": len(labels.images) - len(images),
        "Faces left out, being ignored or without points": len(list(labels.faces())) - len(faces),
    }
    if format_name in _WITHOUT_BOXES:
        counts["Boxes left out"] = sum(face.box is not None for face in faces)
    if format_name in _WITHOUT_COVERED_POINTS:
        covered = sum(bool(face.extra.get("occluded")) for face in faces)
        counts["Faces that lost their marks for covered points"] = covered
    if format_name == "imglab":
        counts["Faces rounded to whole pixels"] = sum(map(_has_fractions, faces))
        counts["Pictures whose names dlib cannot read"] = sum(map(_defeats_dlib, images))
    if format_name == "yolo":
        outside = sum(map(_count_points_outside, images))
        counts["Points outside their picture, written as missing"] = outside
    return kept, [f"{what}: {count:,}" for what, count in counts.items() if count]


def _has_fractions(face: LabelledFace) -> bool:
    return face.landmarks is not None and bool((face.landmarks % 1 > 0).any())


def _defeats_dlib(image: LabelledImage) -> bool:
    """It unescapes nothing, so a name can hold no character that needs escaping."""
    characters = set(image.path.name)
    return bool(characters & set("<>")) or characters >= set("'\"")


def _count_points_outside(image: LabelledImage) -> int:
    points = np.array([face.landmarks for face in image.faces if face.landmarks is not None])
    if not len(points):
        return 0
    return int(((points < 0) | (points > image.size())).any(axis=-1).sum())
