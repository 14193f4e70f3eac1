import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facepin
from facepin import FacepinError, Faces
from facepin.edit.masks.painting import METHODS

FACE = np.s_[160:320, 190:340]  # in the portrait, from brows to chin


def boxed(*boxes):
    return Faces.from_boxes(np.array(boxes, np.float32), np.ones(len(boxes)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("side", [16, 100, 900])
def test_strength_follows_the_size(method, side):
    """Stripes as coarse as a face's features are flattened, at any size."""
    x = np.arange(3 * side)
    stripes = np.tile(128 + 100 * np.sin(2 * np.pi * 4 * x / side), (3 * side, 1)).astype(np.uint8)
    masked = facepin.anonymize(stripes, boxed([side, side, 2 * side, 2 * side]), method)
    assert masked[side : 2 * side, side : 2 * side].std() < stripes.std() / 4
    assert np.array_equal(masked[: side // 2, :, 0], stripes[: side // 2])


def test_the_default_keeps_nothing_of_the_face(portrait):
    masked = facepin.anonymize(portrait)
    assert not masked[FACE].any()
    assert (masked[480:] == portrait[480:]).mean() > 0.9


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_face_is_masked(portrait, turns):
    assert not np.rot90(facepin.anonymize(np.rot90(portrait, turns)), -turns)[FACE].any()


def test_a_tiny_face_and_a_cut_one_are_masked(portrait):
    canvas = np.full((600, 500, 3), 128, np.uint8)
    canvas[:, :282] = portrait[:, 230:]
    canvas[100:148, 400:441] = cv2.resize(portrait, (41, 48), interpolation=cv2.INTER_AREA)
    masked = facepin.anonymize(canvas)
    assert not masked[160:320, :110].any()
    assert not masked[113:125, 416:427].any()


@pytest.mark.parametrize("method", METHODS)
def test_boxes_past_the_edge(portrait, method):
    faces = boxed([-50, -50, 30, 30])
    changed = (facepin.anonymize(portrait, faces, method) != portrait).any(axis=2)
    assert changed[:30, :30].mean() > 0.9
    assert changed.sum() == changed[:50, :50].sum()


def test_channel_order_and_no_faces(portrait):
    faces = boxed([190, 160, 340, 320])
    swapped = facepin.anonymize(portrait[..., ::-1], faces, "blur", bgr=True)
    assert np.array_equal(swapped[..., ::-1], facepin.anonymize(portrait, faces, "blur"))
    assert np.array_equal(facepin.anonymize(portrait, Faces.empty()), portrait)


@pytest.mark.parametrize(
    ("faces", "method", "message"),
    [
        (None, "smudge", "solid, mosaic, blur"),
        ("blur", "solid", "expected faces"),
        (boxed([0, 0, np.nan, 9]), "solid", "not finite"),
        (boxed([190, 160, 340, 320], [190, 160, 150, 160]), "solid", r"150.0, 160.0\] is inverted"),
        (boxed([600, 0, 700, 99]), "solid", "outside the picture of 512 x 600"),
        (boxed([-300, -300, -200, -200]), "solid", "outside the picture"),
        (boxed([0.3, 0.2, 0.7, 0.5]), "solid", "in pixels"),
    ],
)
def test_bad_arguments(portrait, faces, method, message):
    with pytest.raises(FacepinError, match=message):
        facepin.anonymize(portrait, faces, method)


@pytest.mark.parametrize("edit", [facepin.align, facepin.anonymize, facepin.draw])
def test_what_is_not_faces_is_refused(portrait, edit):
    with pytest.raises(FacepinError, match="Faces or one Face; got list"):
        edit(portrait, [[0, 0, 9, 9]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("margin", [0, None])
@given(corner=st.tuples(*[st.floats(-8, 60)] * 2), sides=st.tuples(*[st.floats(10, 50)] * 2))
def test_an_ellipse_covers_the_whole_box(method, margin, corner, sides):
    stripes = np.tile(np.uint8([40, 255]), (140, 70))
    box = np.array([*corner, *np.add(corner, sides)])
    masked = facepin.anonymize(stripes, boxed(box), method, shape="ellipse", margin=margin)
    x0, y0, x1, y1 = box.round().clip(0).astype(int)
    assert (masked[..., 0] != stripes)[y0 : y1 + 1, x0 : x1 + 1].all()


def test_shape_and_margin():
    def covered(**style):
        white = np.full((300, 300), 255, np.uint8)
        return facepin.anonymize(white, boxed([100, 100, 180, 200]), **style)[..., 0] == 0

    assert covered(margin=0).sum() == 81 * 101
    assert covered(margin=0.5).sum() == 181 * 201
    rectangle, ellipse = covered(), covered(shape="ellipse")
    assert ellipse.sum() == pytest.approx(rectangle.sum(), rel=0.05)
    assert (rectangle[80, 80], ellipse[80, 80]) == (True, False)
    for style in ({"margin": -0.1}, {"margin": 20}, {"margin": np.nan}, {"shape": "star"}):
        with pytest.raises(FacepinError, match=next(iter(style))):
            covered(**style)


def test_one_person_in_a_photo_is_kept(portrait, astronaut, finder):
    both = np.hstack([portrait[:512], astronaut])
    faces = finder.find(both)
    for kept, other in (faces, faces[::-1]):
        masked = facepin.anonymize(both, keep=kept)
        (x0, y0, x1, y1), (x, y) = kept.box.astype(int), other.landmarks[30].astype(int)
        assert np.array_equal(masked[y0:y1, x0:x1], both[y0:y1, x0:x1])
        assert not masked[y - 20 : y + 20, x - 20 : x + 20].any()
