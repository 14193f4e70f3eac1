import numpy as np
import pytest

from facepin.edit.mask_choice import needed_scores, worth_masking

SIZE = 1000, 1000
BOXES = np.float32([[0, 0, side, side] for side in (10, 100, 200, 1000)])


def test_a_larger_box_needs_more():
    needed = needed_scores(BOXES, SIZE, 0.05)
    assert needed[0] == pytest.approx(0.05)
    assert (np.diff(needed) > 0).all()
    assert worth_masking(BOXES, np.full(4, 0.06), SIZE, 0.05).tolist() == [True] + [False] * 3


def test_the_picture_s_resolution_does_not_matter():
    larger = needed_scores(4 * BOXES, (4000, 4000), 0.05)
    assert larger == pytest.approx(needed_scores(BOXES, SIZE, 0.05))


@pytest.mark.parametrize("threshold", [0, 0.05, 0.5, 1])
def test_a_likely_face_is_always_masked(threshold):
    assert worth_masking(BOXES, np.full(4, 0.5), SIZE, threshold).all()


def test_a_lower_threshold_masks_more_at_every_size():
    assert (needed_scores(BOXES, SIZE, 0.005) < needed_scores(BOXES, SIZE, 0.05)).all()
