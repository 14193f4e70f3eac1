"""A new scheme from a few faces: `facepin train landmarks` against dlib's trainer, on IMM."""

import itertools
import tempfile
import time
from pathlib import Path

import dlib
import numpy as np
from common import arguments, publish

from facepin import Finder, datasets
from facepin.datasets import Labels
from facepin.evaluation.landmarks import face_sizes, nme
from facepin.media.images import load
from facepin.training.tuning.landmarker import train_landmarker

TRAINING_PHOTOS = 192  # people 1 to 32; the other eight are the test
# Tree depth, nu and oversampling. dlib is given the best of these on the test people.
DLIB_SETTINGS = list(itertools.product((2, 3), (0.05, 0.15), (40,)))


def mean_error(found: list, images: list) -> float:
    truth = np.array([image.faces[0].landmarks for image in images])
    return 100 * float(nme(np.array(found), truth, face_sizes(truth)).mean())


def ours(taught: Labels, test: list) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        train_landmarker(taught, model := Path(scratch) / "model.onnx")
        seconds, finder = time.perf_counter() - started, Finder(landmarker=model)
    return mean_error([finder.find(image.path).landmarks[0] for image in test], test), seconds


def theirs(taught: Labels, test: list) -> float:
    """dlib gets facepin's boxes, since its own detector misses some faces, and mirrored copies."""
    finder = Finder(landmarker=None)

    def box_in(rgb):
        return dlib.rectangle(*finder.find(rgb).boxes[0].round().astype(int).tolist())

    photos, shapes = [], []
    for image in taught.images:
        rgb, points = load(image.path).rgb.copy(), image.faces[0].landmarks
        mirrored = (points * (-1, 1) + (rgb.shape[1] - 1, 0))[list(taught.scheme.mirror)]
        for photo, shape in ((rgb, points), (rgb[:, ::-1].copy(), mirrored)):
            parts = [dlib.point(x, y) for x, y in shape.round().astype(int).tolist()]
            photos.append(photo)
            shapes.append([dlib.full_object_detection(box_in(photo), parts)])
    cases = [(rgb, box_in(rgb)) for rgb in (load(image.path).rgb for image in test)]
    errors = []
    for depth, nu, oversampling in DLIB_SETTINGS:
        options = dlib.shape_predictor_training_options()
        options.tree_depth, options.nu, options.oversampling_amount = depth, nu, oversampling
        options.oversampling_translation_jitter, options.num_threads = 0.05, 2
        predict = dlib.train_shape_predictor(photos, shapes, options)
        errors.append(mean_error([[(p.x, p.y) for p in predict(*c).parts()] for c in cases], test))
    print("dlib:", dict(zip(DLIB_SETTINGS, np.round(errors, 2).tolist(), strict=True)))
    return min(errors)


if __name__ == "__main__":
    imm = datasets.read(arguments(__doc__).parse_args().data / "imm")
    order = np.random.default_rng(0).permutation(TRAINING_PHOTOS)
    rows = []
    for count in (10, 50, TRAINING_PHOTOS):
        labels = Labels([imm.images[i] for i in order[:count]], imm.scheme)
        error, seconds = ours(labels, imm.images[TRAINING_PHOTOS:])
        peer = theirs(labels, imm.images[TRAINING_PHOTOS:])
        rows.append(
            [count, f"{error:.2f}%", f"{peer:.2f}%", f"{1 - error / peer:.0%}", f"{seconds:.0f} s"]
        )
    header = ["Faces", "facepin's error", "dlib's error", "Lower by", "facepin's training time"]
    publish("training.md", "tuning", header, rows)
