import os
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from facepin import FacepinError, Scheme
from facepin.batch import parquet
from facepin.batch.stage import FindFaces


def counts(table):
    return [len(faces) for faces in table["faces"].to_pylist()]


def test_pandas_polars_and_duckdb_read_it(run, archive, monkeypatch):
    monkeypatch.setattr(parquet, "_BLOCK", 1)
    monkeypatch.setattr(parquet, "_BLOCKS_IN_ROW_GROUP", 3)
    run("find", "in", "-o", "r.parquet")
    assert pq.read_schema("r.parquet") == parquet.arrow_schema(Scheme.load("ibug68"), ["pose"])
    assert pl.read_parquet("r.parquet")["faces"].list.len().to_list() == [1, 0, 0, 2]
    query = "SELECT image FROM 'r.parquet' WHERE error IS NOT NULL"
    assert duckdb.sql(query).fetchall() == [("in/c.jpg",)]
    (stored,) = pd.read_parquet("r.parquet")["faces"][0]
    (printed,) = run("find", "in/a.jpg").records[0]["faces"]
    np.testing.assert_allclose(np.stack(stored["landmarks"]), printed["landmarks"], atol=1e-4)


def test_a_name_that_is_not_utf8_is_stored_once(run, put):
    put(os.fsdecode(b"in/caf\xe9.jpg"))
    for _ in range(2):
        assert run("find", "in", "-o", "r.parquet", "--resume").code == 0
    assert pq.read_table("r.parquet")["image"].to_pylist() == [r"in/caf\xe9.jpg"]


def test_tables_of_paths_and_of_bytes_are_inputs(run, archive, jpeg):
    pq.write_table(pa.table({"path": archive}), "paths.parquet")
    assert run("find", "paths.parquet").records == run("find", "in").records
    pq.write_table(pa.table({"image": ["x", "y"], "bytes": [jpeg, b"?"]}), "bytes.parquet")
    good, bad = run("find", "bytes.parquet").records
    assert (good["image"], len(good["faces"]), bad["error"][:12]) == ("x", 1, "not an image")
    pq.write_table(pa.table({"url": archive}), "other.parquet")
    assert "it has url (string)" in run("find", "other.parquet").err


def test_uris_are_read_and_get_parts_that_resume(run, here, archive, put, monkeypatch):
    monkeypatch.setattr(parquet, "_PART_BYTES", 1000)
    command = "find", (here / "in").as_uri(), "-o", (here / "parts").as_uri(), "--jobs", 1
    run(*command)
    assert "--resume" in run(*command).err
    put("in/f 100%.jpg")
    assert "4 done earlier" in run(*command, "--resume").err
    table = pq.read_table("parts")
    assert counts(table) == [1, 0, 0, 2, 1]
    assert table["image"][4].as_py() == (here / "in/f 100%.jpg").as_uri()
    assert len(list(Path("parts").iterdir())) == 3


def test_a_password_in_a_uri_reaches_no_result(run, here, archive):
    result = run("find", f"file://me:secret@{here}/in")
    assert (result.code, result.out, "password" in result.err) == (1, "", True)
    assert "secret" not in result.err


def test_the_step_takes_paths_bytes_and_pixels(archive, jpeg, portrait):
    step = FindFaces(landmarker=None)
    from_paths = step(pa.table({"path": archive, "label": [1, 2, 3, 4]}))
    assert from_paths.column_names == ["path", "label", "width", "height", "error", "faces"]
    assert counts(from_paths) == [1, 0, 0, 2]
    assert from_paths["error"].is_valid().to_pylist() == [False, False, True, False]
    from_bytes = step({"bytes": np.array([jpeg, None], object), "path": np.array(["x", "y"])})
    assert (counts(from_bytes), "bytes" in from_bytes.column_names) == ([1, 0], False)
    assert counts(step({"image": np.stack([portrait, portrait * 0])})) == [1, 0]
    with pytest.raises(FacepinError, match="url"):
        step({"url": np.array(["x"])})


def test_an_error_does_not_name_the_temporary_copy_of_a_uri(run, here, put):
    put("in/a.mp4", content=b"?")
    (record,) = run("find", (here / "in").as_uri()).records
    assert "/" not in record["error"]
