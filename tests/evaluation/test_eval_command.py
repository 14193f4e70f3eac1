import json

import numpy as np
import pytest

from facepin import Faces, Scheme
from facepin.datasets import LabelledFace, LabelledImage, Labels, write
from facepin.errors import LabelError
from facepin.evaluation.scoring import evaluate
from facepin.media.images import save

SCHEME = Scheme.from_dict(["<b>x</b>", "chin"])
BOX, POINTS = np.float32([100, 100, 200, 200]), np.float32([[150, 140], [150, 190]])


def labelled(folder, *faces_by_picture, scheme=SCHEME):
    images = [LabelledImage(folder / f"{i}.jpg", list(f)) for i, f in enumerate(faces_by_picture)]
    return Labels(images, scheme)


def test_results_from_another_machine_are_scored_and_reported(tmp_path, portrait, cli):
    for name in ("0.jpg", "1.jpg"):
        save(tmp_path / name, portrait)
    face, proposal = LabelledFace(BOX, POINTS, ("$a^$",)), LabelledFace(BOX, POINTS, None, True)
    write(labelled(tmp_path, [face], [face], [proposal]), tmp_path / "labels.jsonl")
    found = {"box": BOX.tolist(), "score": 0.9, "landmarks": [[153, 144], [150, 191]]}
    (tmp_path / "found.jsonl").write_text(json.dumps({"image": "/far/0.jpg", "faces": [found]}))
    outputs = ["-o", tmp_path / "e.json", "-o", tmp_path / "e.html"]
    result = cli("eval", tmp_path, "--found", tmp_path / "found.jsonl", *outputs)
    assert "3.00" in result.stdout
    assert "Model-labelled faces left out" in result.stdout
    data = json.loads((tmp_path / "e.json").read_text())
    points = {"<b>x</b>": 5, "chin": 1}
    expected = {"faces": 2, "missed": 1, "nme": 3, "failed": 50, "auc": 35, "points": points}
    assert data["landmarks"] == {"$a^$": expected}
    assert data["boxes"] == {"$a^$": {"faces": 2, "found": 1, "false": 0, "ap": 50}}
    page = (tmp_path / "e.html").read_text()
    assert page.count('<img src="data:') == 6  # two curves, two faces, a picture and the points
    assert "<b>" not in page
    assert "That length is 100 px in the median face here, so 1% is 1.0 px." in page
    assert all(f"<dt>{term}" in page for term in ("NME", "AUC", "AP"))
    assert "<td>chin</td><td>1</td><td>1.00</td>" in page


def test_a_missing_photo_is_named_and_captions_keep_their_folders(tmp_path, portrait, cli):
    names = ["ann/1.jpg", "bob/1.jpg", "bob/gone.jpg"]
    for name in names[:2]:
        save(tmp_path / name, portrait)
    images = [LabelledImage(tmp_path / name, [LabelledFace(BOX)]) for name in names]
    write(Labels(images, Scheme.numbered(0)), tmp_path / "labels.jsonl")
    result = cli("eval", tmp_path, "-o", tmp_path / "e.html")
    assert "gone.jpg is labelled, but is not there" in result.stderr
    assert "pictures 2," in result.stdout
    assert "false: bob/1.jpg</figcaption>" in (tmp_path / "e.html").read_text()


def test_a_false_detection_counts_only_against_its_own_split(tmp_path):
    labels = labelled(tmp_path, *([LabelledFace(BOX, sets=(name,))] for name in ("train", "val")))
    found = [Faces.from_boxes([BOX + 500], [0.9]), Faces.from_boxes([BOX], [0.5])]
    scores = evaluate(labels, found, found[0].scheme).box_scores()
    assert (scores["train"].ap, scores["val"].ap) == (0, 1)


def test_a_model_agrees_with_its_own_output(tmp_path, portrait, cli):
    save(tmp_path / "a.png", portrait)
    (tmp_path / "labels.jsonl").write_text(cli("find", tmp_path).stdout)
    assert "is model-labelled" in cli("eval", tmp_path).stderr
    cli("eval", tmp_path, "--unconfirmed", "-o", tmp_path / "e.json")
    data = json.loads((tmp_path / "e.json").read_text())
    assert data["norm"] == "eyes"
    assert data["landmarks"]["all"]["nme"] < 0.05
    assert data["boxes"]["all"]["ap"] == 100


def test_five_labelled_points_are_scored_from_68(tmp_path):
    points = np.random.default_rng(0).uniform(0, 99, (1, 68, 2))
    faces = Faces([BOX], [1], points, np.ones((1, 68)), Scheme.load("ibug68"))
    labels = labelled(
        tmp_path, [LabelledFace(None, faces.five_points[0])], scheme=Scheme.load("five")
    )
    assert evaluate(labels, [faces], faces.scheme).landmark_scores()["all"].nme == 0


def test_a_nose_model_is_scored_on_the_nose_by_the_whole_label_s_size(tmp_path):
    five = np.float32([[0, 0], [100, 0], [50, 50], [0, 100], [100, 100]])
    labels = labelled(tmp_path, [LabelledFace(None, five)], scheme=Scheme.load("five"))
    faces = Faces([BOX], [1], [[[53, 54]]], [[1]], Scheme.load("nose"))
    result = evaluate(labels, [faces], faces.scheme)
    assert result.scheme.points == ("nose_tip",)
    assert result.landmark_scores()["all"].nme == pytest.approx(0.05)


def test_boxes_that_are_only_the_points_extent_are_not_scored(tmp_path):
    labels = labelled(tmp_path, [LabelledFace(POINTS.ravel(), POINTS)])
    result = evaluate(labels, [Faces.empty(SCHEME)], SCHEME)
    assert result.box_scores() == {}
    assert result.landmark_scores()["all"].missed == 1


def test_a_model_for_other_points_is_refused(tmp_path):
    with pytest.raises(LabelError, match="give a --landmarker"):
        evaluate(labelled(tmp_path, [LabelledFace(None, POINTS)]), [], Scheme.load("ibug68"))


def test_figures_replace_only_earlier_figures(tmp_path, portrait, cli):
    save(tmp_path / "0.jpg", portrait)
    labels = labelled(tmp_path, [LabelledFace(BOX, POINTS)])
    for name in ("labels.jsonl", "coco.json"):
        write(labels, tmp_path / name)
    command = ["eval", tmp_path, "--found", tmp_path / "labels.jsonl", "-o"]
    before = (tmp_path / "coco.json").read_bytes()
    assert "may hold labels" in cli(*command, tmp_path / "coco.json").stderr
    assert (tmp_path / "coco.json").read_bytes() == before
    assert [cli(*command, tmp_path / "e.json").returncode for _ in range(2)] == [0, 0]
