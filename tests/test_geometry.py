import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin.geometry import Similarity, box_iou, similarity_matrix

SHAPE = np.array([[-0.2, -0.2], [0.2, -0.2], [0, 0.05], [-0.15, 0.25], [0.15, 0.25]], np.float32)
frames = st.builds(
    lambda x, y, size, angle: Similarity(
        np.array([x + 1j * y], np.complex64), np.array([size * np.exp(1j * angle)], np.complex64)
    ),
    st.floats(-500, 500),
    st.floats(-500, 500),
    st.floats(5, 500),
    st.floats(-3.1, 3.1),
)


@given(frames)
def test_a_known_transform_is_recovered(frame):
    fitted = Similarity.fit(SHAPE, frame.apply(SHAPE))
    assert fitted.centres == pytest.approx(frame.centres, abs=0.01)
    assert fitted.axes == pytest.approx(frame.axes, abs=0.01)


@given(frames, frames)
def test_transforms_compose_and_invert(outer, inner):
    moved = (outer @ inner).apply(SHAPE)
    assert moved == pytest.approx(outer.apply(inner.apply(SHAPE)), abs=0.1)
    assert (outer @ inner).inverse().apply(moved)[0] == pytest.approx(SHAPE, abs=1e-3)


@given(frames)
def test_five_points_give_the_roll(frame):
    found = Similarity.from_detections(np.array([[0, 0, 10, 13]], np.float32), frame.apply(SHAPE))
    assert np.angle(found.axes / frame.axes)[0] == pytest.approx(0, abs=1e-3)


def test_a_box_with_the_forehead_gives_the_frame_of_one_without():
    both = Similarity.from_boxes(np.array([[0, 0, 100, 100], [0, -28, 100, 100]], np.float32))
    assert both.centres[0] == pytest.approx(both.centres[1], abs=1)
    assert both.axes[0] == pytest.approx(both.axes[1], abs=1)


def test_box_iou():
    boxes = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]], np.float32)
    assert box_iou(boxes[:1], boxes)[0] == pytest.approx([1, 1 / 3, 0])


@given(frames)
def test_the_matrix_maps_as_the_transform_does(frame):
    matrix = similarity_matrix(frame.axes[0], frame.centres[0])
    assert SHAPE @ matrix[:, :2].T + matrix[:, 2] == pytest.approx(frame.apply(SHAPE)[0], abs=1e-3)
