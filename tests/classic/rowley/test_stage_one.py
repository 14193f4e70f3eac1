import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import FacepinError
from facepin.classic.rowley import RowleyDetector
from facepin.classic.rowley.network import Networks, fields
from facepin.classic.rowley.preprocessing import cut_preprocessed, oval_mask, planes, preprocess
from facepin.classic.rowley.pyramid import grey, pyramid, sizes


def plain_plane(window):
    y, x = np.indices(window.shape)
    terms, inside = np.dstack([np.ones_like(x), x, y]), oval_mask(len(window))
    return terms @ np.linalg.lstsq(terms[inside], window[inside])[0]


def plain_preprocess(window):
    levels = np.clip(np.round(window - plain_plane(window)), -128, 127)
    inside = levels[oval_mask(len(window))]
    darker, ties = levels[..., None] > inside, levels[..., None] == inside
    return 255 * (darker + ties / 2).mean(axis=2)


def windows_of(photo, side, count, seed=0):
    corners = np.random.default_rng(seed).integers(0, 480, (count, 2))
    return np.stack([grey(photo)[y : y + side, x : x + side] for y, x in corners])


@pytest.mark.parametrize("side", [20, 30])
def test_preprocessing_matches_its_plain_statement(astronaut, side):
    harsh = np.random.default_rng(0).choice(np.uint8([0, 255]), (10, side, side), p=[0.8, 0.2])
    windows = np.concatenate([windows_of(astronaut, side, 141), harsh])
    gaps = abs(preprocess(windows) - np.array([plain_preprocess(window) for window in windows]))
    # A pixel that falls on the border of two grey levels may be rounded either way.
    assert gaps.mean() < 1
    assert (gaps < 3).mean() > 0.98
    np.testing.assert_allclose(planes(windows), list(map(plain_plane, windows)), atol=0.01)


@given(st.integers(0, 40), st.integers(0, 2), st.integers(0, 2))
def test_brightness_and_a_slope_of_light_change_nothing(brightness, across, down):
    window = np.random.default_rng(1).integers(0, 120, (1, 20, 20), np.uint8)
    y, x = np.indices((20, 20))
    lit = (window + brightness + across * x + down * y).astype(np.uint8)
    np.testing.assert_array_equal(preprocess(lit), preprocess(window))


def test_a_blank_window_becomes_mid_grey():
    assert (preprocess(np.full((1, 20, 20), 9, np.uint8)) == 127).all()


@pytest.mark.parametrize("windows", [np.zeros((1, 19, 19), np.uint8), np.zeros((1, 20, 20))])
def test_other_windows_are_refused(windows):
    with pytest.raises(FacepinError, match="expected uint8 windows"):
        preprocess(windows)


def test_the_pyramid_has_the_papers_number_of_windows():
    levels = pyramid(np.zeros((240, 320), np.uint8))
    assert sum(len(y) for level in levels for y, _ in level.grid()) == 246_766
    assert sizes(19, 800) == []


def test_windows_are_centred_on_their_place_and_may_hang_over_the_edge(astronaut):
    image = grey(astronaut)
    level = next(pyramid(image))
    corners = level.corners(np.array([100, 0]), np.array([200, 511]), 20)
    expected = [image[90:110, 190:210], np.pad(image[:10, 501:], [(10, 0), (0, 9)], "edge")]
    got = cut_preprocessed(level.padded, corners, 20)
    np.testing.assert_array_equal(got, preprocess(np.stack(expected)))


def test_the_fields_are_the_papers():
    shapes = [(len(set(field // 20)), len(set(field % 20))) for field in fields(20)]
    assert shapes == [(10, 10)] * 4 + [(5, 5)] * 16 + [(5, 20)] * 6


@pytest.mark.parametrize(("side", "copies"), [(20, 2), (20, 3), (30, 6)])
def test_the_compiled_networks_match_their_plain_statement(astronaut, side, copies):
    areas = [len(field) for field in fields(side)]
    shapes = (2, copies, sum(areas)), (2, copies, 26), (2, copies, 26), 2
    random = np.random.default_rng(0)
    arrays = [random.normal(0, 0.15, shape).astype(np.float32) for shape in shapes]
    weights, biases, output_weights, output_biases = arrays
    windows = windows_of(astronaut, side, 70)
    inputs = preprocess(windows).reshape(70, -1) / 127.5 - 1
    by_field = zip(fields(side), np.split(weights, np.cumsum(areas)[:-1], axis=2), strict=True)
    sums = np.stack([own @ inputs[:, field].T for field, own in by_field], axis=2)
    hidden = np.tanh(sums + biases[..., None]) * output_weights[..., None]
    expected = np.tanh(hidden.sum(axis=(1, 2)) + output_biases[:, None])
    np.testing.assert_allclose(Networks(side, *arrays).outputs(windows), expected, atol=1e-3)


def test_the_model_files_graph_agrees_with_the_scan(astronaut):
    detector, windows = RowleyDetector.load(), windows_of(astronaut, 20, 50)
    by_graph = detector.file.run(preprocess(windows).astype(np.float32))[0]
    np.testing.assert_allclose(detector.all_networks.outputs(windows).T, by_graph, atol=2e-3)
