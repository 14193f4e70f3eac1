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
TEMPLATES = ["arcface", "ffhq", "plain"]


def placed(points, centre=200 + 150j, axis=1):
    points = Similarity(np.array([centre], "F"), np.array([axis], "F")).apply(points)
    middle, half = points.mean(axis=1), 50 * abs(axis)
    boxes = np.hstack([middle - half, middle + half])
    return Faces(boxes, [1], points, np.ones((1, 5)), Scheme.load("five"))


def in_crop(faces, *settings):
    return facepin.crop_transforms(faces, *settings).inverse().apply(faces.landmarks)[0]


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
@pytest.mark.parametrize("size", [37, 300])
def test_the_transform_describes_the_pixels(template, size):
    y, x = np.mgrid[:300, :400]
    spot = (255 * np.exp(-((x - 205) ** 2 + (y - 170) ** 2) / 120)).astype(np.uint8)
    faces = placed(LEVEL, axis=1 + 0.4j)
    (crop,) = facepin.align(spot, faces, template, size)
    mass = cv2.moments(crop[..., 0])
    centre = [[mass["m10"] / mass["m00"], mass["m01"] / mass["m00"]]]
    assert crop.shape == (size, size, 3)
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
        (placed([[0, 0]] * 5), {}, "two separate eyes"),
        (Faces.from_boxes(np.array([[0, 0, 9, 9]]), [1]), {}, "where eyes"),
    ],
)
def test_bad_arguments(portrait, faces, settings, message):
    with pytest.raises(FacepinError, match=message):
        facepin.align(portrait, faces, **settings)
