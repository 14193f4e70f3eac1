import json

import numpy as np
import pytest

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
