"""A review without its page: the masks file, the search, the doubts and the command."""

import io
import json
import re
import signal
import subprocess
import sys
from functools import partial

import httpx
import numpy as np
import pytest
from PIL import Image

from facepin import FacepinError
from facepin.edit.anonymize_files import anonymize_file
from facepin.edit.masks.edits import Edit
from facepin.edit.masks.frames import FrameMasks, Mask, WeakDetection
from facepin.edit.masks.lines import Start
from facepin.edit.masks.sections import Section
from facepin.pages.review import answers, editing
from facepin.pages.review.doubts import DoubtFinder

from ..page import wait_for
from .scene import missed, picture

KEEP = {"keep": 1, "from": 0, "to": 9}


@pytest.fixture
def masks(video, open_session):
    """The file of a finished search."""
    with open_session(video) as session:
        assert session.searched.wait(60)
    return session.store.path


def save(session, *changes):
    return editing.save(session, "0", list(changes), answers.file(session, "0")["version"])


@pytest.mark.parametrize("frames", [0, 20, 70])
def test_a_search_goes_on_where_it_stopped(video, masks, open_session, frames):
    whole, edit = masks.read_text(), json.dumps({"image": "clip.mp4"} | KEEP) + "\n"
    edit *= frames > 0
    masks.write_text("".join(whole.splitlines(keepends=True)[: frames + 1]) + edit.rstrip())
    with pytest.raises(FacepinError, match="finish its search"):
        anonymize_file(video, video.with_name("out.mp4"), masks=masks)
    with open_session(video) as session:
        assert session.searched.wait(60)
    assert masks.read_text() == edit + whole


def test_the_search_finds_what_anonymize_finds(video, masks, open_session):
    with open_session(video) as session:
        saved = video.with_name("saved.jsonl")
        anonymize_file(video, video.with_name("out.mp4"), session.finder, save_masks=saved)
    assert saved.read_text() == masks.read_text()


def test_masks_are_for_their_footage_under_any_name(video, masks, open_session, paint):
    with open_session(video.rename(video.with_name("new.mp4")), masks=masks) as session:
        assert answers.frame(session, "0", 79)["searched"]
    before = masks.read_bytes()
    with pytest.raises(FacepinError, match="made for other footage"):
        open_session(paint("a.png"), masks=masks)
    assert masks.read_bytes() == before


def test_a_photo_that_has_changed_fails_alone(paint, open_session):
    paint("b.png")
    for x in (10, 200):
        with open_session(paint("a.png", (x, 10, 50, 250)).parent) as session:
            assert session.searched.wait(60)
    (error,) = session.errors.values()
    assert re.match(r"the masks for a\.png .* other footage", error)


def test_nobody_elses_work_is_written_over(video, masks, open_session):
    with open_session(video) as session:
        with pytest.raises(FacepinError, match="open in another"):
            open_session(video)
        masks.write_text(masks.read_text() + "\n")
        with pytest.raises(FacepinError, match="another program has changed"):
            save(session, KEEP)
    assert "keep" not in masks.read_text()


@pytest.mark.parametrize(
    "change",
    [
        KEEP | {"keep": 99},
        KEEP | {"to": 80},
        {"frames": 3},
        {"draw": "x", "from": 0, "to": 0, "boxes": [[900, 900, 950, 950]]},
    ],
)
def test_a_faulty_edit_is_not_saved(video, masks, open_session, change):
    before = masks.read_bytes()
    with open_session(video) as session, pytest.raises(FacepinError):
        save(session, change)
    assert masks.read_bytes() == before


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("absent.mp4", {}, "no such file"),
        ("photos/a.png", {"output": "photos/a.png"}, "is an input"),
        ("photos/a.png", {"output": "a.mp4"}, "a format that is written"),
        ("photos/a.png", {"masks": "photos/b.png"}, "names a text file"),
        ("photos/a.png", {"masks": "notes.txt"}, "notes.txt, line 1"),
        ("photos", {"output": "photos/sub"}, "among the originals"),
        ("photos", {"output": "."}, "holds the input"),
        ("notes.txt", {}, "notes.txt"),
    ],
)
def test_what_is_refused_at_the_start(tmp_path, photos, open_session, path, options, message):
    (tmp_path / "notes.txt").write_text("who is who")
    with pytest.raises(FacepinError, match=message):
        open_session(tmp_path / path, **{key: tmp_path / name for key, name in options.items()})
    assert (tmp_path / "notes.txt").read_text() == "who is who"
    assert not list(tmp_path.rglob("*.jsonl"))


def test_following_stops_at_a_cut_and_where_the_face_goes(tmp_path, open_session):
    frames = [picture(number) for number in range(30)]
    for number in range(5):
        frames[number] = 255 - frames[number]
    for pixels in frames[15:]:
        pixels[110:160] = 60
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, duration=100)
    with open_session(tmp_path / "a.png") as session:
        back, on = (editing.draw(session, "0", "x", missed(10), 10, last) for last in (0, 29))
    assert (back["edit"]["from"], back["stop"]) == (5, "lost")
    assert (on["edit"]["to"], on["stop"]) == (pytest.approx(19, abs=1), "lost")


def test_a_draft_is_of_the_right_frame(video, open_session, monkeypatch):
    monkeypatch.setattr("facepin.pages.review.footage._QUICK_PIXELS", 0)
    with open_session(video) as session:
        footage = session.show("0")
        assert wait_for(lambda: footage.stand_in(79) == 79)
        for number in (0, 14, 15, 44, 79):
            draft = footage.draft(number, "drafts").astype(int)
            assert np.argmin([abs(draft - picture(n)).sum() for n in range(80)]) == number
    assert {path.name for path in video.parent.glob("[!.]*")} == {
        video.name,
        session.store.path.name,
    }


def test_doubts_and_their_order():
    section, face, other = Section("a"), (100, 100, 160, 160), (300, 100, 360, 160)
    section.add(Start("", "rectangle", 0.2), 0)
    finder = DoubtFinder(section)
    for number in range(60):
        masks = [Mask(0, face, None if 10 <= number < 20 else 0.9)] * (number < 30)
        masks += [Mask(1, (-50, 0, 20, 70), 0.9)] * (5 <= number < 40)  # at the edge
        masks += [Mask(2, other, 0.2)] * (35 <= number < 50)  # until the cut
        weak = [WeakDetection(other, 0.3)] * (3 <= number < 6) + [WeakDetection(face, 0.4)] * (
            number < 9
        )
        frame = FrameMasks(number, number / 10, (640, 360), number in (0, 50), masks, weak)
        section.add(frame, 0)
        finder.add(frame)

    def listed():
        return [(d.kind, d.frame) for d in sorted(finder.remaining(60), key=finder.weight)][::-1]

    assert listed() == [("end", 30), ("gap", 14), ("weak", 3), ("start", 34)]
    section.changes = [Edit("keep", 0, 0, 29), Edit("draw", "x", 0, 7, (other,))]
    assert listed() == [("end", 8), ("start", 34)]


def test_a_long_gap_is_a_doubt_though_the_face_returns_as_a_new_track(tmp_path, open_session):
    frames = [picture(number) for number in range(25)]
    for pixels in frames[5:20]:
        pixels[30:70, 30:70, 0] = 60
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, duration=100)
    with open_session(tmp_path / "a.png") as session:
        assert session.searched.wait(60)
        (doubt,) = answers.files(session)["doubts"]
    assert (doubt["kind"], doubt["frame"]) == ("gap", 12)


def test_the_command_serves_only_its_own_page_and_stops_cleanly(video):
    command = [sys.executable, "-m", "facepin", "review", str(video), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    get = partial(httpx.get, trust_env=False, timeout=60)
    with subprocess.Popen(command, **pipes) as process:
        try:
            origin, token = re.search(
                r"(http://[\d.:]+)/(\w+)/", process.stdout.readline()
            ).groups()
            frame = "api/files/0/frames/50/picture/160"
            assert Image.open(io.BytesIO(get(f"{origin}/{token}/{frame}").content)).size == (
                160,
                90,
            )
            assert get(f"{origin}/{frame}").status_code == 403
            assert get(f"{origin}/{token}/api/files/1").status_code == 404
        finally:
            process.send_signal(signal.SIGTERM)
        errors = process.communicate(timeout=60)[1]
    assert "were not rendered" in errors
    assert "Traceback" not in errors
