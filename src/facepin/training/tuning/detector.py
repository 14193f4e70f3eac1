"""The `fast` detector, tuned to a user's photos."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from facepin.datasets import LabelledImage, Labels
from facepin.engine.catalogue import model_path
from facepin.engine.detection.detector import CellDetector
from facepin.engine.detection.verifier import Verifier
from facepin.engine.finder import Finder
from facepin.engine.model_file import ModelFile
from facepin.errors import LabelError
from facepin.evaluation.boxes import average_precision
from facepin.faces import Faces
from facepin.geometry import Pixels, box_iou
from facepin.media.images import load
from facepin.media.picture import Picture
from facepin.training.bank import Bank
from facepin.training.detection.crops import DetectorCrops, Source
from facepin.training.detection.net import DetectorNet, export_detector
from facepin.training.detection.task import DetectorTask
from facepin.training.detection.verifier import attach_verifier
from facepin.training.loop import Schedule
from facepin.training.tensors import best_device
from facepin.training.tuning import common

BASE_STEPS, STEPS_A_PHOTO = 200, 4
_BATCH = 16
_MOST_JUDGED = 50  # photos
_NEGLIGIBLE_PRECISION = 0.01
_LONGEST_SIDE = 1024  # photos are shrunk to this
_SMALLEST_SHRUNK_FACE = 16  # but no face below this


def train_detector(labels: Labels, output: Path, minutes: float | None = None) -> common.Outcome:
    """Write the model; the figures are the loss. Every face in a picture must be labelled."""
    images = labels.images
    if not any(face.box is not None and not face.ignored for face in labels.faces()):
        raise LabelError("no face has a box to train on")
    finder = Finder(landmarker=None, min_face=8, threshold=0.1, threads=1)
    shrunk = list(images)

    def decode(number: int) -> Pixels:
        pixels, shrunk[number] = _prepared(images[number], finder)
        return pixels

    torch.manual_seed(0)
    crops = DetectorCrops(Bank(range(len(images)), decode, best_device()), shrunk)
    held = common.held_out_mask(len(images))

    def sources(mask: np.ndarray) -> list[Source]:
        rows = np.flatnonzero(mask).tolist()
        return [Source(rows, 0.5, turned=0.05, zooms=(0.3, 1.3)), Source(rows, 0.5, turned=0.2)]

    net = common.shipped(DetectorNet(), "detector-fast")
    judged = held if held.any() else ~held
    task = DetectorTask(net, crops, sources(~held), sources(judged), _BATCH)
    steps = BASE_STEPS + STEPS_A_PHOTO * len(images)
    schedule = Schedule(steps=steps, learning_rate=1.5e-4, warm_up=20, weight_decay=0)
    checkpoint = common.checkpoint_for(output, images)
    figures = common.run(task, schedule, minutes, checkpoint)
    samples = task.samples()
    export_detector(net, output, samples)
    if verifier := Verifier.of(ModelFile(model_path("detector", "fast"))):
        attach_verifier(output, verifier.content, verifier.settings)
    photos = [(decode(i), shrunk[i]) for i in np.flatnonzero(judged)[:_MOST_JUDGED]]
    if verifier_hinders(output, photos):
        export_detector(net, output, samples)
    checkpoint.unlink()
    return common.Outcome(int((~held).sum()), int(held.sum()), *figures)


def verifier_hinders(model: Path, photos: list[tuple[Pixels, LabelledImage]]) -> bool:
    """The shipped verifier is not tuned, so it may overrule faces of a kind new to it."""
    detector = CellDetector(ModelFile(model))

    def precision(find: Callable[[Picture, float, float], Faces]) -> float:
        rows = []
        for pixels, image in photos:
            found, labels = find(Picture(pixels), 8, 0.05), image.faces
            boxes, counted = np.array([f.box for f in labels]), [not f.ignored for f in labels]
            rows.append((found.boxes, found.scores, boxes, counted))
        return average_precision(rows)

    return precision(detector.detect) < precision(detector.search) - _NEGLIGIBLE_PRECISION


def _prepared(image: LabelledImage, finder: Finder) -> tuple[Pixels, LabelledImage]:
    """The picture at a workable size. Five points come from the shipped detector, to keep them."""
    faces = [(face, box) for face in image.faces if (box := face.bounds) is not None]
    picture = load(image.path)
    smallest = min((float((box[2:] - box[:2]).max()) for _, box in faces), default=np.inf)
    scale = max(
        _LONGEST_SIDE / max(picture.width, picture.height), _SMALLEST_SHRUNK_FACE / max(smallest, 1)
    )
    scale = min(scale, 1)
    pixels = picture.resized(*(max(1, round(n * scale)) for n in (picture.width, picture.height)))
    found = finder.find(pixels)
    prepared = []
    for face, whole in faces:
        box = ((whole + 0.5) * scale - 0.5).astype(np.float32)
        shared = box_iou(box[None], found.boxes)[0]
        five = found.landmarks[shared.argmax()] if shared.max(initial=0) > 0.4 else None
        sets = () if face.box is None else face.sets  # the points' extent is no detector's box
        prepared.append(replace(face, box=box, landmarks=five, sets=sets))
    return pixels, replace(image, faces=prepared)
