import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from facepin.batch import progress
from facepin.batch.inputs import Inputs
from facepin.media.images import load


def images(result):
    return [record["image"] for record in result.records]


def test_a_pipe_gets_a_line_an_image_and_a_bad_file_costs_one(run, archive, finder):
    result = run("find", "in")
    assert images(result) == archive
    assert [len(record["faces"]) for record in result.records] == [1, 0, 0, 2]
    faces = finder.find("in/a.jpg").to_records()
    assert result.records[0] == {"image": "in/a.jpg", "width": 128, "height": 150, "faces": faces}
    assert "truncated" in result.records[2]["error"]
    assert "in/c.jpg: " in result.err
    assert "4 files" in result.err
    assert "3 faces, 1 failed" in result.err
    assert result.code == 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["in/*.jpg"], ["in/a.jpg", "in/c.jpg"]),
        (["in/**/*.jpg"], ["in/a.jpg", "in/c.jpg", "in/d/e.jpg"]),
        (["i?/[d]"], ["in/d/e.jpg"]),
        (["./in/d/e.jpg", "in/d", "in/d/../d/e.jpg"], ["./in/d/e.jpg"]),
        (["odd [1]", "in/*.gif"], ["odd [1]", "in/*.gif"]),
    ],
)
def test_globs_and_repeats(run, archive, put, arguments, expected):
    put("odd [1]", "in/._a.jpg")
    Path("in/loop").symlink_to(".")
    assert images(run("find", *arguments)) == expected


@pytest.mark.parametrize(
    "listing", ["顔 1.JPG\nin/d\n", "\ufeff顔 1.JPG\r\n\r\nin/d", "顔 1.JPG\0in/d\0"]
)
def test_a_list_on_standard_input(run, archive, put, monkeypatch, listing):
    put("顔 1.JPG")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(listing.encode())))
    result = run("find", "-")
    assert (images(result), result.code) == (["顔 1.JPG", "in/d/e.jpg"], 0)


def test_a_list_in_a_file_can_be_counted_while_it_is_read(here, monkeypatch):
    Path("list").write_text("a.jpg\nb.jpg\nc.jpg\n")
    with Path("list").open() as listing:
        monkeypatch.setattr(sys, "stdin", listing)
        inputs = Inputs("-", frozenset(), None)
        assert inputs.count() == len(list(inputs.tasks())) == 3


def test_a_file_that_kills_its_worker_costs_one_record(trap, put):
    put("in/a.jpg", "in/deadly.jpg", "in/z.jpg")
    process = trap.start("find", "in", "--jobs", 1, stdout=subprocess.PIPE)
    records = list(map(json.loads, process.communicate()[0].splitlines()))
    assert [len(record["faces"]) for record in records] == [1, 0, 1]
    assert "ended the worker" in records[1]["error"]
    assert process.returncode == 1


def test_a_terminal_gets_a_table(put):
    put("a\x1b[31m.jpg")
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-m", "facepin", "find", "."], stdout=theirs, check=True)
    header, row = os.read(ours, 9999).decode().splitlines()
    assert header.split() == ["face", "score", "x0", "y0", "x1", "y1", "points", "image"]
    assert row.split()[-2:] == ["68", r"a\x1b[31m.jpg"]


def test_one_photo_loads_nothing_heavy(put):
    put("a.jpg")
    command = [sys.executable, "-X", "importtime", "-m", "facepin", "find", "a.jpg"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"rich", "pyarrow", "multiprocessing", "av", "filelock", "sqlite3"}
    assert "pillow_heif" not in loaded


def test_progress_gives_rate_and_time_left(monkeypatch, capsys, trap):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    shown = progress.Progress("files", lambda: 1000)
    for now[0] in range(20):
        shown.advance()
        trap.wait_until(lambda: now[0] == 0 or shown.total)
    assert "12 of 1,000 files, 1.0/s, 0:16:28 left" in capsys.readouterr().err


def test_csv_has_a_row_a_face_and_keeps_names_as_text(run, archive, put):
    put("=1+1.jpg", 'a,"b"\n.jpg')
    run("find", "in", "=1+1.jpg", 'a,"b"\n.jpg', "-o", "faces.csv")
    with Path("faces.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["image"] for row in rows] == [*archive, archive[3], "./=1+1.jpg", 'a,"b"\n.jpg']
    assert [row["face"] for row in rows[:5]] == ["0", "", "", "0", "1"]
    assert [bool(row["error"]) for row in rows[:3]] == [False, False, True]
    (face,) = run("find", "in/a.jpg").records[0]["faces"]
    assert [float(rows[0][f"chin_{axis}"]) for axis in "xy"] == face["landmarks"][8]


def test_a_video_gets_a_line_a_frame_alone_or_among_photos(run, clip, put):
    put("a.jpg", "z.jpg")
    alone = run("find", clip).records
    assert [(r["frame"], r["time"]) for r in alone] == [(i, i / 25) for i in range(6)]
    assert len({face["id"] for record in alone for face in record["faces"]}) == 1
    assert run("find", ".", "--draw", "drawn").records[1:-1] == alone
    assert len(run("find", "drawn/clip.mp4").records) == 6


def test_smoothing_can_be_turned_off_and_is_not_mixed_on_resuming(run, clip):
    assert run("find", clip, "--no-smooth").records[1:] != run("find", clip).records[1:]
    run("find", clip, "-o", "faces.jsonl")
    assert "smoothing" in run("find", clip, "-o", "faces.jsonl", "--resume", "--no-smooth").err


def test_drawings_mirror_the_folders_and_are_never_taken_for_inputs(run, put):
    put("in/x/a.jpg", "in/y/a.jpg")
    for _ in range(2):
        result = run("find", "in", "--draw", "in/out")
        assert (images(result), result.code) == (["in/x/a.jpg", "in/y/a.jpg"], 0)
    assert not np.array_equal(load("in/out/y/a.jpg").rgb, load("in/y/a.jpg").rgb)


@pytest.mark.parametrize(
    "arguments",
    [
        ["in", "--draw", "in"],
        ["in", "--draw", "link", "--overwrite"],
        ["in/a.jpg", "--draw", "in"],
        ["in/a.jpg", "--draw", "in", "--overwrite"],
        ["a.jpg", "--draw", "in"],
        ["a.jpg", "in/a.jpg", "--draw", "in", "--overwrite"],
    ],
)
def test_drawings_replace_no_photo(run, put, jpeg, arguments):
    put("a.jpg", "in/a.jpg")
    Path("link").symlink_to("in")
    assert run("find", *arguments).code == 1
    assert Path("in/a.jpg").read_bytes() == jpeg


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "faces.txt"], ".jsonl, .csv or .parquet"),
        (["--resume"], "-o"),
        (["--draw", "in/a.jpg/out"], "not a folder"),
        (["-o", "r.jsonl", "--detector", "best"], "no detector 'best'"),
        (["-o", "r.jsonl", "--min-face", "0"], "min_face"),
    ],
)
def test_faulty_settings_are_refused_before_anything_is_written(run, archive, arguments, message):
    result = run("find", "in", *arguments)
    assert (result.code, result.out, os.listdir()) == (1, "", ["in"])  # noqa: PTH208
    assert message in result.err


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="GPU")
def test_an_absent_gpu_is_named(run, archive):
    result = run("find", "in", "--device", "cuda")
    assert (result.code, result.out) == (1, "")
    assert "onnxruntime-gpu" in result.err


def test_the_shell_completes_options():
    words = {"_FACEPIN_COMPLETE": "complete_bash", "COMP_WORDS": "facepin find --res"}
    command = [Path(sys.executable).with_name("facepin")]
    environment = os.environ | words | {"COMP_CWORD": "2"}
    assert subprocess.check_output(command, env=environment, text=True).split() == ["--resume"]
