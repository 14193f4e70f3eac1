"""Models of one's own, through the finder and the tracker."""

import subprocess
import sys
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

import facepin
from facepin import Faces, Finder, Scheme, Tracker
from facepin.engine.protocols import Located
from facepin.faces import OPTIONAL_OUTPUTS


@dataclass
class OneBox:
    score: float
    smallest_face: float = 20

    def detect(self, picture, min_face, threshold):
        faces = Faces.from_boxes([[175, 110, 355, 340]], [self.score])
        return faces[faces.scores >= threshold]


class Middle:
    scheme = Scheme("middle", ("middle",))

    def locate(self, picture, frames):
        return Located(frames.apply([[0, 0]]), np.ones((len(frames), 1)), frames)


class WithEverything:
    """Each optional output repeats the x of the nose tip, so a row out of place shows."""

    optional_outputs = OPTIONAL_OUTPUTS
    calibrated = True

    def __init__(self, inner):
        self.inner = inner
        self.scheme = Scheme("everything", inner.scheme.points, expressions=("smile", "frown"))

    def locate(self, picture, frames):
        located = self.inner.locate(picture, frames)
        x = located.landmarks[:, 30, :1]
        return located._replace(
            depth=x.repeat(68, 1),
            visibility=x.repeat(68, 1) / 2000,
            expressions=x.repeat(2, 1) / 2000,
            gaze=x.repeat(2, 1) / 100,
            rotation=np.array([cv2.Rodrigues(np.array([0, 0, a / 2000]))[0] for a in x[:, 0]]),
        )


def assert_outputs_follow_the_points(faces):
    x = faces.landmarks[:, 30, 0]
    assert faces.depth[:, 5] == pytest.approx(x, abs=1e-2)
    assert faces.visibility[:, 5] == pytest.approx(x / 2000, abs=1e-5)
    assert faces.expressions[:, 1] == pytest.approx(x / 2000, abs=1e-5)
    assert faces.gaze[:, 0] == pytest.approx(x / 100, abs=1e-4)
    assert faces.pose[:, 2] == pytest.approx(np.degrees(x / 2000), abs=1e-3)


@pytest.fixture(scope="module")
def everything(finder):
    return Finder(landmarker=WithEverything(finder.landmarker), threads=1)


@pytest.fixture(scope="module")
def pair(portrait, astronaut):
    return np.hstack([portrait[:512], astronaut[::-1, ::-1]])


def test_models_with_only_the_required_members_work(portrait):
    faces = facepin.find(portrait, detector=OneBox(0.7), landmarker=Middle())
    assert faces.scores == pytest.approx([0.7])
    assert faces.landmarks[0, 0] == pytest.approx([265, 255], abs=1)
    assert faces.optional_outputs == {}


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_calibrated_detection_is_lifted_in_photos_and_video_alike(portrait, calibrated):
    detector = OneBox(0.4)
    detector.calibrated = calibrated
    finder = Finder(detector, threads=1)
    tracker = Tracker(finder)
    tracked = [tracker.update(portrait, i / 25) for i in range(5)]
    assert len(finder.find(portrait)) == len(tracked[-1]) == calibrated


def test_optional_outputs_stay_with_their_faces(everything, pair):
    faces = everything.find(pair)
    assert len(faces) == 2
    assert_outputs_follow_the_points(faces)
    # These crops are refined, and one is turned over.
    assert_outputs_follow_the_points(everything.find(pair, boxes=faces.boxes[::-1] + 20))
    tracker = Tracker(everything)
    for i in range(3):
        tracked = tracker.update(pair, i / 25)
        assert len(tracked) == 2
        if i == 0:
            assert_outputs_follow_the_points(tracked)
    assert tracked.depth == pytest.approx(faces.depth, abs=3)


def test_a_result_without_faces_has_the_optional_outputs(everything):
    blank = np.zeros((99, 99, 3), np.uint8)
    results = everything.find(blank), everything.find(blank, boxes=[])
    for faces in (*results, Tracker(everything).update(blank)):
        shapes = [values.shape for values in faces.optional_outputs.values()]
        assert shapes == [(0, 68), (0, 68), (0, 2), (0, 2), (0, 3, 3)]


def test_reprs_are_short_and_name_the_models():
    finder = Finder(landmarker=Middle(), min_face=40)
    assert (
        repr(finder) == "Finder(detector='fast', landmarker=<Middle>, min_face=40, threshold=0.5)"
    )
    assert repr(Tracker(finder)).startswith(f"Tracker({finder!r}, detect_every=0.5")


def test_the_default_models_need_no_entry_points():
    script = "import sys, facepin; facepin.Finder(); print('importlib.metadata' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
