import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from facepin import Scheme
from facepin.datasets import LabelledFace, LabelledImage, Labels, read, write
from facepin.errors import LabelError

SCHEME = Scheme.from_dict(
    {
        "name": "odd",
        "points": ["=1+1", "<b>x</b>", '耳, "l"', "7"],
        "mirror": [["=1+1", "7"]],
        "edges": [["=1+1", "<b>x</b>"]],
    }
)
FORMATS = ["jsonl", "csv", "json", "xml", "cvat", "labelme", "pts", "asf", "yolo"]

spots = st.tuples(st.floats(1, 199, width=32), st.floats(1, 99, width=32))
faces = st.builds(
    lambda corners, first, others, proposed: LabelledFace(
        np.sort(np.float32(corners), axis=0).ravel(),
        np.float32([first, *others]),
        model_labelled=proposed,
    ),
    st.tuples(spots, spots),
    spots,
    st.lists(spots | st.just((np.nan, np.nan)), min_size=3, max_size=3),
    st.booleans(),
)


def save(labels, folder, kind):
    to = None if kind in ("jsonl", "csv", "json", "xml") else kind
    path = folder / {None: f"out.{kind}", "cvat": "out.xml"}.get(to, "out")
    return path, write(labels, path, to)


def one_face(folder, **fields):
    points = np.float32([[10.25, 20], [30, 40], [np.nan, np.nan], [250, 60]])
    face = LabelledFace(np.float32([10, 20, 109, 79]), points, **fields)
    return Labels([LabelledImage(folder / "a.jpg", [face])], SCHEME)


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(faces, min_size=1, max_size=3), st.lists(faces, min_size=1, max_size=2))
def test_round_trip(folder, tmp_path_factory, kind, first, second):
    odd = shutil.copy(folder / "a.jpg", folder / "=a & 'ж';,<b>.jpg")
    labels = Labels([LabelledImage(odd, first), LabelledImage(folder / "b.jpg", second)], SCHEME)
    back = read(save(labels, tmp_path_factory.mktemp("out"), kind)[0])
    assert back.scheme == SCHEME
    assert [image.path.name for image in back.images] == [odd.name, "b.jpg"]
    assert all(image.path.is_file() for image in back.images)
    slack = 0.501 if kind == "xml" else 0.002
    for old, new in zip(labels.faces(), back.faces(), strict=True):
        assert_allclose(new.landmarks, old.landmarks, atol=slack)
        assert new.model_labelled == old.model_labelled
        if kind not in ("pts", "asf"):
            assert_allclose(new.box, old.box, atol=slack)


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("pts", "out/a.pts", "n_points: 4\n{\n11.25 21.0\n31.0 41.0\nnan nan\n"),
        ("asf", "out/a.asf", "0 \t4 \t0.15000000 \t0.40000000 \t1 \t0 \t1\n"),
        (
            "xml",
            "out.xml",
            "top='20' left='10' width='100' height='60'>\n      <part name='00' x='10'",
        ),
        (
            "json",
            "out.json",
            '"keypoints": [10.25, 20.0, 2, 30.0, 40.0, 1, 0, 0, 0, 250.0, 60.0, 2]',
        ),
        ("json", "out.json", '"skeleton": [[1, 2]]'),
        (
            "yolo",
            "out/labels/a.txt",
            "0.4950000 0.5900000 0.0512500 0.2000000 2 0.1500000 0.4000000 1 0 0 0 0 0 0\n",
        ),
        ("yolo", "out/data.yaml", "flip_idx: [3, 1, 2, 0]"),
    ],
)
def test_what_each_specification_asks(folder, kind, name, expected):
    save(one_face(folder, extra={"occluded": [1]}), folder, kind)
    assert expected in (folder / name).read_text()


@pytest.mark.parametrize("kind", FORMATS[:6])
def test_ignored_faces_and_empty_pictures_survive(folder, kind):
    labels = one_face(folder, sets=())
    labels.images.append(LabelledImage(folder / "b.jpg"))
    back = read(save(labels, folder, kind)[0])
    assert [[face.ignored for face in image.faces] for image in back.images] == [[True], []]


@pytest.mark.parametrize("kind", ["json", "xml"])
def test_a_benchmark_s_reversed_box_is_written_soundly(folder, kind):
    labels = one_face(folder, sets=("hard",))
    labels.images[0].faces[0].box = np.float32([12, 5, 10, 9])
    assert next(read(save(labels, folder, kind)[0]).faces()).box.tolist() == [10, 5, 12, 9]


def test_json_lines_keep_keys_that_they_do_not_know(folder):
    record = {"image": "a.jpg", "by": "x", "faces": [{"box": [1, 2, 3, 4], "pan": 15}]}
    (folder / "in.jsonl").write_text(json.dumps(record))
    write(read(folder / "in.jsonl"), folder / "out.jsonl")
    assert json.loads((folder / "out.jsonl").read_text()) == record


def test_no_csv_cell_is_a_formula(folder):
    labels = one_face(folder, sets=("@a",))
    labels.images[0].path = folder / "=1+1.jpg"
    with save(labels, folder, "csv")[0].open(encoding="utf-8-sig") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert {"'=1+1.jpg", "'=1+1_x", "'@a"} <= set(cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_losses_are_told(folder):
    assert save(one_face(folder), folder, "yolo")[1] == [
        "Points outside their picture, written as missing: 1"
    ]
    assert save(one_face(folder), folder, "xml")[1] == ["Faces rounded to whole pixels: 1"]


def test_pts_files_can_go_beside_their_pictures_but_not_over_others(folder):
    write(one_face(folder), folder, "pts")
    before = (folder / "a.pts").read_text()
    labels = one_face(folder)
    labels.images[0].faces[0].landmarks += 1
    with pytest.raises(LabelError, match="is there already"):
        write(labels, folder, "pts")
    assert (folder / "a.pts").read_text() == before


@pytest.mark.parametrize("kind", ["labelme", "pts", "yolo"])
def test_an_interrupted_folder_is_not_read_and_can_be_finished(folder, monkeypatch, kind):
    labels = one_face(folder)
    labels.images.append(replace(labels.images[0], path=folder / "b.jpg"))
    write_bytes = Path.write_bytes

    def stop_at_the_second(path, content):
        if any(file.suffix != ".jpg" for file in path.parent.glob("a.*")):
            raise KeyboardInterrupt
        write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", stop_at_the_second)
        with pytest.raises(KeyboardInterrupt):
            save(labels, folder, kind)
    with pytest.raises(LabelError, match="has not finished writing"):
        read(folder / "out")
    assert len(list(read(save(labels, folder, kind)[0]).faces())) == 2


@pytest.mark.parametrize("kind", FORMATS)
def test_results_with_pose_depth_gaze_and_expressions_are_labels(folder, mesh_faces, kind):
    faces = replace(mesh_faces, landmarks=mesh_faces.landmarks / 4 + 1)
    (folder / "r.jsonl").write_text(json.dumps({"image": "a.jpg", "faces": faces.to_records()}))
    faces.to_pandas().assign(image="a.jpg").to_csv(folder / "r.csv")
    for results in ("r.jsonl", "r.csv"):
        back = list(read(save(read(folder / results), folder / results[2:], kind)[0]).faces())
        assert [face.model_labelled for face in back] == [True, True]
        assert_allclose([face.landmarks for face in back], faces.landmarks, atol=0.51)


def test_a_neighbour_keeps_its_scheme(folder):
    labels = one_face(folder)
    write(labels, folder / "set.csv")
    with pytest.raises(LabelError, match=r"is the scheme of .*set\.csv"):
        write(Labels(labels.images, Scheme.numbered(4)), folder / "set.xml")


def test_the_command_converts_and_spares_labelling_work(folder, cli):
    (folder / "a.pts").write_text("11 21\n31 41\n")
    target = folder / "labels.jsonl"
    assert cli("convert", folder, "-o", target).returncode == 0
    line = target.read_text()
    assert json.loads(line) == {"image": "a.jpg", "faces": [{"landmarks": [[10, 20], [30, 40]]}]}
    assert "is an input" in cli("convert", folder, "-o", target, "--overwrite").stderr
    assert "--overwrite" in cli("convert", folder / "a.pts", "-o", target).stderr
    assert target.read_text() == line
