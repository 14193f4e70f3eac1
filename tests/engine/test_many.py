import io
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facepin
from facepin.media.images import encode, save


def test_every_kind_of_image_gives_what_find_gives_in_order(tmp_path, portrait, astronaut):
    finder = facepin.Finder(threads=2)
    save(tmp_path / "a.png", astronaut)
    blank = np.zeros((50, 50, 3), np.uint8)
    images = [
        tmp_path / "a.png",
        portrait,
        blank,
        encode(portrait, "PNG"),
        Image.fromarray(astronaut),
    ]
    found = list(finder.find_many(iter(images), jobs=2))
    assert [bool(len(faces)) for faces in found] == [True, True, False, True, True]
    assert [f.to_records() for f in found] == [finder.find(i).to_records() for i in images]
    assert finder.detector.file.threads == 2


def test_a_reused_buffer_is_copied_in_time(finder, portrait):
    def frames():
        buffer = np.empty_like(portrait)
        for i in range(12):
            buffer[:] = portrait[..., ::-1] * (i % 2)
            yield buffer

    found = list(finder.find_many(frames(), jobs=1, bgr=True))
    assert len(found[1])
    assert [f.to_records() for f in found] == [[], finder.find(portrait).to_records()] * 6


def test_a_bad_image_raises_in_its_place_or_is_returned(finder, portrait, tmp_path):
    images = [portrait, tmp_path / "absent.jpg", None, portrait]
    results = finder.find_many(images)
    assert len(next(results))
    with pytest.raises(facepin.FacepinError, match=r"absent\.jpg"):
        next(results)
    kinds = [isinstance(r, facepin.Faces) for r in finder.find_many(images, return_errors=True)]
    assert kinds == [True, False, False, True]


def test_no_jobs_are_refused_at_once(finder):
    with pytest.raises(facepin.FacepinError, match="jobs must"):
        finder.find_many([], jobs=0)


def test_one_image_is_refused_at_once(finder, portrait):
    arrays = [portrait, portrait[..., 0], portrait.transpose(2, 0, 1), portrait / 255]
    others = ["photo.jpg", Image.fromarray(portrait), io.BytesIO(encode(portrait, "PNG"))]
    for image in arrays + others:
        with pytest.raises(facepin.FacepinError, match="use find"):
            finder.find_many(image)


@pytest.mark.parametrize("channels", [np.s_[:], 1])
def test_a_stack_of_images_is_several(finder, portrait, channels):
    stack = np.stack([portrait[..., channels]] * 5)
    assert [len(faces) for faces in finder.find_many(stack, jobs=1)] == [1] * 5


class ThreadCounter:
    """A detector whose one box is as wide as the threads that a shipped one's work added."""

    smallest_face = 8.0

    def __init__(self):
        self.inner = facepin.Finder(threads=3).detector

    def detect(self, picture, min_face, threshold):
        before = len(list(Path("/proc/self/task").iterdir()))
        self.inner.detect(picture, min_face, threshold)
        added = len(list(Path("/proc/self/task").iterdir())) - before
        return facepin.Faces.from_boxes([[0, 0, added, 1]], [1])


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_workers_run_the_caller_s_threaded_network_on_one_thread(portrait):
    (faces,) = facepin.Finder(ThreadCounter(), None).find_many([portrait], jobs=1)
    assert faces.boxes[0, 2] == 0
