import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import FacepinError, Faces, Scheme
from facepin.camera import camera_matrix
from facepin.pose import average_head, euler_angles, rotation_matrices

SIZE, FIELD_OF_VIEW = (1280, 720), 50
ANGLES = st.tuples(st.floats(-80, 80), st.floats(-60, 60), st.floats(-179, 179))
POSITIONS = st.tuples(st.floats(-30, 30), st.floats(-15, 15), st.floats(50, 400))


@given(ANGLES)
def test_angles_and_matrices_convert_both_ways(angles):
    assert euler_angles(rotation_matrices(np.array([angles])))[0] == pytest.approx(angles, abs=0.01)


@given(st.sampled_from(["mesh", "ibug68", "five"]), ANGLES, POSITIONS)
def test_a_head_is_put_back_where_it_was(name, angles, position):
    sight = np.divide(position, np.linalg.norm(position))
    axis = np.cross((0, 0, 1), sight)
    towards = cv2.Rodrigues(axis / max(np.linalg.norm(axis), 1e-12) * np.arccos(sight[2]))[0]
    against_sight = rotation_matrices(np.array([angles]))
    turn, camera = towards @ against_sight[0], camera_matrix(SIZE, FIELD_OF_VIEW)
    shape = np.ascontiguousarray(average_head(name)[0])
    seen = cv2.projectPoints(shape, cv2.Rodrigues(turn)[0], np.array(position), camera, None)[0]
    points = seen.reshape(1, -1, 2)
    faces = Faces(
        [[0, 0, 1, 1]], [1], points, points[..., 0], Scheme.load(name), rotation=against_sight
    )
    (transform,) = faces.head_transforms(SIZE, FIELD_OF_VIEW)
    assert transform[:3, 3] == pytest.approx(position, abs=0.02 * position[2])
    assert transform[:3, :3] == pytest.approx(turn, abs=0.08)


def test_a_narrower_view_puts_a_head_farther_off(finder, portrait):
    faces = finder.find(portrait)
    wide, narrow = (faces.head_transforms((512, 600), angle)[0, 2, 3] for angle in (40, 20))
    assert narrow / wide == pytest.approx(2.06, abs=0.1)
    assert faces[:0].head_transforms((512, 600)).shape == (0, 4, 4)


@pytest.mark.parametrize(("size", "angle"), [((600, 512, 3), 60), ((0, 9), 60), ((9, 9), 180)])
def test_a_faulty_camera_is_refused(size, angle):
    with pytest.raises(FacepinError, match="got"):
        camera_matrix(size, angle)
