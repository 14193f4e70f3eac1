import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import FacepinError, Faces, Scheme
from facepin.pose import average_head

FRONTAL = np.array([[-31, -30], [31, -30], [0, 5], [-28, 35], [28, 35]], float)


def pose_of(points, scheme="five"):
    faces = Faces([[0, 0, 1, 1]], [1], [points], np.ones((1, len(points))), Scheme.load(scheme))
    return faces.pose[0]


def turned(points, degrees, first, second):
    """From the `first` axis towards the `second`."""
    plane = (points[:, first] + 1j * points[:, second]) * np.exp(1j * np.radians(degrees))
    points = points.copy()
    points[:, first], points[:, second] = plane.real, plane.imag
    return points


@given(
    st.sampled_from(["ibug68", "five"]),
    st.floats(-80, 80),
    st.floats(-60, 60),
    st.floats(-179, 179),
    st.floats(5, 1000),
)
def test_a_known_turn_is_recovered(scheme, yaw, pitch, roll, size):
    head = turned(turned(turned(average_head(scheme)[0], pitch, 2, 1), yaw, 0, 2), roll, 0, 1)
    assert pose_of(head[:, :2] * size + 300, scheme) == pytest.approx([yaw, pitch, roll], abs=0.1)


@pytest.mark.parametrize(("nose_shift", "angle"), [((12, 0), 0), ((0, -12), 1)])
def test_a_nose_to_the_right_or_up_is_positive(nose_shift, angle):
    points = FRONTAL.copy()
    points[2] += nose_shift
    assert abs(pose_of(FRONTAL)).max() < 3
    assert pose_of(points)[angle] > 10


def test_turning_a_photo_clockwise_adds_to_roll_alone(finder, portrait):
    clockwise = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((260, 230), -30, 1), (512, 600))
    before, after = (finder.find(pixels).pose[0] for pixels in (portrait, clockwise))
    assert abs(before).max() < 15
    assert after - before == pytest.approx([0, 0, 30], abs=5)


def test_faces_without_a_pose():
    assert Faces.empty().pose.shape == (0, 3)
    assert np.isnan(pose_of(FRONTAL * [[1], [1], [np.nan], [1], [1]])).all()
    assert np.isnan(pose_of(FRONTAL * 0)).all()
    with pytest.raises(FacepinError, match="where eyes"):
        Faces.from_boxes(np.array([[0, 0, 9, 9]]), [1]).pose  # noqa: B018
