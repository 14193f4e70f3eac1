import json

import numpy as np
import pytest
import torch

from facepin.classic.rowley import RowleyDetector
from facepin.classic.rowley.preprocessing import preprocess
from facepin.classic.rowley.pyramid import grey
from facepin.classic.rowley.training import faces, recipe
from facepin.classic.rowley.training.bootstrap import Bootstrap
from facepin.classic.rowley.training.networks import FieldNetworks
from facepin.geometry import Similarity
from facepin.media.images import save
from facepin.media.picture import Picture

FIVE = np.float32([[204, 101], [247, 103], [224, 127], [202, 140], [245, 143]])


@pytest.fixture
def data(tmp_path, astronaut):
    save(tmp_path / "face.png", astronaut[:256])
    save(tmp_path / "suit.png", astronaut[300:460, 100:260])
    face = {"image": "../face.png", "faces": [{"landmarks": FIVE.tolist()}]}
    lines = dict.fromkeys(recipe.FACE_SETS, face) | {
        "scenery": {"image": "../suit.png", "faces": []}
    }
    for name, line in lines.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "labels.jsonl").write_text(f"{json.dumps(line)}\n" * 2)
    return tmp_path


def test_alignment_recovers_a_known_transform():
    known = Similarity(np.complex64([30 - 8j]), np.complex64([1.5 * np.exp(0.4j)]))
    expected, got = (
        known @ faces.frontal_frames(FIVE[None]),
        faces.frontal_frames(known.apply(FIVE)),
    )
    np.testing.assert_allclose(
        [got.centres, got.axes], [expected.centres, expected.axes], rtol=1e-4
    )


def test_small_turned_and_half_labelled_faces_are_left_out():
    turned, partial = FIVE.copy(), FIVE.copy()
    turned[2, 0], partial[0] = 250, np.nan
    assert len(faces.frontal_frames(np.stack([FIVE, FIVE / 8, turned, partial]))) == 1


@pytest.mark.parametrize(("side", "least", "most"), [(20, 0.3, 0.6), (30, 4, 5.1)])
def test_variants_shift_a_face_as_far_as_the_paper_says(side, least, most):
    patch = np.zeros((1, faces.PATCH_SIDE, faces.PATCH_SIDE), np.uint8)
    patch[:, 37:43, 37:43] = 255
    windows = faces.variants(patch, side, np.random.default_rng(0))
    assert windows.shape == (15, side, side)
    spots = np.maximum(windows - windows.mean((1, 2), keepdims=True) - 20, 0)
    shifts = (spots * (np.arange(side) - (side - 1) / 2)).sum((1, 2)) / spots.sum((1, 2))
    assert least < abs(shifts).max() < most


@pytest.mark.parametrize(("bias", "added"), [(50, 250), (-50, 0)])
def test_the_bootstrap_adds_up_to_250_false_detections(astronaut, bias, added):
    net, window = FieldNetworks(20, 2, 2), np.zeros((1, 20, 20), np.uint8)
    net.output_biases.data = torch.tensor([bias, -50.0])
    random = np.random.default_rng(0)
    task = Bootstrap(net, window, iter([]), (window, window), random, stride=4, face_weight=1)
    task.collect_false_detections(grey(astronaut[:100, :100]))
    assert [len(own) for own in task.non_faces] == [1000 + added, 1000]


def test_the_command_learns_one_face_and_writes_both_models(cli, data, astronaut):
    result = cli("train", "rowley", data, "-o", data / "m.onnx", "--effort", 0.002, "--copies", 2)
    assert result.returncode == 0, result.stderr
    full, fast = (RowleyDetector.load(data / name) for name in ("m.onnx", "m-fast.onnx"))
    assert full.candidate_network is None
    assert fast.candidate_network.side == 30
    face = grey(Picture(astronaut).crops(faces.frontal_frames(FIVE[None]), 20)[0])
    outputs = full.all_networks.outputs(np.stack([face, grey(astronaut)[350:370, 150:170]]))
    assert (outputs[:, 0] > 0).all()
    assert (outputs[:, 1] < 0).all()
    by_graph = full.file.run(preprocess(face[None]).astype(np.float32))[0]
    np.testing.assert_allclose(by_graph[0], outputs[:, 0], atol=2e-3)


def test_a_missing_set_is_named_and_nothing_is_written(cli, data):
    (data / "scenery" / "labels.jsonl").unlink()
    result = cli("train", "rowley", data, "-o", data / "m.onnx")
    assert result.returncode == 1
    assert "scenery" in result.stderr
    assert not list(data.glob("*.onnx"))
