import json

import cv2
import numpy as np
import pytest

import facepin
from facepin import Scheme, datasets
from facepin.datasets import LabelledFace, LabelledImage, Labels
from facepin.engine.catalogue import model_path
from facepin.engine.detection.detector import CellDetector
from facepin.geometry import box_sides
from facepin.media.images import save
from facepin.training.tuning import detector, landmarker
from facepin.training.tuning.detector import verifier_hinders
from facepin.training.tuning.landmarker import fit_weights

NAMES = ["forehead", "right_cheek", "left_cheek"]


def new_points(known):
    """Three points that the 68 lack; the first lies outside them."""
    forehead = known[27] + 0.4 * (known[27] - known[8])
    return np.stack([forehead, (known[2] + known[31]) / 2, (known[14] + known[35]) / 2])


@pytest.fixture
def folder(tmp_path, finder, portrait, astronaut):
    lines = []
    for i in range(10):
        matrix = cv2.getRotationMatrix2D((256, 200), 6 * i - 30, 0.7 + 0.04 * i)
        pixels = cv2.warpAffine((portrait, astronaut)[i % 2], matrix, (512, 512))
        save(tmp_path / f"{i}.jpg", pixels)
        face = finder.find(pixels)[0]
        points = new_points(face.landmarks).tolist()
        points[1] = None if i == 3 else points[1]
        label = {"box": face.box.tolist(), "landmarks": points}
        lines.append(json.dumps({"image": f"{i}.jpg", "faces": [label]}))
    (tmp_path / "labels.jsonl").write_text("\n".join(lines))
    (tmp_path / "cheeks.json").write_text(json.dumps({"points": NAMES, "mirror": [NAMES[1:]]}))
    return tmp_path


def test_a_weighted_sum_of_known_points_is_recovered():
    random = np.random.default_rng(0)
    shape = random.normal(0, 0.3, (546, 2)) @ [1, 1j]
    known = shape + random.normal(0, 0.03, (2000, 546, 2)) @ [1, 1j]
    wanted = 0.3 * known[:, 5:6] + 0.7 * known[:, 9:10]
    weights, _ = fit_weights(known, np.where(np.arange(2000)[:, None] % 2, wanted, np.nan), 2000)
    assert weights.sum() == pytest.approx(1, abs=1e-4)
    assert abs(known @ weights - wanted).mean() < 0.01


def test_a_new_scheme_is_learnt_and_runs_everywhere(cli, folder, finder, portrait):
    model = folder / "cheeks.onnx"
    options = "--scheme", folder / "cheeks.json", "--minutes", 0.1, "--curves", folder / "c.png"
    result = cli("train", "landmarks", folder / "labels.jsonl", "-o", model, *options)
    assert result.returncode == 0, result.stderr
    assert "1 held out" in result.stdout
    assert (folder / "c.png").exists()
    assert not list(folder.glob("*.checkpoint"))
    unseen = np.rot90(portrait)
    tuned = facepin.Finder(landmarker=model)
    faces = tuned.find(unseen)
    assert faces.scheme.points == tuple(NAMES)
    assert np.abs(faces.landmarks[0] - new_points(finder.find(unseen).landmarks[0])).mean() < 4
    tracker = facepin.Tracker(tuned)
    assert [tracker.update(portrait, i / 25).ids.tolist() for i in range(3)] == [
        tracker.update(portrait, 0.12).ids.tolist()
    ] * 3


def test_the_network_learns_what_no_sum_of_points_can(monkeypatch, tmp_path, finder, portrait):
    """A point that lies elsewhere on the cheek when the forehead has a mark."""
    monkeypatch.setattr(landmarker, "BASE_STEPS", 120)
    monkeypatch.setattr(landmarker, "STEPS_A_FACE", 0)
    (face,), images = finder.find(portrait), []
    marked = cv2.circle(portrait.copy(), (265, 140), 35, (0, 255, 0), cv2.FILLED)
    for i, (pixels, drop) in enumerate([(portrait, 0), (marked, 12)] * 3):
        save(path := tmp_path / f"{i}.jpg", pixels)
        point = face.landmarks[[2, 31]].mean(axis=0, keepdims=True) + np.float32([0, drop])
        images.append(LabelledImage(path, [LabelledFace(face.box, point)]))
    labels = Labels(images, Scheme("cheek", ("cheek",)))
    outcome, _ = landmarker.train_landmarker(labels, tmp_path / "cheek.onnx")
    assert outcome.after < 0.6 * outcome.before


def test_the_detector_learns_another_kind_of_box(monkeypatch, folder, finder, portrait):
    monkeypatch.setattr(detector, "BASE_STEPS", 40)
    labels, model = datasets.read(folder / "labels.jsonl"), folder / "mine.onnx"
    for face in labels.faces():
        face.box += np.multiply([-0.2, 0, 0.2, 0], face.box[2] - face.box[0])
    detector.train_detector(labels, model)
    shipped, tuned = finder.find(portrait).boxes, facepin.find(portrait, detector=model).boxes
    assert len(tuned) == 1
    assert box_sides(tuned)[0, 0] > 1.1 * box_sides(shipped)[0, 0]


def test_a_tuned_detector_carries_its_verifier(cli, folder, finder, portrait):
    model = folder / "mine.onnx"
    result = cli("train", "detector", folder / "labels.jsonl", "-o", model, "--minutes", 0.02)
    assert result.returncode == 0, result.stderr
    assert len(facepin.find(portrait, detector=model)) == 1
    assert facepin.Finder(model).detector.verifier.content == finder.detector.verifier.content


@pytest.mark.parametrize(("scores", "hinders"), [([0.2, 0.9], True), ([0.9, 0.2], False)])
def test_a_verifier_that_overrules_the_labels_is_noticed(monkeypatch, scores, hinders):
    boxes = np.array([[0, 0, 20, 20], [40, 0, 60, 20]], np.float32)
    searched = facepin.Faces.from_boxes(boxes, [0.6, 0.5])
    monkeypatch.setattr(CellDetector, "search", lambda *_: searched)
    monkeypatch.setattr(CellDetector, "detect", lambda *_: facepin.Faces.from_boxes(boxes, scores))
    photo = np.zeros((30, 70, 3), np.uint8), LabelledImage("a.jpg", [LabelledFace(boxes[0])])
    assert verifier_hinders(model_path("detector", "fast"), [photo]) == hinders


def test_unconfirmed_labels_are_not_trained_on(cli, folder):
    found = folder / "found.jsonl"
    cli("find", folder / "0.jpg", "-o", found)
    result = cli("train", "landmarks", found, "-o", folder / "m.onnx")
    assert result.returncode == 1
    assert "--unconfirmed" in result.stderr


def test_an_input_is_never_the_output(cli, folder):
    labels = folder / "labels.jsonl"
    before = labels.read_bytes()
    assert "is an input" in cli("train", "landmarks", labels, "-o", labels).stderr
    assert labels.read_bytes() == before
