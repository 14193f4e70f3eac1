import cv2
import numpy as np
import pytest

import facepin
from facepin.geometry import Similarity
from facepin.media.images import encode, load
from facepin.media.picture import Picture

FACE = np.s_[160:320, 190:340]


def dimmed(pixels, times=50):
    return cv2.convertScaleAbs(pixels, alpha=1 / times)


def with_lamp_and_caption(pixels):
    cv2.circle(pixels, (460, 50), 35, (255, 250, 220), -1)
    return cv2.putText(pixels, "CAMERA 2  23:59", (20, 570), 0, 1.5, (255, 255, 255), 4)


@pytest.mark.parametrize(
    "spoil",
    [
        dimmed,
        lambda a: 255 - dimmed(255 - a, 30),
        lambda a: 120 + dimmed(a, 30),
        lambda a: with_lamp_and_caption(dimmed(a)),
    ],
    ids=["dark", "pale", "foggy", "lamp"],
)
def test_a_faint_face_is_found_and_written_as_it_was(finder, portrait, spoil):
    faint, clean = spoil(portrait), finder.find(portrait)
    faces = finder.find(faint)
    assert len(faces) == 1
    assert np.linalg.norm(faces.landmarks - clean.landmarks, axis=2).mean() < 4
    assert np.array_equal(finder.find(faint[..., ::-1], bgr=True).landmarks, faces.landmarks)
    masked = facepin.anonymize(faint)
    assert not masked[FACE].any()
    assert np.median(abs(masked[480:].astype(int) - faint[480:])) == 0
    assert facepin.align(faint, faces).mean() == pytest.approx(faint[FACE].mean(), abs=2)


def test_a_large_dark_jpeg_is_stretched_at_either_size(portrait):
    picture = load(encode(cv2.resize(dimmed(portrait, 16), None, fx=4, fy=4), "JPEG"), scale=0.25)
    assert picture.resized(512, 600)[FACE].mean() > 100
    small_face = Similarity(np.array([1060 + 960j]), np.array([100 + 0j]))
    assert picture.crops(small_face, 100).mean() > 100
    assert picture.rgb.max() < 24


def test_an_ordinary_picture_is_left_alone(portrait):
    assert Picture(portrait).resized(512, 600) is portrait


def test_a_lit_face_on_a_dark_stage_is_not_burnt_out(portrait):
    stage = cv2.resize(dimmed(portrait, 16), (1024, 1200))
    stage[FACE] = portrait[FACE]
    view = Picture(stage).resized(1024, 1200)
    assert abs(view[FACE].astype(int) - portrait[FACE]).mean() < 3
    assert view[800:].mean() > 4 * stage[800:].mean()


@pytest.mark.parametrize("quality", [60, 100])
@pytest.mark.parametrize("deviation", [0.5, 1, 2])
def test_dark_noise_is_not_stretched_into_faces(deviation, quality):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(480, 640, 3)), (0, 0), 1)
    pixels = (2.5 + deviation * noise / noise.std()).clip(0).astype(np.uint8)
    picture = load(encode(pixels, "JPEG", quality))
    assert picture.resized(640, 480).max() < 30
    assert (facepin.anonymize(picture) != picture.rgb).mean() < 0.002  # a stray speck at most
