import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import Faces, Finder
from facepin.engine.catalogue import model_path
from facepin.engine.detection.verifier import LEAST_DOUBTED, verified
from facepin.geometry import box_iou
from facepin.media.picture import Picture


@pytest.fixture(scope="module")
def detector():
    return Finder(landmarker=None, threads=1).detector


@pytest.fixture(scope="module")
def crowd(portrait, astronaut):
    """Twelve faces of 7 to 15 pixels, about which the search has doubts."""
    pair = np.hstack([portrait[:512], astronaut])
    canvas = np.full((300, 480, 3), 120, np.uint8)
    for i, width in enumerate(range(70, 160, 15)):
        small = cv2.resize(pair, (width, width // 2), interpolation=cv2.INTER_AREA)
        top, left = 30 + 90 * (i % 3), 30 + 220 * (i // 3)
        canvas[top : top + width // 2, left : left + width] = small
    return Picture(canvas)


def doubtful(face, shift):
    """The one `face`, moved and with an even chance."""
    boxes, points = face.boxes + np.tile(shift, 2), face.landmarks + shift
    return Faces(boxes, [0.5], points, face.confidence, face.scheme)


@pytest.mark.parametrize("turns", range(4))
def test_a_face_rises_at_any_roll(detector, portrait, turns):
    picture = Picture(np.ascontiguousarray(np.rot90(portrait, turns)))
    face = detector.search(picture, 20, 0.5)
    assert verified(doubtful(face, (0, 0)), picture, "fast")[0] > 0.75


@pytest.mark.parametrize("shift", [(0, 300), (-170, 0), (150, 280)])
def test_a_box_on_no_face_falls(detector, portrait, shift):
    face = detector.search(picture := Picture(portrait), 20, 0.5)
    assert LEAST_DOUBTED <= verified(doubtful(face, shift), picture, "fast")[0] < 0.45


@pytest.mark.parametrize("shift", [(25, 0), (-25, 0), (0, 25), (0, -25)])
def test_a_box_that_is_off_moves_back(detector, portrait, shift):
    face = detector.search(picture := Picture(portrait), 20, 0.5)
    off = doubtful(face, shift)
    moved = verified(off, picture, "fast")[1]
    assert box_iou(moved, face.boxes) > box_iou(off.boxes, face.boxes) + 0.02


@given(st.floats(0.02, 1))
def test_a_threshold_only_cuts_the_list_short(detector, crowd, threshold):
    everything = detector.detect(crowd, 8, 0.02)
    assert len(everything) >= 10
    assert (np.diff(everything.scores) <= 0).all()
    expected = everything[everything.scores >= threshold]
    assert detector.detect(crowd, 8, threshold).to_records() == expected.to_records()


def test_a_low_threshold_keeps_all_that_the_search_found(detector, crowd):
    searched, found = detector.search(crowd, 8, 0.08), detector.detect(crowd, 8, 0.08)
    assert len(found) == len(searched) >= 10
    assert sorted(found.scores) != sorted(searched.scores)


def test_a_model_that_names_no_verifier_keeps_the_search_s_scores(detector, crowd, tmp_path):
    model = onnx.load(model_path("detector", "fast"))
    onnx.helper.set_model_props(model, {"facepin": '{"format": 1, "kind": "cells"}'})
    onnx.save(model, tmp_path / "own.onnx")
    found = Finder(tmp_path / "own.onnx", None, min_face=8).find(crowd)
    assert len(found)
    assert found.to_records() == detector.search(crowd, 8, 0.5).to_records()


def test_the_landmarker_does_not_veto_tiny_faces(crowd):
    alone, joined = (Finder(landmarker=name, min_face=8).find(crowd) for name in (None, "fast"))
    assert len(joined) >= len(alone) >= 6
