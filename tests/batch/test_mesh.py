"""Pose, depth, gaze and expressions reach every format."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import facepin
from facepin import batch, datasets
from facepin.batch.poses import with_poses
from facepin.batch.stage import FindFaces
from facepin.batch.tasks import Record


def check(face):
    assert (len(face["landmarks"]), face["landmarks"][477]) == (478, None)
    assert (face["pose"], face["gaze"]) == ([0, 0, 90], [12.5, None])
    assert (len(face["depth"]), face["depth"][3]) == (478, -3)
    assert face["expressions"] == {"jawOpen": 0.25, "eyeBlinkLeft": None}


def strictly(line):
    return json.loads(line, parse_constant=pytest.fail)


@pytest.mark.parametrize("output", ["r.jsonl", "r.parquet", "parts"])
def test_records_hold_them_across_a_resume(here, archive, mesh, output):
    target = (here / output).as_uri() if output == "parts" else output
    batch.find(["in/b.png", "in/c.jpg"], target, landmarker=mesh)
    batch.find("in", target, landmarker=mesh, resume=True)
    if output == "r.jsonl":
        records = list(map(strictly, Path(output).read_text().splitlines()))
    else:
        records = pq.read_table(output).to_pylist()
    assert [len(record["faces"]) for record in records] == [0, 0, 1, 2]
    check(records[3]["faces"][1])


def test_csv_has_them_after_the_released_columns_as_to_pandas_does(archive, mesh):
    batch.find("in/b.png", "r.csv", landmarker=mesh)
    batch.find("in", "r.csv", landmarker=mesh, resume=True)
    table = pd.read_csv("r.csv", keep_default_na=False, na_values=[""], dtype={"id": "Int64"})
    added = [
        "yaw",
        "pitch",
        "roll",
        "gaze_yaw",
        "gaze_pitch",
        "jawOpen",
        "eyeBlinkLeft",
        "p0_depth",
    ]
    assert list(table)[14 + 3 * 478 :][:8] == added
    np.testing.assert_array_equal(table[added].iloc[1], [0, 0, 90, 12.5, np.nan, 0.25, np.nan, 0])
    expected = facepin.find("in/d/e.jpg", landmarker=mesh).to_pandas()
    rows = table[table["image"] == "in/d/e.jpg"].reset_index(drop=True).iloc[:, 7:]
    pd.testing.assert_frame_equal(rows, expected, check_dtype=False)
    assert len(list(datasets.read("r.csv").faces())) == 3


def test_a_pipe_a_video_and_the_step_hold_them(clip, put, mesh, capsys):
    batch.find(clip, landmarker=mesh)
    check(strictly(capsys.readouterr().out.splitlines()[-1])["faces"][0])
    put("a.jpg")
    found = FindFaces(landmarker=mesh)({"path": ["a.jpg", "absent.jpg"]})
    check(found["faces"][0].as_py()[0])


@pytest.mark.parametrize("landmarker", ["fast", None])
def test_the_shipped_models_pose_is_stored(put, landmarker):
    put("a.jpg")
    pose = facepin.find("a.jpg", landmarker=landmarker).pose[0]
    for output in ("r.csv", "r.parquet"):
        batch.find("a.jpg", output, landmarker=landmarker)
    assert pd.read_csv("r.csv").iloc[0, -3:].tolist() == pytest.approx(pose, abs=0.01)
    assert pd.read_parquet("r.parquet")["faces"][0][0]["pose"] == pytest.approx(pose, abs=0.01)


def test_frames_keep_their_own_poses_and_outlive_an_error(portrait):
    finder = facepin.Finder(landmarker=None)  # gives no rotation, so the pose is fitted
    upright, turned = (finder.find(np.rot90(portrait, turns)) for turns in (0, 1))
    frames = [upright, upright[:0], turned[[0, 0]]] * 7

    def broken_off():
        yield from map(Record, frames)
        raise EOFError

    records = with_poses(broken_off())
    for faces in frames:
        np.testing.assert_allclose(next(records).pose, faces.pose, atol=0.05)
    with pytest.raises(EOFError):
        next(records)
