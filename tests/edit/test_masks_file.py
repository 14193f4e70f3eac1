"""Saving masks, editing them as text, and rendering them."""

import json

import numpy as np
import pytest
from PIL import Image

from facepin import FacepinError
from facepin.edit.anonymize_files import anonymize_file
from facepin.errors import BrokenVideoError

SQUARE, ELSEWHERE = np.s_[:, 30:50, 40:60], np.s_[:, 60:80, 100:120]


@pytest.fixture
def saved(here, write_clip, scene, red_finder):
    """The text of `masks.jsonl`, which is for the five frames of `a.mp4`."""
    write_clip("a.mp4", [scene((40, 30))] * 5)
    anonymize_file("a.mp4", "first.mp4", red_finder, save_masks="masks.jsonl")
    return (here / "masks.jsonl").read_text()


@pytest.fixture
def render(here, read_clip):
    def run(text, encoding="utf-8"):
        (here / "masks.jsonl").write_bytes(text.encode(encoding))
        anonymize_file("a.mp4", "b.mp4", masks="masks.jsonl")
        return read_clip("b.mp4")[1].max(axis=-1) < 30

    return run


def edit(**record):
    return json.dumps({"image": "a.mp4", "from": 1, "to": 3} | record) + "\n"


@pytest.mark.parametrize("style", [{}, {"shape": "ellipse", "margin": 0.3}])
@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".tif"])
def test_saved_masks_give_the_same_file(here, write_clip, scene, red_finder, suffix, style):
    frames = [scene((40 + 3 * i, 30)) for i in range(4)]
    if suffix == ".mp4":
        write_clip("a.mp4", frames)
    else:
        first, *rest = map(Image.fromarray, frames)
        first.save(f"a{suffix}", save_all=True, append_images=rest)
    count = anonymize_file(f"a{suffix}", f"b{suffix}", red_finder, **style)
    anonymize_file(f"a{suffix}", f"c{suffix}", red_finder, save_masks="m.txt", **style)
    (here / f"a{suffix}").rename(f"renamed{suffix}")
    assert anonymize_file(f"renamed{suffix}", f"d{suffix}", masks="m.txt") == count
    assert len({(here / f"{name}{suffix}").read_bytes() for name in "bcd"}) == 1


def test_a_box_that_is_typed_in_is_covered_exactly(here, scene, red_finder):
    Image.fromarray(scene((40, 30))).save("a.png")
    anonymize_file("a.png", "b.png", red_finder, save_masks="m.jsonl")
    start, frame, end = map(json.loads, (here / "m.jsonl").read_text().splitlines())
    frame["masks"] = [{"box": [100, 60, 119, 79]}]
    (here / "m.jsonl").write_text("\n".join(map(json.dumps, [start, frame, end])))
    anonymize_file("a.png", "b.png", masks="m.jsonl")
    expected = scene((40, 30))
    expected[60:80, 100:120] = 0
    assert np.array_equal(Image.open("b.png"), expected)


@pytest.mark.parametrize("action", ["keep", "delete"])
def test_a_span_is_kept_or_deleted(saved, render, action):
    covered = render(saved + edit(**{action: 0}))[SQUARE]
    assert covered.mean(axis=(1, 2)).tolist() == [1, 0, 0, 0, 1]


def test_a_mask_is_drawn_and_adjusted(saved, render):
    boxes = [[90, 58, 112, 82], [106, 58, 128, 82]]
    covered = render(edit(draw="plate", boxes=boxes) + saved + edit(adjust=0, by=[0, 0, 1, 0]))
    assert covered[ELSEWHERE].all(axis=(1, 2)).tolist() == [False, False, True, False, False]
    assert covered[:, 40, 85].tolist() == [False, True, True, True, False]
    assert covered[SQUARE].all()


def test_as_windows_saves_it(saved, render):
    assert render(saved.replace("\n", "\r\n\r\n"), "utf-8-sig")[SQUARE].all()
    with pytest.raises(FacepinError, match="line 1: not UTF-8"):
        render(saved, "utf-16")


def without_line(index):
    return lambda text: "".join(np.delete(text.splitlines(keepends=True), index))


def with_masks(masks):
    return lambda text: text.replace('"masks": [', f'"masks": [{masks}, ', 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (without_line(0), "line 1: no earlier line gives the fingerprint"),
        (without_line(3), "line 4: expected frame 2"),
        (without_line(5), "line 6: expected frame 4"),
        (without_line(6), "stop after 5 frames"),
        (lambda text: without_line(5)(text).replace('"frames": 5', '"frames": 4'), "more frames"),
        (lambda text: text[:-40], "line 6: expected one whole JSON object"),
        (lambda text: "", "other footage"),
        (lambda text: text + text, "second fingerprint"),
        (lambda text: text.replace('"width": 160', '"width": 320'), "a frame's size"),
        (lambda text: text.replace('"masks"', '"mask"'), "line 2: 'mask' is none of"),
        (lambda text: text.replace("}]}", '}], "masks": []}'), "same key twice"),
        (with_masks('{"box": [100, 60, 20, 20]}'), "inverted"),
        (with_masks('{"box": [0.1, 0.1, 0.3, 0.4]}'), "in shares"),
        (with_masks('{"box": [200, 60, 220, 80]}'), "outside the picture"),
        (with_masks('{"box": [100,5, 60, 120, 80]}'), "four numbers"),
        (with_masks('{"box": [NaN, 60, 120, 80]}'), "four numbers"),
        (with_masks("[100, 60, 120, 80]"), "expected an object"),
        (lambda text: text + edit(keep=9), "no such track"),
        (lambda text: text + edit(draw="x", boxes=[[9, 9, 30, 30]], to=5), "after the last frame"),
        (lambda text: text + edit(draw="x", boxes=[[9, 9, 30, 30]], to=0), "end before"),
        (lambda text: text + edit(draw="x", boxes=[[30, 30, 9, 9]]), "inverted"),
        (lambda text: text + edit(draw="x", boxes=[[9, 9, 30, 30]], image="A.mp4"), "no masks"),
        (lambda text: text + edit(adjust=0, by=[1, 0, -1, 0]), "leaves nothing"),
        (lambda text: text + edit(blur=0), "one of the edits"),
    ],
)
def test_a_faulty_file_writes_nothing(here, saved, render, spoil, message):
    with pytest.raises(FacepinError, match=message):
        render(spoil(saved))
    assert not (here / "b.mp4").exists()


def test_other_footage_of_the_same_name_and_shape_is_refused(saved, render, write_clip, scene):
    write_clip("a.mp4", [scene((90, 30))] * 5)
    with pytest.raises(FacepinError, match="made for other footage"):
        render(saved)


def test_a_broken_video_has_masks_for_its_good_frames(here, write_clip, red_finder):
    write_clip("a.mkv", np.random.default_rng(0).integers(0, 99, (40, 32, 32, 3), np.uint8))
    (here / "a.mkv").write_bytes((here / "a.mkv").read_bytes()[:-4000])
    for target, option in (("b.mkv", "save_masks"), ("c.mkv", "masks")):
        with pytest.raises(BrokenVideoError):
            anonymize_file("a.mkv", target, red_finder, **{option: "m.jsonl"})
    assert (here / "b.mkv").read_bytes() == (here / "c.mkv").read_bytes()


def test_no_track_goes_on_over_a_cut(here, write_clip, scene, red_finder):
    write_clip("a.mp4", [scene((40, 30))] * 2 + [scene((42, 30), ground=0)] * 2)
    anonymize_file("a.mp4", "b.mp4", red_finder, save_masks="m.jsonl")
    frames = map(json.loads, (here / "m.jsonl").read_text().splitlines()[1:-1])
    assert [[mask["track"] for mask in frame["masks"]] for frame in frames] == [[0], [0], [1], [1]]
