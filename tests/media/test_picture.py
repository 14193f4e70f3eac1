import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin.geometry import Similarity
from facepin.media.picture import Picture

Y, X = np.mgrid[:701, :903]
SPOT = 430.3, 351.8


def spot_picture(radius):
    glow = 255 * np.exp(-((X - SPOT[0]) ** 2 + (Y - SPOT[1]) ** 2) / radius**2)
    return Picture(np.repeat(glow.round().astype(np.uint8)[..., None], 3, axis=2)).unstretched()


def frame(centre, axis):
    return Similarity(np.array([centre], np.complex64), np.array([axis], np.complex64))


@given(st.floats(40, 1200), st.floats(-3.1, 3.1), st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
def test_a_crop_puts_a_spot_where_its_frame_says(size, angle, x, y):
    axis = size * np.exp(1j * angle)
    crop = spot_picture(size / 16).crops(frame(complex(*SPOT) - axis * complex(x, y), axis), 64)
    weights = crop[0, ..., 0] / crop[0, ..., 0].sum()
    along = (np.arange(64) - 31.5) / 64
    found = weights.sum(axis=0) @ along, weights.sum(axis=1) @ along
    assert found == pytest.approx((x, y), abs=0.002)


def test_shrinking_does_not_alias():
    stripes = Picture(np.repeat((255 * (X % 2)).astype(np.uint8)[..., None], 3, axis=2))
    assert np.ptp(stripes.crops(frame(450 + 350j, 400), 64)) <= 2


def test_outside_the_picture_is_black():
    white = Picture(np.full((100, 100, 3), 255, np.uint8))
    assert white.crops(frame(-0.5 + 50j, 40), 32).mean() == pytest.approx(127.5, abs=2)
    assert not white.crops(frame(-900 - 900j, 400), 32).any()
