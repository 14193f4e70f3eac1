from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import facepin
from facepin.classic.debevec import training as debevec
from facepin.classic.keypoint_cnns import training as keypoint_cnns
from facepin.classic.keypoint_cnns.augmentation import Augmentation
from facepin.classic.keypoint_cnns.data import Example, Split, split
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.classic.keypoint_cnns.recipes import RECIPES
from facepin.engine.loading import load_model
from facepin.media.images import save

IMM = facepin.Scheme.load("imm58")


@pytest.fixture(scope="module")
def face(astronaut, tmp_path_factory):
    path = tmp_path_factory.mktemp("faces") / "a.png"
    save(path, astronaut[:300, :400])
    return Example(path, facepin.find(path, landmarker="imm58", threads=1).landmarks[0], IMM)


def named(names):
    return [Example(Path(name), np.zeros((58, 2)), IMM) for name in names]


def test_imm_is_split_by_person():
    parts = split(named(f"{p:02}-{shot}m.jpg" for p in range(1, 41) for shot in range(1, 7)))
    people = [sorted({int(face.path.name[:2]) for face in part}) for part in parts]
    assert people == [list(range(1, 29)), list(range(29, 33)), list(range(33, 41))]


def test_other_labels_keep_a_photos_faces_together():
    parts = split(named(f"{i // 2}.jpg" for i in range(40)))
    assert [len(part) for part in parts] == [36, 4, 0]
    assert not {face.path for face in parts.train} & {face.path for face in parts.validation}


def test_flips_swap_sides_and_shifts_move_the_points(face, tmp_path):
    pixels = np.zeros((300, 400, 3), np.uint8)
    corners = [IMM.points.index(f"{side}_mouth_corner") for side in ("right", "left")]
    x, y = face.points[corners[0]].round().astype(int)
    pixels[y - 3 : y + 4, x - 3 : x + 4] = 255
    save(tmp_path / "spot.png", pixels)
    spot, rng, lit = replace(face, path=tmp_path / "spot.png"), np.random.default_rng(0), set()
    for _ in range(12):
        grey, points = Augmentation(shift=0.1, degrees=10, flips=True).apply(
            spot, GreyView(160, 120, 2), face.frame, face.points, IMM.mirror, rng
        )
        assert points[corners[0], 0] < points[corners[1], 0]
        lit.add(tuple(grey[round(y), round(x)] > 200 for x, y in points[corners].tolist()))
    assert lit == {(True, False), (False, True)}


@pytest.mark.parametrize(
    ("name", "points", "convolutions", "linears"),
    [
        ("nose", 1, 3, [(128, 1280), (64, 128), (2, 64)]),
        ("imm58", 58, 5, [(128, 384), (116, 128)]),
        ("resnet18", 68, 20, [(136, 512)]),
    ],
)
def test_the_papers_layers(name, points, convolutions, linears):
    recipe = RECIPES[name]["paper"]
    net = recipe.build(points, recipe.view).eval()
    shapes = [tuple(w.shape) for key, w in net.named_parameters() if "confidence" not in key]
    assert shapes[0][1] == 1
    assert sum(len(shape) == 4 for shape in shapes) == convolutions
    assert [shape for shape in shapes if len(shape) == 2] == linears
    assert net(torch.zeros(2, recipe.view.height, recipe.view.width))[0].shape == (2, points, 2)


@pytest.mark.parametrize(("name", "recipe"), [("nose", "paper"), ("imm58", "improved")])
def test_a_cnn_overfits_one_face(name, recipe, face, tmp_path):
    short = replace(RECIPES[name][recipe], epochs=90, augmentation=Augmentation(shift=0.02))
    keypoint_cnns.train(Split([face] * 2, [face], []), short, tmp_path / "m.onnx")
    landmarker = load_model("landmarker", tmp_path / "m.onnx", 1, "cpu")
    found = landmarker.locate(face.picture, face.frame).landmarks[0]
    expected = face.points if name == "imm58" else face.points[[52]]
    assert np.linalg.norm(found - expected, axis=1).mean() < 0.15 * face.eye_distance


def test_debevecs_network_overfits_one_face(face, tmp_path):
    recipe = replace(debevec.RECIPES["paper"], epochs=600)
    debevec.train(Split([face] * 32, [face], []), recipe, tmp_path / "m.onnx")
    landmarker = load_model("landmarker", tmp_path / "m.onnx", 1, "cpu")
    found = landmarker.locate(face.picture, face.frame).landmarks[0]
    assert np.linalg.norm(found - face.features, axis=1).max() < 0.2 * face.eye_distance


def test_negatives_keep_away_from_the_features():
    features = np.array([[36, 50], [60, 50], [48, 68], [48, 80]], np.float32)
    points = debevec.negative_points(features, 2000, np.random.default_rng(0))
    assert np.linalg.norm(points[:, None] - features, axis=2).min() >= debevec.NEGATIVES_BEYOND
    np.testing.assert_allclose([points.min(0), points.max(0)], [[0, 0], [95, 127]], atol=1)
