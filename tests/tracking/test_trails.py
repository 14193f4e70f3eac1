import numpy as np
import pytest

from facepin.tracking.trails import Sighted, Trails

BOX, SMALL = [100, 100, 200, 200], [120, 120, 180, 180]


def masks_of(boxes, score=0.9, clear=(), rate=25):
    """One box or None for each frame; `clear` lists the frames in which it is to stay visible."""
    frames = []
    for i, box in enumerate(boxes):
        found = np.array([box] if box else [], np.float32).reshape(-1, 4)
        count = len(found)
        frames.append(
            Sighted(
                i / rate,
                (640, 480),
                False,
                found,
                np.full(count, score),
                np.full(count, 0.08),
                np.full(count, i in clear),
            )
        )
    return [masks.boxes.tolist() for masks in Trails().masks(frames)]


@pytest.mark.parametrize(("score", "masked"), [(0.9, 32), (0.15, 32), (0.1, 6)])
def test_only_a_sure_face_is_carried_far(score, masked):
    assert masks_of([BOX, *[None] * 30, BOX], score).count([BOX]) == masked


def test_a_mask_ends_some_time_after_its_face():
    masks = masks_of([*[None] * 200, BOX, *[None] * 200])
    assert [i for i, boxes in enumerate(masks) if boxes] == list(range(188, 213))


def test_a_time_lapse_is_carried_by_frames():
    assert masks_of([None, None, BOX, None, None], rate=0.1) == [[BOX]] * 5


def test_a_face_partly_seen_keeps_its_whole_mask():
    assert masks_of([None, SMALL, BOX, SMALL, None]) == [[BOX]] * 5


def test_a_gap_is_clear_only_between_two_clear_sightings():
    assert masks_of([BOX, None, BOX, None, BOX], clear=(0, 2)) == [[], [], [], [BOX], [BOX]]


def test_masks_come_while_frames_still_arrive():
    nothing = np.empty((0, 4), np.float32), np.empty(0), np.empty(0)
    frames = (Sighted(i / 25, (640, 480), False, *nothing) for i in range(10_000))
    next(Trails().masks(frames))
    assert next(frames).time < 5


def test_masks_name_their_trails_and_what_was_left_unmasked():
    boxes = np.float32([BOX, [400, 100, 450, 150]])
    seen = Sighted(0, (640, 480), False, boxes, np.float32([0.75, 0.125]), np.float32([0.3, 0.3]))
    missed = Sighted(0.04, (640, 480), False, boxes[:0], np.empty(0), np.empty(0))
    first, second = Trails().masks([seen, missed])
    assert (first.trails.tolist(), first.scores.tolist()) == ([0], [0.75])
    assert (first.weak_boxes.tolist(), first.weak_scores.tolist()) == ([boxes[1].tolist()], [0.125])
    assert second.trails.tolist() == [0]
    assert np.isnan(second.scores).all()
