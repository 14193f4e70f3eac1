"""Keeping someone clear, among duplicates, false masks and other faces."""

from dataclasses import replace

import numpy as np
import pytest

from facepin import Faces, Finder
from facepin.edit.anonymize_files import anonymize_file
from facepin.edit.masks.frames import FrameMasks, Mask, with_margin
from facepin.edit.masks.keeping import settle
from facepin.edit.masks.kept_ids import KeptIds
from facepin.edit.masks.painting import hide

FACE = 100, 100, 160, 180


def painted(other, score, real=(), own_score=0.9):
    masks = [Mask(0, with_margin(FACE, 0.2), own_score, FACE)]
    masks.append(Mask(1, with_margin(other, 0.2), score, score and other))
    pixels = np.ones((400, 400, 3), np.uint8)
    hide(pixels, settle(masks, {0}, real).cover, "solid", "rectangle")
    return pixels[..., 0] == 0


def under(covered, box):
    x0, y0, x1, y1 = box
    return covered[y0:y1, x0:x1]


@pytest.mark.parametrize("score", [0.2, None])
@pytest.mark.parametrize("duplicate", [(85, 70, 185, 200), (115, 140, 140, 170)])
def test_a_weak_duplicate_goes(duplicate, score):
    assert not painted(duplicate, score).any()


def test_a_false_mask_spares_the_kept_face_and_nothing_else():
    covered = painted((50, 50, 350, 350), 0.2)
    assert not under(covered, FACE).any()
    assert under(covered, (165, 50, 350, 350)).all()


@pytest.mark.parametrize(("score", "real"), [(0.9, ()), (0.2, {1})])
@pytest.mark.parametrize("other", [(145, 100, 205, 180), (120, 110, 180, 190)])
def test_a_real_face_stays_masked_where_it_overlaps(other, score, real):
    assert under(painted(other, score, real), other).all()


def test_a_mask_that_is_only_carried_spares_a_face_in_plain_view():
    other = 120, 110, 180, 190
    assert not under(painted(other, None, {1}), FACE).any()
    assert under(painted(other, None, {1}), (162, 110, 180, 190)).all()
    assert under(painted(other, None, {1}, own_score=0.3), other).all()


def test_a_neighbours_margin_spares_the_kept_face():
    covered = painted((165, 100, 225, 180), 0.9)
    assert not under(covered, FACE).any()
    assert under(covered, (165, 100, 225, 180)).all()


def test_a_faint_small_face_behind_the_ear_stays_masked():
    assert under(painted((150, 100, 165, 115), 0.2), (150, 100, 165, 115)).all()


class Scripted:
    """A detector that reads the frame's number from its brightness."""

    smallest_face = 8.0

    def __init__(self, found):
        self.found = found

    def detect(self, picture, min_face, threshold):
        rows = np.float32(self.found(round(picture.rgb[0, 0, 0] / 4) - 25)).reshape(-1, 5)
        return Faces.from_boxes(rows[:, :4], rows[:, 4])[rows[:, 4] >= threshold]


def test_a_kept_track_is_clear_from_end_to_end(tmp_path, write_clip, read_clip):
    def found(frame):
        duplicate = [[85, 70, 185, 200, 0.45]] * (frame % 3 == 0)
        return [[*FACE, 0.9]] * (frame >= 2) + duplicate * (frame >= 2) + [[10, 10, 40, 40, 0.8]]

    frames = [np.full((220, 220, 3), 100 + 4 * i, np.uint8) for i in range(12)]
    source, calls = write_clip(tmp_path / "a.mp4", frames), []
    finder, id_finder = Finder(Scripted(found), None, 8, 0.08), Finder(Scripted(found), None)
    anonymize_file(
        source, tmp_path / "b.mp4", finder, "solid", [1], id_finder, lambda: calls.append(1)
    )
    masked = read_clip(tmp_path / "b.mp4")[1]
    assert masked[2:, 100:180, 100:160].min() > 80
    assert masked[:, 10:40, 10:40].max() < 20
    assert len(calls) == len(frames)


def test_a_track_that_passes_to_someone_else_masks_again(red_finder, scene):
    kept, box = KeptIds([0], red_finder), with_margin((40, 30, 60, 50), 0.2)
    frames = []
    for frame, score in enumerate([None, 0.9, None, 0.9, None, 0.9, None]):
        is_there = frame in (1, 2, 3)
        kept.see_frame(scene((40, 30)) if is_there else scene(ground=20), frame / 2)
        frames.append(FrameMasks(frame, frame / 2, (160, 96), False, [Mask(5, box, score)], []))
    assert list(kept.watch(frames)) == frames
    assert [edit[:4] for edit in kept.edits("a.mp4")] == [("keep", 5, 0, 3)]


@pytest.mark.parametrize(
    ("ids", "cut", "last"), [([0], False, 5), ([0], True, 9), ([0, 1], False, 14)]
)
def test_the_frames_in_which_a_kept_face_dissolves_are_masked(
    red_finder, monkeypatch, ids, cut, last
):
    def update(tracker, pixels, time):
        return replace(Faces.from_boxes(np.float32([FACE]), [0.9]), ids=np.array([int(time >= 1)]))

    monkeypatch.setattr("facepin.tracking.tracker.Tracker.update", update)
    kept, mask = KeptIds(ids, red_finder), Mask(5, with_margin(FACE, 0.2), 0.9, FACE)
    for frame in range(15):
        kept.see_frame(None, frame / 10)
    frames = (FrameMasks(i, i / 10, (400, 400), cut and i == 10, [mask], []) for i in range(15))
    assert len(list(kept.watch(frames))) == 15
    assert [edit[:4] for edit in kept.edits("a.mp4")] == [("keep", 5, 0, last)]
