import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import facepin
from facepin import FacepinError, Faces, Scheme
from facepin.schemes import shipped_names


@pytest.fixture
def faces():
    points = np.arange(30).reshape(3, 5, 2)
    boxes = np.arange(12).reshape(3, 4)
    return Faces(boxes, [0.95, 0.6, 0.92], points, np.ones((3, 5)), Scheme.load("five"), [7, 8, 9])


def test_masks_indices_and_iteration(faces):
    assert faces[faces.scores > 0.9].ids.tolist() == [7, 9]
    assert faces[-1].box.tolist() == [8, 9, 10, 11]
    assert [face.id for face in faces] == [7, 8, 9]
    assert faces[:0].landmarks.shape == (0, 5, 2)
    assert faces.boxes.dtype == np.float32


def test_records_are_short_json(faces):
    assert json.loads(json.dumps(faces.to_records()))[1]["score"] == 0.6


def test_records_hold_the_optional_outputs_with_null_for_nan(mesh_faces):
    mesh_faces.landmarks[1, 3, 0] = np.nan
    first, second = json.loads(json.dumps(mesh_faces.to_records(), allow_nan=False))
    assert list(first)[4:] == ["pose", "gaze", "expressions", "depth"]
    assert (first["gaze"], second["gaze"]) == ([-10.13, 5], [None, None])
    assert second["expressions"] == {"=a": None, "jaw": 1}
    assert (second["pose"], first["depth"][2]) == ([0, 0, 90], -0.5)
    assert second["landmarks"][2:4] == [[120, 120.12], None]


def test_a_scheme_without_eyes_has_no_pose_to_store():
    faces = Faces([[0, 0, 9, 9]], [1], [[[4, 5]]], [[1]], Scheme.numbered(1))
    assert list(faces.to_records()[0]) == ["box", "score", "landmarks", "confidence"]
    assert list(faces.to_pandas())[-3:] == ["0_x", "0_y", "0_confidence"]


def test_to_pandas_has_a_row_a_face(mesh_faces, faces):
    table = mesh_faces.to_pandas()
    columns = ["face", "x1", "p1_y", "p2_depth", "roll", "gaze_pitch", "jaw"]
    assert table.loc[0, columns].tolist() == [0, 30, 0.38, -0.5, 0, 5, 0.75]
    assert table["gaze_yaw"].isna().tolist() == [False, True]
    assert table["id"].isna().all()
    assert faces.to_pandas()["id"].tolist() == [7, 8, 9]
    assert list(mesh_faces[:0].to_pandas()) == list(table)


def test_reprs_are_short(faces, mesh_faces):
    assert repr(faces) == "Faces(3 faces, 5 points of 'five')"
    assert repr(faces[1]) == "Face(id=8, box=[4, 5, 6, 7], score=0.60, 5 points of 'five')"
    assert repr(mesh_faces.scheme) == "Scheme('mesh', 478 points, 2 expressions)"
    assert repr(Faces.empty()) == "Faces(0 faces, no points)"


def test_jupyter_gets_a_short_table_in_which_names_stay_text(mesh_faces):
    named = replace(mesh_faces, scheme=replace(mesh_faces.scheme, name="<b>x</b>"))
    table = ElementTree.fromstring(named[[1] * 25]._repr_html_())
    header, *rows, rest = ([cell.text for cell in row] for row in table.iter("tr"))
    assert "<b>x</b>" in table.find("caption").text
    assert dict(zip(header, rows[0], strict=True))["roll"] == "90.0"
    assert (len(rows), rest) == (20, ["and 5 more"])


def test_one_face_does_what_faces_do(finder, portrait):
    faces = finder.find(portrait)
    (face,) = faces
    np.testing.assert_array_equal(face.pose, faces.pose[0])
    np.testing.assert_array_equal(face.five_points, faces.five_points[0])
    np.testing.assert_array_equal(facepin.align(portrait, face), facepin.align(portrait, faces)[0])
    for edit in (facepin.draw, facepin.anonymize):
        np.testing.assert_array_equal(edit(portrait, face), edit(portrait, faces))


def test_a_wrong_shape_is_named():
    with pytest.raises(FacepinError, match=r"scores of shape \(2,\), got \(3,\)"):
        Faces.from_boxes(np.zeros((2, 4)), np.zeros(3))


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_schemes_round_trip(name):
    scheme = Scheme.load(name)
    assert Scheme.from_dict(scheme.to_dict()) == scheme


def test_the_68_points_mirror_as_published():
    mirror = Scheme.load("ibug68").mirror
    pairs = {0: 16, 17: 26, 31: 35, 36: 45, 41: 46, 48: 54, 59: 55, 60: 64, 67: 65, 30: 30}
    assert {point: mirror[point] for point in pairs} == pairs


def test_a_scheme_may_be_a_list_of_names(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_bytes("\ufeffglabella\r\n\r\n menton \r\n".encode())
    assert Scheme.load(path) == Scheme("mine", ("glabella", "menton"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('["a", "a"]', "'a' twice"),
        ("[]", "no points"),
        ('{"points": ["a"], "mirror": [["a", "b"]]}', "refers to 'b'"),
        ('{"points": ["a", "b", "c"], "mirror": [["a", "b"], ["a", "c"]]}', "two mirror pairs"),
        ('{"points": ["a"], "mirrors": []}', "unknown key 'mirrors'"),
        ('{"points": ["a"], "edges": 3}', "pairs of point names"),
        ('{"points": ', "line 1"),
    ],
)
def test_a_faulty_scheme_is_explained(tmp_path, text, cause):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(FacepinError, match=f"s.json.*{cause}"):
        Scheme.load(tmp_path / "s.json")
