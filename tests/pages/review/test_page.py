"""The review page in real browsers."""

import json
from urllib.parse import urlsplit

import numpy as np
import pytest

from facepin.edit.anonymize_files import anonymize_file
from facepin.media.images import load

from ..page import EDITOR, wait_for
from .scene import FRAMES, missed, speaker, walker

SPEAKER = 50, 50


def edits(masks):
    records = map(json.loads, masks.read_text().splitlines())
    return [record for record in records if "from" in record or "checked" in record]


def go_to(page, frame):
    bar = page.rectangle("#overview")
    page.mouse((bar["x"] + bar["width"] * (frame + 0.5) / FRAMES, bar["y"] + 5), "down", "up")
    page.shows("position", f"frame {frame} of")


def colour_at(page, point):
    """As the canvas shows it."""
    x, y = page.tab.evaluate(EDITOR % f"editor.view.toScreen({list(point)})")
    return page.element("#canvas", f"getContext('2d').getImageData({x}, {y}, 1, 1).data[1]")


def render(page):
    page.click("#render")
    page.shows("render-state", "Written to")


def test_keep_draw_and_render(review, visit, video, dark):
    page = visit(review(video))
    page.click(SPEAKER)
    page.press("k")
    page.shows("keep", "Mask again")
    go_to(page, 40)
    page.press("a")
    page.drag(missed(40)[:2], missed(40)[2:])
    page.shows("notice", "Masked in frames 0 to 79")
    render(page)
    output = video.with_name("clip-anonymized.mp4")
    assert dark(output, missed).all()
    assert not dark(output, speaker).any()
    assert dark(output, walker)[:30].all()
    anonymize_file(video, video.with_name("again.mp4"), masks=f"{video}.masks.jsonl")
    assert video.with_name("again.mp4").read_bytes() == output.read_bytes()

    page.press("Control+z", "Control+z")
    page.shows("render-state", "lacks your latest edits")
    page.shows("position", "frame 0 of")
    assert edits(video.with_name("clip.mp4.masks.jsonl")) == []
    page.press("Control+Shift+z")
    assert [edit["keep"] for edit in edits(video.with_name("clip.mp4.masks.jsonl"))] == [1]


def test_playing_stepping_and_what_is_painted(review, visit, video):
    page = visit(review(video))
    page.press("ArrowRight", "ArrowRight", "Shift+ArrowRight", "ArrowLeft")
    page.shows("position", "0:01.10 \u00b7 frame 11 of")
    assert wait_for(lambda: 100 < colour_at(page, SPEAKER) < 150)
    page.press("v")
    assert wait_for(lambda: colour_at(page, SPEAKER) == 0)
    page.click(SPEAKER)
    page.press("k")
    assert wait_for(lambda: colour_at(page, SPEAKER) > 240)
    go_to(page, 70)
    page.press(" ")
    page.shows("position", "frame 79 of")
    page.shows("play", "Play")
    loaded = "document.querySelectorAll('#lanes canvas[data-loaded]').length"
    assert wait_for(lambda: page.tab.evaluate(loaded) == 2)


@pytest.mark.parametrize("has_proxy", [False, True])
def test_a_slow_seek_shows_a_stand_in_with_its_own_masks(
    review, visit, video, monkeypatch, has_proxy
):
    monkeypatch.setattr("facepin.pages.review.footage._QUICK_PIXELS", 0)
    if not has_proxy:
        monkeypatch.setattr("facepin.pages.review.footage.VideoFootage.prepare", lambda _: None)
    server = review(video)
    page = visit(server)
    assert wait_for(lambda: server.session.footage("0").stand_in(79) == (79 if has_proxy else 60))
    first = (
        "editor.player.seek(29).then(() => [editor.player.frame.number, editor.masks[0].box[0]])"
    )
    number, left = page.tab.evaluate(EDITOR % first)
    assert number == (29 if has_proxy else 20)
    assert left == pytest.approx(walker(number)[0] - 6, abs=2)
    assert wait_for(lambda: page.tab.evaluate(EDITOR % "editor.player.frame.isSharp"))
    page.shows("position", "frame 29 of")


def test_move_resize_delete_and_extend(review, visit, video, dark):
    page = visit(review(video))
    page.click_when_there("#lanes [title='Track 0'] canvas")
    page.shows("track", "Track 0")
    go_to(page, 60)
    page.press("e")
    go_to(page, 10)
    page.click(SPEAKER)
    page.drag(SPEAKER, (50, 100))
    corner = page.tab.evaluate(EDITOR % "editor.mask.box")[2:]
    page.drag(corner, (corner[0] + 30, corner[1]))
    go_to(page, 70)
    page.element("#track-scope", "value = 'later'")
    page.press("Delete")
    render(page)
    output = video.with_name("clip-anonymized.mp4")
    assert dark(output, walker).tolist() == [True] * 61 + [False] * 19
    assert np.flatnonzero(~dark(output, speaker)).tolist() == [10, *range(70, 80)]
    assert np.flatnonzero(dark(output, lambda _: (30, 80, 100, 120))).tolist() == [10]
    page.click("#reset")
    assert [edit["draw"] for edit in edits(video.with_name("clip.mp4.masks.jsonl"))] == [0]


def test_a_doubt_leads_to_the_face_that_shows(review, visit, video, dark):
    page = visit(review(video))
    page.shows("doubts-tab", "(1)")
    page.press("n")
    page.shows("hint", "A mask has just ended")
    page.press("Enter")
    page.shows("doubts-tab", "(0)")
    page.press("Control+z", "n", "m")
    page.shows("doubts-tab", "(0)")
    render(page)
    assert dark(video.with_name("clip-anonymized.mp4"), walker).all()


def test_work_starts_before_the_search_ends_and_rendering_waits(review, visit, video, dark):
    server = review(video, held_after=60)
    page = visit(server)
    page.click_when_there("#lanes [title='Track 1'] canvas")
    page.press("k")
    page.shows("notice", "as far as the search has come")
    go_to(page, 70)
    page.shows("hint", "Not searched yet")
    assert wait_for(lambda: page.tab.evaluate(EDITOR % "editor.player.frame.likely?.length") == 1)
    page.click("#render")
    page.shows("render-state", "when the search is finished")
    assert not video.with_name("clip-anonymized.mp4").exists()
    server.release()
    page.shows("render-state", "Written to")
    masked = dark(video.with_name("clip-anonymized.mp4"), speaker)
    assert (masked[0], masked[60:].all()) == (False, True)


def test_a_folder_of_photos(review, visit, paint):
    paint("<b>a.png", (100, 100, 100, 250), (20, 20, 40, 250))
    paint("d/faint.png", (100, 100, 50, 110))
    folder = paint("none.png", (10, 10, 50, 90)).parent
    (folder / "broken.jpg").write_bytes(b"no picture")
    output = folder.with_name("photos-anonymized")
    output.mkdir()
    for name in ("none.png", "broken.jpg"):
        (output / name).write_bytes(b"old")
    page = visit(review(folder))
    page.shows("name", "<b>a.png")
    page.shows("search", "1 file failed")
    page.click((150, 150))
    page.press("k", "ArrowRight")
    page.shows("unreadable", "broken.jpg")
    page.press("n")
    page.shows("name", "d/faint.png")
    page.press("m")
    page.click("#files-tab")
    page.open("none.png", "files")
    page.press("a")
    page.drag((10, 10), (60, 60))
    page.shows("doubts-tab", "(0)")
    page.click("#render")
    assert wait_for(lambda: page.is_open("replace"))
    page.click("#replace [value=yes]")
    page.shows("render-state", "Written to")
    page.shows("render-problems", "broken.jpg")
    assert load(output / "<b>a.png").rgb[[150, 40], [150, 40], 0].tolist() == [250, 0]
    assert not load(output / "d/faint.png").rgb.any()
    assert not load(output / "none.png").rgb.any()
    assert not (output / "broken.jpg").exists()


def test_two_tabs_do_not_undo_each_other(review, visit, video):
    server = review(video)
    first, second = visit(server), visit(server)
    second.click(SPEAKER)
    second.press("k")
    first.click((135, 35))
    first.press("Delete")
    first.shows("problem", "edited in another tab")
    first.press("Delete", "Control+z", "Control+z")
    assert ["keep" in edit for edit in edits(video.with_name("clip.mp4.masks.jsonl"))] == [True]


def test_an_edit_made_while_the_server_is_away_is_saved_when_it_returns(review, visit, video):
    server = review(video)
    page = visit(server)
    page.click(SPEAKER)
    server.finish()
    page.press("k")
    page.shows("saved", "Not saved")
    review(video, port=urlsplit(server.address).port)
    page.shows("keep", "Mask again")
    assert len(edits(video.with_name("clip.mp4.masks.jsonl"))) == 1


@pytest.mark.parametrize("size", [(1280, 720), (900, 600), (390, 800)])
def test_every_control_is_in_the_window(review, visit, video, size):
    page = visit(review(video))
    page.tab.resize(*size)
    page.press("n")
    for name in ("render", "mend", "dismiss", "next-doubt", "play", "fit", "add", "wider"):
        box = page.rectangle(f"#{name}")
        assert 0 <= box["left"] < box["right"] <= size[0], name
        assert 0 <= box["top"] < box["bottom"] <= size[1], name
    assert page.rectangle("#canvas")["height"] > 200
