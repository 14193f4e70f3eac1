import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facepin
from facepin import FacepinError, Faces, Scheme
from facepin.geometry import Similarity

ARCFACE = [[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]
LEVEL = [[-20, 0], [20, 0], [0, 20], [-15, 40], [15, 40]]
TEMPLATES = ["arcface", "ffhq", "plain", "passport"]


def placed(points, centre=200 + 150j, axis=1):
    points = Similarity(np.array([centre], "F"), np.array([axis], "F")).apply(points)
    middle, half = points.mean(axis=1), 50 * abs(axis)
    boxes = np.hstack([middle - half, middle + half])
    return Faces(boxes, [1], points, np.ones((1, 5)), Scheme.load("five"))


def in_crop(faces, *settings, **options):
    return facepin.crop_transforms(faces, *settings, **options).inverse().apply(faces.landmarks)[0]


@given(st.floats(-np.pi, np.pi), st.floats(0.2, 8), st.sampled_from([64, 112, 224]))
def test_arcface_recovers_its_template(angle, scale, size):
    faces = placed(ARCFACE, axis=scale * np.exp(1j * angle))
    assert in_crop(faces, "arcface", size) == pytest.approx(
        np.array(ARCFACE) * size / 112, abs=0.03
    )


def test_ffhq_spans_four_eye_distances_centred_a_tenth_towards_the_mouth():
    eyes = in_crop(placed(LEVEL, axis=2j), "ffhq")[:2] + 0.5
    assert eyes == pytest.approx(np.array([[384, 486.4], [640, 486.4]]), abs=0.01)


@pytest.mark.parametrize("margin", [0, 0.5])
def test_plain_levels_the_eyes_and_keeps_the_margin(margin):
    right, left = in_crop(placed(LEVEL, axis=1 + 1j), "plain", 100, margin)[:2]
    assert left - right == pytest.approx([40 / (1 + 2 * margin), 0], abs=0.01)


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("size", [(37, 37), (300, 300), (70, 91), (120, 81)])
def test_the_transform_describes_the_pixels(template, size):
    y, x = np.mgrid[:300, :400]
    spot = (255 * np.exp(-((x - 205) ** 2 + (y - 170) ** 2) / 120)).astype(np.uint8)
    faces = placed(LEVEL, axis=1 + 0.4j)
    (crop,) = facepin.align(spot, faces, template, size)
    mass = cv2.moments(crop[..., 0])
    centre = [[mass["m10"] / mass["m00"], mass["m01"] / mass["m00"]]]
    assert crop.shape == (*size[::-1], 3)
    back = facepin.crop_transforms(faces, template, size).apply(centre)
    assert back[0, 0] == pytest.approx([205, 170], abs=0.1)


@pytest.mark.parametrize("shrink", [1.6, 2, 3, 5.3, 9])
def test_shrinking_does_not_alias(shrink):
    board = (np.indices((1400, 1400)).sum(axis=0) % 2 * 255).astype(np.uint8)
    faces = placed(np.array(ARCFACE) - 56, 700 + 700j, shrink * np.exp(0.1j))
    assert facepin.align(board, faces).std() < 12


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_mouth_without_corners_will_do(template):
    five = placed(ARCFACE, axis=1 + 1j)
    points = np.hstack([five.landmarks[:, :3], five.landmarks[:, 3:].mean(axis=1, keepdims=True)])
    four = Faces(five.boxes, [1], points, np.ones((1, 4)), Scheme.load("debevec"))
    assert in_crop(four, template)[:3] == pytest.approx(in_crop(five, template)[:3], abs=0.01)


def test_the_edge_is_padded():
    (crop,) = facepin.align(np.full((200, 200), 200, np.uint8), placed(ARCFACE, -40))
    assert not crop[:, :39].any()
    assert (crop[1:, 41:] == 200).all()


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_turned_photo_gives_the_same_crop(finder, portrait, template):
    turned = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((260, 230), 35, 1), (512, 600))
    a, b = (
        facepin.align(p, finder.find(p)[:1], template, 32)[0, 8:24, 8:24]
        for p in (portrait, turned)
    )
    assert np.corrcoef(a.ravel(), b.ravel())[0, 1] > 0.8


def test_a_narrow_arcface_crop_loses_its_sides():
    narrow = in_crop(placed(ARCFACE, axis=2j), "arcface", "96x112")
    assert narrow == pytest.approx(np.array(ARCFACE) - [8, 0], abs=0.03)


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("landmarker", ["fast", None])
def test_head_height_and_eye_line_hold_with_any_points(portrait, finder, template, landmarker):
    faces = facepin.find(portrait, landmarker=landmarker)
    settings = {"head_height": 0.6, "eye_line": 0.4}
    to_crop = facepin.crop_transforms(faces, template, (350, 450), **settings).inverse()
    assert to_crop.apply(faces.five_points)[0, :2, 1].mean() == pytest.approx(179.5, abs=0.01)
    chin = to_crop.apply(finder.find(portrait).landmarks)[0, 8, 1]
    assert chin / 450 == pytest.approx(0.4 + 0.6 / 1.95, abs=0.04)


def test_a_passport_has_level_centred_eyes_at_35_by_45(portrait):
    right, left = in_crop(placed(LEVEL, axis=1 + 0.3j), "passport")[:2] + 0.5
    assert right[1] == pytest.approx(left[1], abs=0.01)
    assert (right + left) / 2 / [413, 531] == pytest.approx([0.5, 0.445], abs=0.001)
    assert facepin.align(portrait, placed(LEVEL), "passport").shape == (1, 531, 413, 3)


@pytest.mark.parametrize("template", TEMPLATES)
def test_an_unrotated_crop_keeps_its_scale(template):
    faces = placed(LEVEL, axis=1 + 1j)
    turned, unturned = (facepin.crop_transforms(faces, template, rotate=r) for r in (True, False))
    assert unturned.axes == pytest.approx(turned.sizes, rel=1e-5)


@given(
    st.sampled_from([*TEMPLATES, "group"]),
    st.complex_numbers(max_magnitude=400),
    st.floats(-np.pi, np.pi),
    st.floats(0.1, 9),
    st.sampled_from([(8, 8), (35, 45), (160, 90)]),
)
def test_a_crop_inside_has_no_black(template, offset, angle, scale, size):
    faces = placed(LEVEL, 300 + 250j + offset, scale * np.exp(1j * angle))
    white = np.full((503, 599), 255, np.uint8)
    assert facepin.align(white, faces, template, size, inside=True).min() == 255


def test_staying_inside_moves_a_crop_no_more_than_it_must():
    def corners(centre, **settings):
        faces = placed(LEVEL, centre)
        crops = facepin.crop_transforms(faces, "plain", 150, image_size=(400, 300), **settings)
        return crops.apply([[0, 0], [149, 149]])[0]

    assert corners(200 + 150j, inside=True) == pytest.approx(corners(200 + 150j), abs=0.001)
    moved = corners(30 + 150j, inside=True) - corners(30 + 150j)
    assert moved == pytest.approx(np.array([[45.5, 0], [45.5, 0]]), abs=0.01)
    with pytest.raises(FacepinError, match="image_size"):
        facepin.crop_transforms(placed(LEVEL), inside=True)


@given(
    st.lists(st.tuples(st.integers(0, 550), st.integers(0, 250)), min_size=1, max_size=4),
    st.sampled_from([(100, 100), (160, 90), (35, 45)]),
)
def test_a_group_holds_every_face_and_is_padded_only_for_that(corners, size):
    boxes = np.hstack([corners, np.add(corners, 40)]).astype(np.float32)
    faces = Faces.from_boxes(boxes, np.ones(len(boxes)))
    to_image = facepin.crop_transforms(faces, "group", size, image_size=(600, 300))
    held = to_image.inverse().apply(boxes.reshape(-1, 2))[0] + 0.5
    assert ((held > -0.01) & (held < np.add(size, 0.01))).all()
    (crop,) = facepin.align(np.full((300, 600), 255, np.uint8), faces, "group", size)
    if np.ptp(boxes[:, ::2]) / size[0] * size[1] < 280:
        assert crop[1:-1, 1:-1].min() == 255


def test_channel_order_and_no_faces(portrait):
    swapped = facepin.align(portrait[..., ::-1], placed(LEVEL), bgr=True)
    assert np.array_equal(swapped[..., ::-1], facepin.align(portrait, placed(LEVEL)))
    assert facepin.align(portrait, Faces.empty()).shape == (0, 112, 112, 3)


@pytest.mark.parametrize(
    ("faces", "settings", "message"),
    [
        (placed(LEVEL), {"template": "dlib"}, "arcface, ffhq, plain"),
        (placed(LEVEL), {"size": 0}, "size must"),
        (placed(LEVEL), {"size": 10**6}, "size must"),
        (placed(LEVEL), {"margin": -1}, "margin must"),
        (placed(LEVEL), {"size": "35 by 45"}, "such as 350x450"),
        (placed(LEVEL), {"size": (3, 4, 5)}, "size must"),
        (placed(LEVEL), {"head_height": 75}, "head_height must be from 0.05 to 2; got 75"),
        (placed(LEVEL), {"eye_line": np.nan}, "eye_line must"),
        (placed(LEVEL), {"template": "group", "eye_line": 0.4}, "set its margin"),
        (placed([[0, 0]] * 5), {}, "two separate eyes"),
        (Faces.from_boxes(np.array([[0, 0, 9, 9]]), [1]), {}, "where eyes"),
    ],
)
def test_bad_arguments(portrait, faces, settings, message):
    with pytest.raises(FacepinError, match=message):
        facepin.align(portrait, faces, **settings)
