"""Resuming and overwriting leave what a fresh run would."""

import csv
import json
import os
import shutil
import signal
import stat
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from facepin import batch
from facepin.media.images import encode

OUTPUTS = ["r.jsonl", "r.csv", "r.parquet", "parts"]
BLANK = encode(np.zeros((30, 40, 3), np.uint8), "JPEG")


def target(output):
    return Path(output).absolute().as_uri() if output.endswith("parts") else output


def stored(output):
    """Each record's name and number of faces, or its error, in order of name."""
    if output.endswith(".csv"):
        rows = csv.DictReader(Path(output).read_text().splitlines())
        first_rows = (row for row in rows if row["face"] in ("", "0"))
        return sorted((r["image"], "error" if r["error"] else int(r["faces"])) for r in first_rows)
    if output.endswith(".jsonl"):
        rows = map(json.loads, Path(output).read_text().splitlines())
    else:
        rows = pq.read_table(output).to_pylist()
    return sorted((r["image"], "error" if r.get("error") else len(r["faces"])) for r in rows)


def pictures(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*.jpg"))


@pytest.mark.parametrize("output", OUTPUTS)
def test_only_changed_and_repaired_inputs_are_done_again(archive, put, output):
    put("in/broken.jpg", content=b"?")
    batch.find("in", target(output), jobs=1)
    put("in/c.jpg")
    put("in/d/e.jpg", content=BLANK)
    os.utime("in/d/e.jpg", (0, 0))  # an older file moved into its place
    summary = batch.find("in", target(output), resume=True, jobs=1)
    assert (summary.files, summary.earlier, summary.earlier_failed) == (2, 3, 1)
    counts = {"a.jpg": 1, "b.png": 0, "broken.jpg": "error", "c.jpg": 1, "d/e.jpg": 0}
    assert stored(output) == [(f"in/{name}", count) for name, count in counts.items()]
    assert batch.find("in", target(output), resume=True).files == 0


def test_a_changed_video_loses_all_its_old_lines_and_unlisted_inputs_keep_theirs(clip, put):
    put("a.jpg", "z.jpg")
    batch.find(["a.jpg", clip, "z.jpg"], "r.jsonl")
    put(clip, "a.jpg", content=b"?")
    Path("z.jpg").unlink()
    batch.find([clip, "z.jpg"], "r.jsonl", resume=True)
    assert stored("r.jsonl") == [("a.jpg", 1), (clip, "error"), ("z.jpg", 1)]


def test_a_changed_uri_or_row_of_bytes_is_done_again(here, put, jpeg):
    uris = [(here / name).as_uri() for name in ("bucket", "listed.jpg")]
    pq.write_table(pa.table({"path": uris[1:]}), "list.parquet")
    for content, faces in ((jpeg, 1), (BLANK, 0)):
        put("bucket/a.jpg", "listed.jpg", content=content)
        pq.write_table(pa.table({"image": ["x"], "bytes": [content]}), "bytes.parquet")
        inputs = [uris[0], "list.parquet", "bytes.parquet"]
        assert batch.find(inputs, "r.jsonl", resume=True, jobs=1).files == 3
        assert [count for _, count in stored("r.jsonl")] == [faces] * 3
    assert batch.find(inputs, "r.jsonl", resume=True).files == 0


def test_a_failure_that_was_not_the_contents_is_tried_again(put):
    put("in/a.jpg")
    put("out/a.jpg", content=b"someone else's")
    for _ in range(2):
        assert "differs" in batch.anonymize("in", "out", resume=True).errors["in/a.jpg"]
    assert Path("out/a.jpg").read_bytes() == b"someone else's"
    assert batch.anonymize("in", "out", resume=True, overwrite=True).ok


@pytest.mark.parametrize(
    ("command", "deleted"),
    [
        (["find", "in", "-o", "r.parquet", "--draw", "out"], "out/d/e.jpg"),
        (["align", "in", "-o", "out"], "out/d/e_0.jpg"),
        (["align", "in", "-o", "out"], "out/d/e_1.jpg"),
        (["anonymize", "in", "-o", "out"], "out/d/e.jpg"),
    ],
)
def test_outputs_are_made_again_if_deleted_or_out_of_date(run, archive, put, command, deleted):
    run(*command)
    before, content = pictures("out"), Path(deleted).read_bytes()
    Path(deleted).unlink()
    assert "1 file in" in run(*command, "--resume").err
    assert (pictures("out"), Path(deleted).read_bytes()) == (before, content)
    put("in/d/e.jpg")
    assert ", 0 failed;" in run(*command, "--resume").err
    (remade,) = Path("out/d").iterdir()
    assert remade.read_bytes() == Path("out", before[0]).read_bytes()


@pytest.mark.parametrize("output", OUTPUTS)
def test_resuming_from_another_folder_goes_on_with_the_same_names(here, put, monkeypatch, output):
    put("in/a.jpg")
    put("other/in/a.jpg", content=BLANK)
    Path("link").symlink_to("in")
    batch.find("in", target(output))
    put("in/b.jpg")
    monkeypatch.chdir("other")
    summary = batch.find(["../in", "in", here / "link"], target(f"../{output}"), resume=True)
    assert (summary.files, summary.earlier) == (2, 1)
    assert stored(f"../{output}") == [("in/a.jpg", 1), ("in/b.jpg", 1), ("other/in/a.jpg", 0)]


@pytest.mark.parametrize("inputs_move_too", [True, False])
def test_results_that_were_moved_still_resume(here, put, monkeypatch, inputs_move_too):
    put("work/in/a.jpg")
    monkeypatch.chdir("work")
    batch.find("in", "results/r.jsonl")
    if inputs_move_too:
        (here / "work").rename(here / "moved")
        monkeypatch.chdir(here)
        summary = batch.find("moved/in", "moved/results/r.jsonl", resume=True)
    else:
        shutil.move("results", here / "moved")
        summary = batch.find("in", "../moved/r.jsonl", resume=True)
    assert (summary.files, summary.earlier) == (0, 1)


@pytest.mark.parametrize("command", [["find", "--draw"], ["align", "-o"], ["anonymize", "-o"]])
def test_overwriting_leaves_no_old_output_of_an_input_that_now_fails(run, put, command):
    put("in/a.jpg", "in/b.jpg", "in/gone.jpg")
    arguments = *command, "out", "in/a.jpg", "in/b.jpg", "in/gone.jpg"
    run(*arguments)
    put("in/a.jpg", content=b"?")
    Path("in/gone.jpg").unlink()
    assert run(*arguments, "--overwrite").code == 1
    assert [name.replace("_0", "") for name in pictures("out")] == ["b.jpg", "gone.jpg"]


def test_overwriting_removes_surplus_crops_and_nothing_else(archive, put):
    batch.align("in/d", "out")
    Path("out/e_0.jpg").unlink()
    put("in/d/e.jpg", "out/e_7.jpg", content=BLANK)
    batch.align("in/d", "out", overwrite=True)
    assert pictures("out") == ["e_7.jpg"]


@pytest.mark.parametrize("output", OUTPUTS[:3])
def test_private_results_stay_private(archive, put, output):
    batch.find("in/a.jpg", output)
    Path(output).chmod(0o600)
    for time, how in enumerate(["overwrite", "resume"]):
        os.utime("in/a.jpg", (time, time))
        assert batch.find("in/a.jpg", output, **{how: True}).files == 1
        assert stat.S_IMODE(Path(output).stat().st_mode) == 0o600


def test_an_interrupted_overwrite_keeps_the_old_parquet_and_resumes_as_one(trap, put):
    put("old.jpg", "in/a.jpg", "in/b.jpg")
    batch.find("old.jpg", "r.parquet")
    trap.hold("b.jpg")
    process = trap.start("find", "in", "-o", "r.parquet", "--overwrite", "--jobs", 1)
    trap.wait_until(lambda: "b.jpg" in trap.reads())
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert stored("r.parquet") == [("old.jpg", 1)]
    batch.find("in", "r.parquet", resume=True)
    assert stored("r.parquet") == [("in/a.jpg", 1), ("in/b.jpg", 1)]


def test_resuming_clears_the_drafts_of_a_killed_run(trap, put):
    put("in/a.jpg", "in/x/b.jpg")
    trap.hold("drafts")
    process = trap.start("anonymize", "in", "-o", "out", "--jobs", 2)
    trap.wait_until(lambda: len(list(Path("out").rglob(".facepin-*.jpg"))) == 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert list(trap.folder.glob(".facepin-*"))
    trap.release("drafts")
    Path("in/x/b.jpg").unlink()
    trap.start("anonymize", "in", "-o", "out", "--resume").communicate()
    assert (pictures("out"), list(Path("out").rglob(".facepin-*"))) == (["a.jpg"], [])
    assert list(trap.folder.glob(".facepin-*")) == []


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["find", "in", "-o", "out/r.jsonl"], "r.jsonl"),
        (["find", "in", "-o", "out/r.parquet"], "r.parquet.unfinished"),
        (["align", "in", "-o", "out"], "crops.jsonl"),
        (["anonymize", "in", "-o", "out"], ".anonymized.jsonl"),
    ],
)
def test_results_that_link_to_an_input_are_refused(run, here, put, jpeg, link, command, name):
    put("in/a.jpg")
    Path("out").mkdir()
    link(here / "in/a.jpg", f"out/{name}")
    assert "is an input" in run(*command, "--overwrite").err
    assert Path("in/a.jpg").read_bytes() == jpeg


@pytest.mark.parametrize("command", [["find", "--draw"], ["align", "-o"], ["anonymize", "-o"]])
def test_a_subfolder_that_links_into_the_inputs_is_refused(run, here, put, jpeg, command):
    names = "in/x/a.jpg", "in/y/a.jpg", "in/y/a_0.jpg"
    put(*names)
    Path("out").mkdir()
    Path("out/x").symlink_to(here / "in/y")
    assert "holds the input" in run(*command, "out", "in", "--overwrite").err
    assert {Path(name).read_bytes() for name in names} == {jpeg}


def test_resuming_removes_no_input_through_a_link_made_since(here, put, jpeg):
    put("in/x/a.jpg", "in/y/a.jpg")
    batch.anonymize("in", "out")
    shutil.rmtree("out/x")
    Path("out/x").symlink_to(here / "in/y")
    put("in/x/a.jpg", content=BLANK)
    assert not batch.anonymize("in", "out", resume=True).ok
    assert Path("in/y/a.jpg").read_bytes() == jpeg


def test_a_list_or_table_is_never_replaced_by_its_results(run, here, put, monkeypatch):
    put("a.jpg")
    Path("list.csv").write_text("a.jpg\n")
    with Path("list.csv").open() as listing:
        monkeypatch.setattr(sys, "stdin", listing)
        assert "is an input" in run("find", "-", "-o", "list.csv", "--overwrite").err
    assert Path("list.csv").read_text() == "a.jpg\n"
    parts = (here / "t.parquet").as_uri()
    batch.find("a.jpg", parts)
    for table, output in [
        ("t.parquet", parts),
        (parts, parts),
        (parts, "t.parquet/facepin-0000000.parquet"),
    ]:
        assert "input" in run("find", table, "-o", output, "--overwrite").err
    assert stored("t.parquet") == [("a.jpg", 1)]
