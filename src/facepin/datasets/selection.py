"""Which of a set's pictures and faces to train on, or to score against."""

import os

from facepin.datasets.labels import LabelledImage, Labels
from facepin.datasets.orientation import size_fault
from facepin.datasets.reading import read
from facepin.datasets.text import log, warn_of_each
from facepin.errors import LabelError
from facepin.files import StrPath
from facepin.schemes import Scheme


def read_for_training(
    path: StrPath,
    scheme: Scheme | None = None,
    pictures: StrPath | None = None,
    *,
    unconfirmed: bool = False,
) -> Labels:
    """Read labels, less what a model must not or cannot learn from, which is logged.

    That is model-labelled faces, the `val` and `test` splits, and pictures that are gone or no
    longer of the size at which they were labelled.

    Args:
        path: as for `read`.
        scheme: as for `read`.
        pictures: as for `read`.
        unconfirmed: keep model-labelled faces.

    Raises:
        LabelError: the labels are faulty, or nothing is left.

    Example:
        ```python
        labels = datasets.read_for_training("photos/")
        ```
    """
    everything = read(path, scheme, pictures)
    labels = vouched_for(everything, path, unconfirmed)
    if not unconfirmed and (proposals := count_model_labelled(everything)):
        log.warning(f"Skipping {proposals:,} model-labelled faces that are unconfirmed.")
    training = [image for image in labels.images if image.split in (None, "train")]
    if labels.images and not training:
        raise LabelError(f"every picture in {path} is in the `val` or `test` split")
    if held_back := len(labels.images) - len(training):
        log.warning(f"Skipping {held_back:,} pictures in the `val` and `test` splits.")
    return with_pictures(Labels(training, labels.scheme))


def count_model_labelled(labels: Labels) -> int:
    return sum(face.model_labelled for face in labels.faces())


def vouched_for(labels: Labels, path: StrPath, unconfirmed: bool) -> Labels:
    """The labelled pictures; a model's labels count only with `unconfirmed`."""
    if unconfirmed:
        return Labels([image for image in labels.images if image.labelled], labels.scheme)
    confirmed = labels.confirmed()
    if count_model_labelled(labels) and all(face.ignored for face in confirmed.faces()):
        raise LabelError(
            f"every face in {path} is model-labelled: "
            "confirm some with `facepin label`, or add --unconfirmed"
        )
    return confirmed


def with_pictures(labels: Labels) -> Labels:
    """The images whose pictures are there as they were labelled. The others are logged."""
    faults = [_picture_fault(image) for image in labels.images]
    if faults and all(faults):
        raise LabelError(
            f"none of the labelled pictures can be used ({faults[0]}): "
            "give their folder with --images"
        )
    warn_of_each([f"Skipped: {fault}." for fault in faults if fault])
    usable = [image for image, fault in zip(labels.images, faults, strict=True) if not fault]
    return Labels(usable, labels.scheme)


def _picture_fault(image: LabelledImage) -> str | None:
    if not os.path.exists(image.path):  # noqa: PTH110 (Path.exists raises for too long a name)
        return f"{image.path} is labelled, but is not there"
    return size_fault(image)
