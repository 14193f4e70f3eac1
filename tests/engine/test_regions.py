from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import Finder
from facepin.engine.detection.candidates import Candidates
from facepin.engine.detection.levels import Level
from facepin.engine.detection.regions import Region, regions_round
from facepin.geometry import box_iou

LEVEL = Level(np.zeros((900, 1500, 3), np.uint8), np.float32([2, 2]), 0)
CORNERS = st.tuples(st.integers(-10, 990), st.integers(-10, 590), st.integers(12, 150))


@given(st.lists(CORNERS, max_size=12))
def test_regions_hold_every_trace_and_do_not_overlap(corners):
    boxes = np.float32([(x, y, x + side, y + side) for x, y, side in corners]).reshape(-1, 4)
    traces = Candidates(np.full(len(boxes), 0.5), boxes, np.zeros((len(boxes), 5, 2)))
    regions = regions_round(traces, LEVEL)
    holders = sum((region.holds(boxes, LEVEL) for region in regions), np.zeros(len(boxes)))
    assert (holders == 1).all()
    assert not any(box_iou(np.array([a]), np.array([b])) for a, b in combinations(regions, 2))


def test_a_box_may_pass_the_edge_of_the_picture_but_not_of_a_region():
    boxes = np.float32([[-20, 20, 40, 80], [100, 20, 160, 80]])
    assert Region(0, 0, 64, 64).holds(boxes, LEVEL).tolist() == [True, False]


@pytest.mark.parametrize("width", [36, 60, 120, 240])  # the face is about a third of it
def test_fast_finds_lone_faces_in_under_half_of_the_pixels(portrait, monkeypatch, width):
    small = cv2.resize(portrait[:512], (width, width), interpolation=cv2.INTER_AREA)
    photo = np.full((1000, 1400, 3), 120, np.uint8)
    for x, y in (0, 0), (613, 377), (1400 - width, 1000 - width):
        photo[y : y + width, x : x + width] = small
    finder, searched = Finder(landmarker=None, min_face=8), []
    run = finder.detector.file.run
    monkeypatch.setattr(finder.detector.file, "run", lambda x: searched.append(x.size) or run(x))
    faces = finder.find(photo)
    expected = Finder("accurate", None, min_face=8).find(photo)
    assert len(faces) == len(expected) == 3
    assert (box_iou(faces.boxes, expected.boxes).max(axis=1) > 0.6).all()
    assert sum(searched) < photo.size / 2
