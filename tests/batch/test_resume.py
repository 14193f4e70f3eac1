import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pyarrow.parquet
import pytest

from facepin.engine.catalogue import model_path

NAMES = [f"in/{i:02}.jpg" for i in range(30)]


def stored_names(output):
    if output.endswith(".parquet"):
        return pyarrow.parquet.read_table(output)["image"].to_pylist()
    lines = Path(output).read_text().splitlines()
    if output.endswith(".csv"):
        return [line.split(",")[0] for line in lines[1:]]
    return [json.loads(line)["image"] for line in lines]


def is_running(process):
    state = Path(f"/proc/{process}/stat")
    return state.exists() and state.read_text().split()[2] != "Z"


@pytest.mark.parametrize(
    ("output", "stop"),
    [("r.jsonl", signal.SIGKILL), ("r.csv", signal.SIGINT), ("r.parquet", signal.SIGKILL)],
)
def test_a_stopped_run_ends_with_each_input_once(trap, run, put, output, stop):
    put(*NAMES)
    command = "find", "in", "-o", output, "--resume", "--jobs", 1
    trap.hold("20.jpg")
    process = trap.start(*command)
    trap.wait_until(lambda: "20.jpg" in trap.reads())
    assert "another run is writing" in run(*command).err
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    message = process.communicate()[1]
    assert "Traceback" not in message
    if stop == signal.SIGINT:
        assert (process.returncode, "--resume" in message) == (130, True)
    trap.wait_until(lambda: not is_running(trap.reads()["20.jpg"]))
    result = run(*command)
    assert (result.code, "done earlier" in result.err) == (0, True)
    assert stored_names(output) == NAMES


def test_a_full_disk_stops_the_run_and_fails_no_input(cli, run, put):
    put(*NAMES)

    def room_for(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    command = "find", "in", "-o", "r.jsonl", "--draw", "out", "--resume"
    for size, least in ((1000, 0), (30_000, 10)):  # too little for a drawing, then for the results
        result = cli(*command, preexec_fn=room_for(size))
        assert (result.returncode, "File too large" in result.stderr) == (1, True)
        assert least <= Path("r.jsonl").read_text().count("\n") < 30
    assert run(*command).code == 0
    assert stored_names("r.jsonl") == NAMES
    assert len(list(Path("out").glob("*.jpg"))) == 30


@pytest.mark.parametrize("output", ["r.jsonl", "r.csv"])
def test_a_file_cut_anywhere_resumes_to_the_same_bytes(run, archive, put, output):
    put("in/line\nbreak.jpg")
    command = "find", "in", "-o", output, "--resume", "--landmarker", "none", "--jobs", 1
    run(*command)
    whole = Path(output).read_bytes()
    ends = [i + 1 for i, byte in enumerate(whole) if byte == ord("\n")]
    for size in [5, *ends, *(end - 1 for end in ends)]:
        os.truncate(output, size)
        assert run(*command).code == 1  # the broken file still counts
        assert Path(output).read_bytes() == whole


def test_half_a_video_is_done_again(run, clip, put):
    put("a.jpg")
    run("find", "a.jpg", clip, "-o", "r.jsonl")
    whole = Path("r.jsonl").read_bytes()
    Path("r.jsonl").write_bytes(b"".join(whole.splitlines(keepends=True)[:4]))
    assert "1 done earlier" in run("find", "a.jpg", clip, "-o", "r.jsonl", "--resume").err
    assert Path("r.jsonl").read_bytes() == whole


@pytest.mark.parametrize("output", ["r.jsonl", "r.csv", "r.parquet"])
def test_earlier_results_are_kept_extended_or_replaced_only_as_asked(run, put, output):
    put("in/b.jpg")
    command = "find", "in", "-o", output
    run(*command)
    before = Path(output).read_bytes()
    put("in/a.jpg")
    for more, message in [
        ([], "--resume"),
        (["--resume", "--min-face", 30], "min_face 20.0 (now 30.0)"),
        (["--resume", "--landmarker", "none"], "landmarker sha256:"),
    ]:
        result = run(*command, *more)
        assert (result.code, Path(output).read_bytes()) == (1, before)
        assert message in result.err
    shutil.copy(model_path("detector", "fast"), "same.onnx")
    assert run(*command, "--resume", "--detector", "same.onnx").code == 0
    assert stored_names(output) == ["in/b.jpg", "in/a.jpg"]
    assert run(*command, "--overwrite").code == 0
    assert stored_names(output) == ["in/a.jpg", "in/b.jpg"]


def test_a_foreign_or_damaged_file_is_left_alone(run, archive):
    Path("labels.jsonl").write_text('{"image": "x.jpg", "faces": []}')
    run("find", "in", "-o", "r.jsonl")
    Path("r.jsonl").write_text(Path("r.jsonl").read_text().replace('{"image":"in/b', "oops"))
    for output, message in (("labels.jsonl", "which settings"), ("r.jsonl", "damaged")):
        before = Path(output).read_bytes()
        assert message in run("find", "in", "-o", output, "--resume").err
        assert Path(output).read_bytes() == before


def test_a_journal_that_outlived_its_parquet_file_adds_nothing(run, archive):
    run("find", "in", "-o", "r.jsonl")
    run("find", "in", "-o", "r.parquet")
    Path("r.jsonl").rename("r.parquet.unfinished")
    Path(".r.jsonl.run").rename(".r.parquet.unfinished.run")
    run("find", "in", "-o", "r.parquet", "--resume")
    assert stored_names("r.parquet") == archive
    assert list(Path().glob("*unfinished*")) == []
