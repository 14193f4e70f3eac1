"""What users stored with release 0.2.0 opens whole."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import facepin
from facepin import FacepinError, Scheme, batch, datasets

STORED = Path(__file__).with_name("0.2.0")
PHOTOS = Path(__file__).parents[2] / "examples" / "photos"
NAMES = ["photos/eileen_collins.jpg", "photos/empty.jpg", "photos/grace_hopper.jpg"]
GRACE_BOX = [176.3, 122.18, 351.13, 329.12]
GRACE_POINTS = [[215.19, 162.71], [311.63, 157.16], [268.95, 331.63]]


@pytest.fixture(autouse=True)
def stored(here):
    shutil.copytree(STORED, here, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.copytree(PHOTOS, "photos")
    Path(NAMES[1]).touch()
    for name in NAMES:
        os.utime(name, (1, 1))  # older than the results


def rows(output):
    if output.suffix == ".parquet":
        return pq.read_table(output).to_pylist()
    lines = output.read_text().splitlines()
    return list(csv.DictReader(lines) if output.suffix == ".csv" else map(json.loads, lines))


def test_the_scheme():
    scheme = Scheme.load("labels.scheme.json")
    assert (scheme.name, scheme.points) == ("brows", ("right_brow", "left_brow", "chin"))
    assert (scheme.mirror, scheme.groups, scheme.edges) == ((1, 0, 2), {"brows": (0, 1)}, ((0, 1),))


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv"])
def test_labels_are_read_and_written_again_as_they_were(name):
    labels = datasets.read(name)
    eileen, ignored, grace = labels.faces()
    np.testing.assert_array_equal(eileen.landmarks, [[200.5, 87.5], [251.5, 90.5], [np.nan] * 2])
    assert (ignored.ignored, ignored.box.tolist()) == (True, [1, 2, 30, 40])
    assert (grace.extra, grace.model_labelled) == ({"occluded": [0]}, False)
    assert labels.scheme == Scheme.load("labels.scheme.json")
    datasets.write(labels, f"again-{name}")
    assert Path(f"again-{name}").read_bytes() == Path(name).read_bytes()


@pytest.mark.parametrize("name", ["results.jsonl", "results.csv", "results.parquet"])
def test_results_are_read_as_labels(name):
    eileen, empty, grace = datasets.read(name).images
    assert (eileen.path.as_posix(), len(eileen.faces), empty.labelled) == (NAMES[0], 1, False)
    (face,) = grace.faces
    assert (face.extra["score"], face.model_labelled) == (pytest.approx(0.992), True)
    np.testing.assert_allclose(face.box, GRACE_BOX)
    np.testing.assert_allclose(face.landmarks, GRACE_POINTS)


def test_the_trained_models_find_what_they_found():
    (face,) = facepin.find(NAMES[2], detector="detector.onnx", landmarker="brows.onnx")
    assert face.scheme == Scheme.load("labels.scheme.json")
    np.testing.assert_allclose(face.box, GRACE_BOX, atol=2)
    np.testing.assert_allclose(face.landmarks, GRACE_POINTS, atol=3)  # the first crop has moved


@pytest.mark.parametrize("name", ["results.jsonl", "results.csv", "results.parquet"])
def test_a_run_goes_on_from_another_folder_with_its_own_columns(here, monkeypatch, name):
    output, before = here / name, rows(here / name)
    shutil.copy(NAMES[2], NAMES[0])  # changed since
    shutil.copy(NAMES[2], "photos/new.jpg")
    monkeypatch.chdir("photos")
    models = {"detector": here / "detector.onnx", "landmarker": here / "brows.onnx"}
    summary = batch.find(".", output, resume=True, **models)
    assert (summary.earlier, summary.files) == (1, 3)  # why one failed was not kept: it is retried
    kept, changed, failed, new = rows(output)
    assert (kept, failed, new["image"]) == (before[2], before[1], "photos/new.jpg")
    assert changed == new | {"image": NAMES[0]}
    assert list(new) == list(kept)
    assert batch.find(".", output, resume=True, **models).files == 0


def test_a_run_with_other_models_is_refused_and_left_alone():
    with pytest.raises(FacepinError, match="made with detector sha256:4fbd6e2910497e39"):
        batch.find("photos", "default.jsonl", resume=True, detector="detector.onnx")
    assert Path("default.jsonl").read_bytes() == (STORED / "default.jsonl").read_bytes()
    assert datasets.read("default.jsonl").scheme == Scheme.load("ibug68")
