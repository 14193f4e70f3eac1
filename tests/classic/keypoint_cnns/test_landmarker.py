import numpy as np
import pytest

import facepin
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.geometry import Similarity
from facepin.media.picture import Picture
from facepin.schemes.features import features


@pytest.fixture(scope="module")
def imm58():
    return facepin.Finder(landmarker="imm58", threads=1)


@pytest.mark.parametrize("view", [GreyView(80, 60, 2, x=0.1), GreyView(96, 128, 1.6, y=-0.15)])
def test_a_spot_in_the_view_maps_back_to_the_picture(view):
    pixels = np.zeros((300, 400, 3), np.uint8)
    pixels[138:143, 208:213] = 255
    frames = Similarity(np.array([200 + 150j], np.complex64), np.array([60 + 30j], np.complex64))
    (grey,) = view.cut(Picture(pixels), frames)
    spot = [np.average(axis, weights=grey) for axis in np.indices(grey.shape)[::-1]]
    assert grey.shape == (view.height, view.width)
    np.testing.assert_allclose(view.to_picture(frames).apply([spot]), [[[210, 140]]], atol=0.2)


def test_a_covering_view_holds_the_whole_picture():
    view, picture = GreyView(80, 60, 3, 0.1, -0.2), Picture(np.zeros((480, 640, 3), np.uint8))
    corners = view.to_picture(view.covering(picture)).apply([[-0.5, -0.5], [79.5, 59.5]])
    np.testing.assert_allclose(corners[0], [[-0.5, -0.5], [639.5, 479.5]], atol=1e-2)


@pytest.mark.parametrize(("name", "count"), [("nose", 1), ("imm58", 58)])
@pytest.mark.parametrize("photo", ["portrait", "astronaut"])
def test_they_agree_with_the_default_landmarker(name, count, photo, finder, request):
    pixels = request.getfixturevalue(photo)
    faces, reference = facepin.find(pixels, landmarker=name, threads=1), finder.find(pixels)
    expected = features(reference.landmarks[0], reference.scheme)
    gaps = np.linalg.norm(features(faces.landmarks[0], faces.scheme) - expected, axis=1)
    assert faces.landmarks.shape[1] == count
    assert np.nanmax(gaps) < 0.2 * np.linalg.norm(expected[0] - expected[1])


def test_boxes_that_are_off_give_the_same_points(imm58, astronaut):
    face = imm58.find(astronaut)[0]
    width = face.box[2] - face.box[0]
    changes = np.array([[1, 0, 1, 0], [0, -1, 0, -1], [-0.5, -0.5, 0.5, 0.5]] * 7)  # two batches
    moved = imm58.find(astronaut, boxes=face.box + 0.15 * width * changes)
    gaps = np.linalg.norm(moved.landmarks - face.landmarks, axis=2).mean(axis=1)
    assert gaps.shape == (21,)
    assert gaps.max() < 0.03 * width


def test_confidence_falls_where_the_face_is_covered(imm58, astronaut):
    faces = imm58.find(astronaut)
    mouth = list(faces.scheme.groups["mouth"])
    x, y = faces.landmarks[0, mouth].mean(axis=0).astype(int)
    covered = astronaut.copy()
    covered[y - 22 : y + 30, x - 35 : x + 35] = 90
    hidden = imm58.find(covered, boxes=faces.boxes[:1])
    assert hidden.confidence[0, mouth].mean() < faces.confidence[0, mouth].mean() - 0.1
    blank = imm58.find(np.full_like(astronaut, 90), boxes=faces.boxes[:1])
    assert np.isfinite(blank.landmarks).all()
    assert blank.confidence.mean() < 0.4
