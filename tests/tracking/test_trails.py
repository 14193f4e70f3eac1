import numpy as np
import pytest

from facepin.tracking.trails import Sighted, Trails

BOX, SMALL = [100, 100, 200, 200], [120, 120, 180, 180]
THRESHOLD = 0.05


def settled(frames, needed=THRESHOLD, rate=25, transition=None):
    """Each frame is a list of (box, score)."""

    def sighted(i, found):
        boxes = np.float32([box for box, _ in found]).reshape(-1, 4)
        scores = np.float32([score for _, score in found])
        needs = np.full_like(scores, needed)
        return Sighted(i / rate, (640, 480), False, boxes, scores, needs, i == transition)

    return list(Trails(THRESHOLD).masks(sighted(i, found) for i, found in enumerate(frames)))


def masks_of(boxes, score=0.9, **settings):
    """One box or None for each frame."""
    frames = [[(box, score)] if box else [] for box in boxes]
    return [masks.boxes.tolist() for masks in settled(frames, **settings)]


def masked_frames(scores, **settings):
    frames = [[(BOX, score)] if score else [] for score in scores]
    return [i for i, masks in enumerate(settled(frames, **settings)) if len(masks.boxes)]


@pytest.mark.parametrize(("score", "masked"), [(0.9, 36), (0.3, 36), (0.08, 10)])
def test_only_a_face_beyond_doubt_is_carried_far(score, masked):
    assert len(masked_frames([score] * 3 + [0] * 30 + [score] * 3)) == masked


def test_a_mask_ends_some_time_after_its_face():
    assert masked_frames([0] * 200 + [0.9] + [0] * 200) == list(range(188, 213))


def test_a_large_doubtful_box_needs_its_neighbours():
    assert masked_frames([0] * 9 + [0.45] + [0] * 9, needed=0.3) == []
    assert masked_frames([0] * 9 + [0.45] * 4 + [0] * 9, needed=0.3) == list(range(8, 14))
    assert masked_frames([0.2] * 20, needed=0.3) == []


def test_a_likely_face_in_one_frame_is_masked_but_not_carried_far():
    assert masked_frames([0] * 20 + [0.6] + [0] * 20, needed=0.4) == list(range(18, 23))


def test_a_face_stays_masked_while_it_is_only_weakly_seen():
    scores = [0.1] * 50 + [0.9] + [0.1] * 300
    assert masked_frames(scores, needed=0.4) == list(range(len(scores)))


def test_a_weak_duplicate_does_not_take_a_face_s_trail():
    moved = [115, 100, 215, 200]
    first, second = settled([[(BOX, 0.9)], [(moved, 0.9), (BOX, 0.1)]], needed=0.4)
    assert second.trails.tolist() == first.trails.tolist()
    assert (second.detections.tolist(), second.weak_boxes.tolist()) == ([moved], [BOX])


def test_a_time_lapse_is_carried_by_frames():
    assert masks_of([None, None, BOX, None, None], rate=0.1) == [[BOX]] * 5


def test_a_face_partly_seen_keeps_nearly_its_whole_box():
    most = [[110, 110, 190, 190]]
    assert masks_of([None, SMALL, BOX, SMALL, None]) == [most, most, [BOX], most, most]


def test_a_fragment_does_not_pull_the_mask_off_the_face():
    *_, (last,) = masks_of([BOX, BOX, [100, 100, 200, 130]])
    assert last[3] >= BOX[3]


@pytest.mark.parametrize(("gap", "between", "after"), [(5, [0], [0]), (25, [0, 1], [1])])
def test_after_a_long_gap_it_may_be_another_person(gap, between, after):
    masks = settled([[(BOX, 0.9)], *[[]] * gap, [(BOX, 0.9)]])
    assert [each.trails.tolist() for each in masks] == [[0], *[between] * gap, after]
    assert np.isnan(masks[1].scores).all()


def test_a_mask_goes_on_through_a_dissolve_under_a_new_number():
    masks = settled([[(BOX, 0.9)]] * 4, transition=2)
    assert [each.trails.tolist() for each in masks] == [[0], [0], [1], [1]]


def test_masks_come_while_frames_still_arrive():
    nothing = np.empty((0, 4), np.float32), np.empty(0), np.empty(0)
    frames = (Sighted(i / 25, (640, 480), False, *nothing) for i in range(10_000))
    next(Trails(THRESHOLD).masks(frames))
    assert next(frames).time < 5


def test_no_number_outlasts_a_crossing():
    def box(left):
        return [left, 100, left + 100, 200]

    # They meet and turn back, which looks just like passing. Only one is seen while they overlap.
    offsets = [abs(step) for step in range(-150, 151, 10)]
    frames = [[(box(300 - at), 0.9), (box(300 + at), 0.9)][: 1 + (at > 20)] for at in offsets]
    first, *_, last = masks = settled(frames)
    assert all(len(frame.boxes) >= 2 for frame in masks)
    assert set(first.trails).isdisjoint(last.trails)


def test_neighbours_who_do_not_cross_keep_their_numbers():
    frames = [
        [(BOX, 0.9), ([180 + i % 2 * 40, 100, 280 + i % 2 * 40, 200], 0.9)] for i in range(30)
    ]
    assert {number for frame in settled(frames) for number in frame.trails} == {0, 1}
