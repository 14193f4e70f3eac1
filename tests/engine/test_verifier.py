import json
import pickle

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import FacepinError, Faces, Finder
from facepin.geometry import box_iou
from facepin.media.picture import Picture


@pytest.fixture(scope="module", params=["fast", "accurate"])
def detector(request):
    return Finder(request.param, None, threads=1).detector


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
    assert detector.verifier.rescore(doubtful(face, (0, 0)), picture).scores > 0.75


@pytest.mark.parametrize("shift", [(0, 300), (-170, 0), (150, 280)])
def test_a_box_on_no_face_falls(detector, portrait, shift):
    face = detector.search(picture := Picture(portrait), 20, 0.5)
    rescored = detector.verifier.rescore(doubtful(face, shift), picture)
    assert rescored.scores < 0.45


@pytest.mark.parametrize("shift", [(25, 0), (-25, 0), (0, 25), (0, -25)])
def test_a_box_that_is_off_moves_back(detector, portrait, shift):
    face = detector.search(picture := Picture(portrait), 20, 0.5)
    off = doubtful(face, shift)
    moved = detector.verifier.rescore(off, picture).boxes
    assert box_iou(moved, face.boxes) > box_iou(off.boxes, face.boxes) + 0.02


@given(st.floats(0.3, 1))
def test_a_threshold_only_cuts_the_list_short(detector, crowd, threshold):
    everything = detector.detect(crowd, 8, 0.3)
    assert len(everything) >= 8
    assert (np.diff(everything.scores) <= 0).all()
    expected = everything[everything.scores >= threshold]
    assert detector.detect(crowd, 8, threshold).to_records() == expected.to_records()


def rewritten(detector, path, metadata, keep_verifier=False):
    """A copy of the detector that searches alike, but has other metadata besides."""
    metadata = metadata | {"search": detector.file.metadata["search"]}
    model = onnx.load(detector.file.path)
    texts = {entry.key: entry.value for entry in model.metadata_props if keep_verifier}
    onnx.helper.set_model_props(model, texts | {"facepin": json.dumps(metadata)})
    onnx.save(model, path)
    return Finder(path, None, min_face=8)


def test_a_model_without_a_verifier_keeps_the_search_s_scores(detector, crowd, tmp_path):
    found = rewritten(detector, tmp_path / "own.onnx", {"format": 1, "kind": "cells"}).find(crowd)
    assert len(found)
    assert found.to_records() == detector.search(crowd, 8, 0.5).to_records()


def test_a_model_of_format_1_borrows_the_shipped_verifier(crowd, tmp_path):
    detector, metadata = Finder().detector, {"format": 1, "kind": "cells", "verifier": "fast"}
    finder = rewritten(detector, tmp_path / "own.onnx", metadata)
    assert finder.find(crowd).to_records() == detector.detect(crowd, 8, 0.5).to_records()


def test_the_verifier_s_settings_come_from_the_file(detector, crowd, tmp_path):
    deaf = {"in_doubt": [1, 0, 0, 0], "beyond_doubt": [1, 0, 0, 0], "refit_weight": 0}
    metadata = detector.file.metadata | {"verifier": detector.file.metadata["verifier"] | deaf}
    found = rewritten(detector, tmp_path / "own.onnx", metadata, keep_verifier=True).find(crowd)
    assert found.scores == pytest.approx(detector.search(crowd, 8, 0.5).scores, abs=1e-5)
    assert found.scores.tolist() != detector.detect(crowd, 8, 0.5).scores.tolist()


def test_a_file_stripped_of_its_verifier_says_so(detector, crowd, tmp_path):
    with pytest.raises(FacepinError, match=r"own\.onnx lacks .*verifier"):
        rewritten(detector, tmp_path / "own.onnx", detector.file.metadata).find(crowd)


def test_an_opened_verifier_survives_pickling(detector, crowd):
    expected = detector.detect(crowd, 8, 0.5).to_records()
    assert pickle.loads(pickle.dumps(detector)).detect(crowd, 8, 0.5).to_records() == expected


def test_the_landmarker_does_not_veto_tiny_faces(crowd):
    alone, joined = (Finder(landmarker=name, min_face=8).find(crowd) for name in (None, "fast"))
    assert len(joined) >= len(alone) >= 6
