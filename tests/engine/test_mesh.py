"""The shipped mesh, on the two portraits."""

import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

import facepin

GLASSES = Path(__file__).parents[2] / "examples" / "glasses.py"


@pytest.fixture(scope="module")
def mesher():
    return facepin.Finder(landmarker="mesh", threads=1)


@pytest.fixture(scope="module")
def photo(astronaut):
    return cv2.resize(astronaut[20:240, 110:330], None, None, 2, 2, cv2.INTER_CUBIC)


def score(face, name):
    return face.expressions[face.scheme.expressions.index(name)]


def group(face, name):
    return list(face.scheme.groups[name])


def test_it_lies_on_the_68_points_with_the_nose_nearest(mesher, finder, photo):
    (face,), (flat,) = mesher.find(photo), finder.find(photo)
    assert face.landmarks.shape == (478, 2)
    assert np.linalg.norm(face.five_points - flat.five_points, axis=1)[[0, 1, 3, 4]].max() < 4
    assert face.depth.argmin() in (1, 4, 5)
    assert face.depth[[234, 454]].min() - face.depth[4] > 70  # the ears, on a face 180 px wide
    assert np.linalg.norm(face.landmarks[[468, 473]] - face.five_points[:2], axis=1).max() < 6
    assert face.pose == pytest.approx(flat.pose, abs=4)


def test_a_smile_is_read_with_open_eyes(mesher, photo, portrait):
    (smiling,), (stern,) = mesher.find(photo), mesher.find(portrait)
    for side in ("Left", "Right"):
        assert score(smiling, f"mouthSmile{side}") > 0.6 > 0.3 > score(stern, f"mouthSmile{side}")
        assert score(smiling, f"eyeBlink{side}") < 0.4
    assert abs(smiling.gaze).max() < 15


def test_a_mirror_swaps_the_sides(mesher, photo):
    (face,), (mirrored,) = mesher.find(photo), mesher.find(photo[:, ::-1])
    flipped_back = mirrored.landmarks[list(face.scheme.mirror)] * (-1, 1) + (photo.shape[1] - 1, 0)
    assert np.linalg.norm(flipped_back - face.landmarks, axis=1).mean() < 2.5
    assert mirrored.pose * (-1, 1, -1) == pytest.approx(face.pose, abs=3)


@pytest.mark.parametrize("turns", [1, 2])
def test_turning_the_photo_changes_roll_alone(mesher, photo, turns):
    (face,), (turned,) = mesher.find(photo), mesher.find(np.rot90(photo, turns))
    change = (turned.pose - face.pose + (0, 0, 90 * turns) + 180) % 360 - 180
    assert abs(change).max() < 3
    assert turned.gaze == pytest.approx(face.gaze, abs=6)
    assert turned.depth == pytest.approx(face.depth, abs=6)


def covered(photo, face, sides, colour):
    photo = photo.copy()
    for side in sides:
        x, y = face.landmarks[group(face, f"{side}_eye")].mean(axis=0).astype(int)
        photo[y - 20 : y + 20, x - 32 : x + 32] = colour
    return photo


@pytest.mark.parametrize("colour", [(0, 0, 0), (220, 180, 150), (255, 255, 255)])
def test_covered_eyes_are_unseen(mesher, photo, colour):
    (face,) = mesher.find(photo)
    (one,) = mesher.find(covered(photo, face, ["right"], colour))
    assert one.visibility[group(face, "right_eye")].mean() < 0.3
    assert one.visibility[group(face, "left_eye")].mean() > 0.7
    assert np.isfinite(one.gaze).all()
    (both,) = mesher.find(covered(photo, face, ["right", "left"], colour))
    assert np.isnan(both.gaze).all()


def test_points_past_the_picture_s_edge_are_unseen(mesher, photo):
    (face,) = mesher.find(photo[150:])
    above = face.landmarks[:, 1] < -0.5
    assert above.sum() > 10
    assert face.visibility[above].max() == 0 < face.visibility[~above].mean() - 0.7


def test_a_picture_without_faces_has_every_output(mesher):
    faces = mesher.find(np.zeros((64, 64, 3), np.uint8))
    assert (faces.depth.shape, faces.expressions.shape) == ((0, 478), (0, 51))
    assert facepin.draw(np.zeros((64, 64, 3), np.uint8), faces).max() == 0


def test_the_drawing_shows_the_surface_but_not_a_covered_eye(mesher, photo):
    (face,) = mesher.find(photo)
    patched = covered(photo, face, ["right"], 0)
    changed = (facepin.draw(patched, mesher.find(patched), axes=False) != patched).any(axis=2)

    def share_drawn(point):
        x, y = face.landmarks[point].astype(int)
        return changed[y - 6 : y + 6, x - 10 : x + 10].mean()

    assert share_drawn(468) == 0
    assert min(share_drawn(473), share_drawn(205)) > 0.2  # the other iris, and a cheek


def test_the_example_s_glasses_go_round_the_eyes(mesher, photo):
    (face,) = mesher.find(photo)
    changed = (runpy.run_path(GLASSES)["with_glasses"](photo) != photo).any(axis=2)
    for x, y in face.landmarks[[468, 473]].astype(int):
        assert not changed[y - 5 : y + 5, x - 5 : x + 5].any()
        assert changed[y - 40 : y, x].any()
        assert changed[y : y + 40, x].any()
