from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facepin
from facepin import FaceFilter, FacepinError
from facepin.measuring.measures import measure_faces
from facepin.media.picture import resize

OPENINGS = "right_eye_open", "left_eye_open", "mouth_open"


@pytest.fixture(scope="module")
def mesh():
    return facepin.Finder(landmarker="mesh", threads=1)


@pytest.fixture(scope="module")
def face(mesh, astronaut):
    return mesh.find(astronaut)[:1]


def row(pixels, faces):
    measures = measure_faces(pixels, faces)
    return dict(zip(measures.columns(faces.scheme), measures.rows()[0], strict=True))


def turned(faces, *degrees):
    """The same head, turned about the picture's x, y and z."""
    turn = cv2.Rodrigues(np.radians(degrees))[0]
    points = np.dstack([faces.landmarks, faces.depth])
    points = (points - points.mean(axis=1)) @ turn.T + points.mean(axis=1)
    rotation = turn @ faces.rotation
    return replace(faces, landmarks=points[..., :2], depth=points[..., 2], rotation=rotation)


def test_a_clear_portrait_has_every_measure(astronaut, face):
    measured = row(astronaut, face)
    assert np.isfinite(list(measured.values())).all()
    assert 0.18 < measured["right_eye_open"] < 0.4
    assert measured["left_eye_open"] == pytest.approx(measured["right_eye_open"], abs=0.06)
    assert 0.05 < measured["mouth_open"] < 0.3  # a broad smile
    assert (measured["cut_off"], measured["covered"] < 0.05) == (0, True)


@given(st.floats(-20, 20), st.floats(-25, 25), st.floats(-30, 30))
def test_openings_hardly_change_as_the_head_turns(astronaut, face, x, y, z):
    before, after = row(astronaut, face), row(astronaut, turned(face, x, y, z))
    for name in OPENINGS:
        assert after[name] == pytest.approx(before[name], abs=0.04)


@pytest.mark.parametrize(("about_y", "far"), [(-60, "left"), (60, "right")])
def test_the_far_eye_is_empty(astronaut, face, about_y, far):
    measured = row(astronaut, turned(face, 0, about_y, 0))
    assert [name for name in OPENINGS if np.isnan(measured[name])] == [f"{far}_eye_open"]


def test_what_is_covered_is_empty_with_its_expressions(astronaut, face):
    def covering(*groups):
        visibility = face.visibility.copy()
        visibility[0, [i for name in groups for i in face.scheme.groups[name]]] = 0
        measured = row(astronaut, replace(face, visibility=visibility))
        return {name for name, value in measured.items() if np.isnan(value)}

    one_eye = covering("left_eye")
    assert {"left_eye_open", "eyeBlinkLeft"} <= one_eye
    assert not {"right_eye_open", "eyeBlinkRight", "gaze_yaw", "browInnerUp", "jawOpen"} & one_eye
    assert {"gaze_yaw", "gaze_pitch", "browInnerUp"} <= covering("left_eye", "right_eye")
    assert {"mouth_open", "jawOpen", "mouthSmileLeft"} <= covering("inner_lips", "outer_lips")


def test_lips_far_less_certain_than_the_eyes_are_taken_to_be_masked(astronaut, face):
    def with_confidence(lips, elsewhere):
        confidence = np.full_like(face.confidence, elsewhere)
        confidence[0, face.scheme.groups["inner_lips"]] = lips
        measured = row(astronaut, replace(face, confidence=confidence))
        return np.isnan(measured["mouth_open"]), measured["covered"] > 0.15

    assert with_confidence(0.8, 0.96) == (True, True)
    assert with_confidence(0.8, 0.85) == (False, False)


def test_a_card_over_the_mouth_covers_a_share(astronaut, face, mesh):
    masked = astronaut.copy()
    x, y = face.landmarks[0, 2].astype(int)  # under the nose
    masked[y - 5 : y + 50, x - 50 : x + 50] = 90, 140, 200
    measured = row(masked, mesh.find(masked, boxes=face.boxes))
    assert 0.15 < measured["covered"] < 0.6
    assert [name for name in OPENINGS if np.isnan(measured[name])] == ["mouth_open"]


def test_half_a_face_is_cut_off_and_not_covered(astronaut, face):
    half = astronaut[:, : int(face.landmarks[0, 4, 0])]
    whole, measured = row(astronaut, face), row(half, face)
    assert measured["cut_off"] == pytest.approx(0.5, abs=0.08)
    assert measured["covered"] <= whole["covered"]
    assert [name for name in OPENINGS[:2] if np.isnan(measured[name])] == ["left_eye_open"]
    assert np.isnan(row(astronaut[:20, :20], face)["sharpness"])


def test_the_picture_s_edge_covers_nothing(astronaut, face, mesh):
    to_the_lips = astronaut[: int(face.landmarks[0, 0, 1])]
    measured = row(to_the_lips, mesh.find(to_the_lips, boxes=face.boxes))
    assert (measured["cut_off"] > 0.1, measured["covered"] < 0.05) == (True, True)
    assert np.isnan(measured["mouth_open"])


def test_sharpness_falls_with_blur_in_any_direction_but_not_with_the_light(astronaut, face):
    clear, dim = row(astronaut, face), row(astronaut // 4, face)
    assert dim["sharpness"] == pytest.approx(clear["sharpness"], abs=0.04)
    assert dim["exposure"] == pytest.approx(clear["exposure"] / 4, abs=0.01)
    for window in (9, 1), (1, 9), (5, 5):
        assert row(cv2.blur(astronaut, window), face)["sharpness"] < 0.75 * clear["sharpness"]


def test_a_tiny_face_has_a_pose_but_no_lids(astronaut):
    table = facepin.measure(resize(astronaut, 128, 128), min_face=10).table
    assert table.loc[0, ["yaw", "size"]].notna().all()
    assert table.loc[0, ["left_eye_open", "gaze_yaw", "eyeBlinkLeft"]].isna().all()


@pytest.mark.parametrize("landmarker", ["fast", "mesh", None])
def test_filters_work_with_any_landmarker(astronaut, portrait, landmarker):
    pair = np.hstack([astronaut, cv2.blur(portrait[:512], (13, 13))])
    faces = facepin.find(pair, landmarker=landmarker)

    def kept(**limits):
        passed = FaceFilter(**limits).apply(pair, faces)
        assert passed.scheme is faces.scheme
        return sorted("sharp" if x < 512 else "large" for x in passed.boxes[:, 0])

    assert kept() == kept(max_turn=30, max_cut_off=0) == ["large", "sharp"]
    assert kept(largest=True) == kept(min_size=150) == ["large"]
    assert kept(min_sharpness=0.45) == kept(min_sharpness=0.45, largest=True) == ["sharp"]
    assert kept(min_eye_open=0.6) == kept(max_turn=0, largest=True) == []


def test_faulty_limits_and_other_landmarkers_are_refused(astronaut):
    with pytest.raises(FacepinError, match="max_covered must be from 0 to 1; got 10"):
        FaceFilter(max_covered=10)
    with pytest.raises(FacepinError, match="needs the `mesh` landmarker"):
        facepin.measure(astronaut, landmarker="fast")
    with pytest.raises(FacepinError, match="or one picture"):
        facepin.measure([astronaut, astronaut])
