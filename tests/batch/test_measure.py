import os
import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

import facepin
from facepin import FacepinError, batch
from facepin.media.picture import resize

RATE, FRAMES, SHUT = 20, 60, [*range(10, 14), *range(25, 50)]
READERS = {
    ".csv": pd.read_csv,
    ".jsonl": lambda path: pd.read_json(path, lines=True),
    ".parquet": pd.read_parquet,
}


class Blinking:
    """The mesh, whose lids meet in the frames that have a white corner."""

    calibrated = True

    def __init__(self):
        self._mesh = facepin.Finder(landmarker="mesh", threads=1).landmarker
        self.scheme, self.optional_outputs = self._mesh.scheme, self._mesh.optional_outputs

    def locate(self, picture, frames):
        located = self._mesh.locate(picture, frames)
        if picture.rgb[:4, :4].mean() > 230:
            for eye in (self.scheme.groups[name] for name in ("right_eye", "left_eye")):
                located.landmarks[:, eye[1:8]] = located.landmarks[:, eye[:8:-1]]
        return located


@pytest.fixture(scope="module")
def blinking():
    return {"landmarker": Blinking(), "min_face": 60, "jobs": 1}


@pytest.fixture(scope="module")
def filmed(portrait, tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    with av.open(path, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", RATE, {"g": "10"}, width=256, height=300)
        for index in range(FRAMES):
            pixels = resize(portrait, 256, 300).copy()
            pixels[:8, :8] = 255 * (index in SHUT)
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.fixture
def videos(archive, filmed):
    for name in ("in/one.mp4", "in/two.mp4"):
        shutil.copy(filmed, name)


def test_a_clip_gives_its_rows_events_and_person(filmed, blinking):
    table, events = measured = facepin.measure(filmed, **blinking)
    assert table["frame"].tolist() == list(range(FRAMES))
    assert table.index[table["left_eye_open"] < 0.05].tolist() == SHUT
    assert events["event"].tolist() == ["blink", "closure"]
    spans = events[["start", "end"]].to_numpy() * RATE
    assert spans == pytest.approx(np.array([[9.8, 13.2], [24.8, 49.2]]), abs=0.3)
    (person,) = measured.people.itertuples()
    assert (person.id, person.seconds_in_view, person.blink_rate) == (table["id"][0], 3, 20)
    assert person.shut_share == pytest.approx(len(SHUT) / FRAMES, abs=0.03)


@pytest.mark.parametrize("suffix", READERS)
def test_a_resumed_run_stores_what_python_gives(videos, blinking, suffix):
    outputs = {"output": f"table{suffix}", "events": f"events{suffix}", "report": "report.html"}
    batch.measure(["in/a.jpg", "in/one.mp4"], **outputs, **blinking)
    summary = batch.measure("in", **outputs, **blinking, resume=True)
    assert (summary.earlier, summary.files, summary.failed) == (2, 4, 1)
    expected = facepin.measure("in", **blinking)
    for name, wanted in zip(("output", "events"), expected, strict=True):
        stored = READERS[suffix](outputs[name]).sort_values("image", kind="stable")
        wanted = wanted.sort_values("image", kind="stable")
        assert (list(stored), list(stored["image"])) == (list(wanted), list(wanted["image"]))
        numbers = list(wanted.select_dtypes("number"))
        np.testing.assert_allclose(*(t[numbers].astype(float) for t in (stored, wanted)), 1e-6)
    assert expected.table.groupby("image").size().tolist() == [1, 1, 1, 2, FRAMES, FRAMES]
    assert Path("report.html").read_text().count("data:image/jpeg") == 2


def test_events_follow_a_changed_video_and_can_be_asked_for_later(videos, blinking, clip):
    batch.measure("in/*.mp4", "t.csv", **blinking)
    shutil.copy(clip, "in/one.mp4")
    assert batch.measure("in/*.mp4", "t.csv", events="e.csv", resume=True, **blinking).files == 1
    assert pd.read_csv("e.csv")["image"].tolist() == ["in/two.mp4"] * 2
    Path(".t.csv.people").unlink()
    with pytest.raises(FacepinError, match="missing or incomplete"):
        batch.measure("in/*.mp4", "t.csv", events="new.csv", resume=True, **blinking)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_video_whose_rows_were_cut_short_is_done_again_once(videos, blinking, suffix):
    table = Path(f"t{suffix}")
    batch.measure("in/*.mp4", table, events="e.csv", **blinking)
    whole = table.read_bytes(), Path("e.csv").read_bytes()
    os.truncate(table, len(whole[0]) - 3000)
    assert batch.measure("in/*.mp4", table, events="e.csv", resume=True, **blinking).files == 1
    assert (table.read_bytes(), Path("e.csv").read_bytes()) == whole


def test_workers_and_parts_give_the_same(videos, blinking, here):
    batch.measure("in", "t.parquet", events="one.csv", **blinking)
    batch.measure("in", (here / "parts").as_uri(), events="two.csv", **blinking | {"jobs": 2})
    assert Path("one.csv").read_text() == Path("two.csv").read_text()
    pd.testing.assert_frame_equal(pd.read_parquet("t.parquet"), pd.read_parquet("parts"))


def test_a_broken_video_keeps_the_events_before_the_break(here, filmed, blinking):
    Path("cut.mp4").write_bytes(filmed.read_bytes()[: filmed.stat().st_size * 6 // 10])
    assert not batch.measure("cut.mp4", "t.csv", events="e.csv", **blinking).ok
    assert pd.read_csv("e.csv")["event"].tolist() == ["blink"]
    assert "cut off" in pd.read_csv("t.csv")["error"].iloc[-1]
    with pytest.raises(FacepinError, match=r"cut\.mp4: .*cut off"):
        facepin.measure("cut.mp4", **blinking)


def test_names_stay_text(here, filmed, blinking):
    shutil.copy(filmed, name := "=1+<b>.mp4")
    batch.measure(name, "t.csv", events="e.csv", report="r.html", **blinking)
    assert {*pd.read_csv("t.csv")["image"], *pd.read_csv("e.csv")["image"]} == {f"./{name}"}
    page = Path("r.html").read_text()
    assert ("<b>" in page, "=1+&lt;b&gt;.mp4" in page, "http" in page) == (False, True, False)
    assert page.count("<title>blink, ") == page.count("<title>closure, ") == 1


def test_the_command_prints_rows_unless_something_else_is_asked_for(run, archive):
    result = run("measure", "in", "-j", 1)
    assert (result.code, [row["face"] for row in result.records]) == (1, [0, None, None, 0, 1])
    assert run("measure", "in/a.jpg", "--report", "r.html", "--events", "e.csv").out == ""
    assert Path("e.csv").read_text() == "image,id,event,start,end\n"
    assert "Nobody was followed" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "t.csv", "--events", "./t.csv"], "a file each"),
        (["-o", "t.csv", "--events", "mine.csv"], "add --overwrite"),
        (["-o", "t.csv", "--events", "mine.csv", "--resume"], "add --overwrite"),
        (["mine.csv", "--events", "mine.csv", "--overwrite"], "is an input"),
        (["-o", "t.csv", "--events", "e.txt"], "ends in .jsonl"),
        (["-o", "t.csv", "--report", "r.pdf"], "ends in .html"),
        (["-o", "t.csv", "--report", "mine.csv/r.html"], "not a folder"),
        (["-o", "t.csv", "--landmarker", "fast"], "needs the `mesh`"),
        (["--resume"], "name it with -o"),
    ],
)
def test_faults_are_found_before_the_work(run, put, options, message):
    put("a.jpg", "mine.csv")
    before = Path("mine.csv").read_bytes()
    result = run("measure", "a.jpg", *options)
    assert (result.code, message in result.err) == (1, True)
    assert Path("mine.csv").read_bytes() == before
    assert not Path("t.csv").exists()


def test_a_table_of_find_is_not_resumed(run, put):
    put("a.jpg")
    run("find", "a.jpg", "-o", "t.csv", "--landmarker", "mesh")
    assert "command None (now measure)" in run("measure", "a.jpg", "-o", "t.csv", "--resume").err


def test_align_writes_only_the_faces_that_pass(run, archive):
    assert run("align", "in/d", "-o", "one", "--largest", "--max-turn", 30).code == 0
    assert run("align", "in/d", "-o", "none", "--max-turn", 0).code == 0
    assert [path.as_posix() for path in Path().glob("*ne/*.jpg")] == ["one/e_0.jpg"]
    assert "max_turn 0.0 (now None)" in run("align", "in/d", "-o", "none", "--resume").err
