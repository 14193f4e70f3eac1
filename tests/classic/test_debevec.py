import pickle

import numpy as np
import pytest

import facepin
from facepin.classic.debevec import draw_maps, largest_blob, log_polar
from facepin.schemes.features import features


@pytest.fixture(scope="module")
def locator():
    return facepin.Finder(landmarker="debevec", threads=1)


def test_the_pattern_and_the_network_are_the_papers(locator):
    radii = np.linalg.norm(log_polar.OFFSETS, axis=2)
    assert radii.shape == (32, 32)
    np.testing.assert_allclose(radii, np.tile(50 ** np.linspace(0, 1, 32), (32, 1)), atol=0.03)
    outputs = locator.landmarker.file.run(np.zeros((1, 64), np.float32))
    assert [output.shape for output in outputs] == [(1, 4), (10, 64), (10,), (4, 10), (4,)]


def test_sampling_a_ramp_gives_the_positions_back():
    ramp = np.tile(np.arange(200, dtype=np.float32), (200, 1))
    maps = log_polar.sample(ramp, np.array([[100, 90], [70.5, 100]], np.float32))
    np.testing.assert_allclose(maps[1], 70.5 + log_polar.OFFSETS[..., 0], atol=1e-3)
    blocks = maps.reshape(2, 8, 4, 8, 4).mean(axis=(2, 4)).reshape(2, 64)
    np.testing.assert_allclose(log_polar.averaged(maps, 8), blocks, atol=1e-3)


def test_correlations_equal_sampling_pixel_by_pixel(locator, astronaut):
    landmarker = locator.landmarker
    grey = landmarker.portrait(astronaut, locator.find(astronaut)[0].box)
    pixels = np.indices(grey.shape)[::-1].reshape(2, -1).T
    inputs = log_polar.averaged(log_polar.sample(log_polar.standardised(grey), pixels), 8)
    expected = landmarker.file.run(inputs)[0].T.reshape(4, 128, 96)
    assert expected.max() > 0.5
    np.testing.assert_allclose(landmarker.response_maps(grey), expected, atol=1e-4)


def test_the_largest_blob_wins_over_the_highest():
    response = np.zeros((128, 96), np.float32)
    response[10:15, 20:23], response[100, 50:55] = 0.8, 1
    assert largest_blob(response) == pytest.approx((21, 12, 0.8 * 15 / 20), abs=1e-4)
    assert largest_blob(np.zeros_like(response)) == pytest.approx((47.5, 63.5, 0), abs=1e-2)


def test_it_agrees_with_the_default_landmarker(locator, finder, astronaut):
    faces, reference = locator.find(astronaut), finder.find(astronaut)
    expected = features(reference.landmarks[0], reference.scheme)
    gaps = np.linalg.norm(faces.landmarks[0] - expected, axis=1)
    assert faces.scheme.points == ("right_eye", "left_eye", "nose_tip", "mouth")
    # Outside IMM the nose is its weak point.
    assert (gaps / np.linalg.norm(expected[0] - expected[1]) < [0.25, 0.25, 0.5, 0.25]).all()
    copy = pickle.loads(pickle.dumps(locator))
    np.testing.assert_array_equal(copy.find(astronaut).landmarks, faces.landmarks)


def test_it_is_unsure_of_a_blank(locator, astronaut):
    face = locator.find(astronaut)[0]
    blank = locator.find(np.full_like(astronaut, 128), boxes=face.box)
    assert np.isfinite(blank.landmarks).all()
    assert blank.confidence.max() < 0.3 < face.confidence.mean()


def test_maps_as_a_picture_show_one_as_black(locator, portrait):
    maps = np.zeros((4, 128, 96), np.float32)
    maps[2, 40:80, 20:60] = 1
    strip = draw_maps(locator.landmarker.portrait(portrait), maps, zoom=1)
    assert strip.shape == (128, 5 * 96, 3)
    assert [strip[45, 96 * panel + 25, 0] for panel in (1, 2, 3, 4)] == [255, 255, 0, 255]


def test_a_portrait_of_another_shape_is_refused(locator, portrait):
    with pytest.raises(facepin.FacepinError, match=r"\(128, 96\).*\(600, 512, 3\)"):
        locator.landmarker.response_maps(portrait)
