import json
import re
import shutil

import pytest
from typer.testing import CliRunner

import facepin
from facepin.cli.commands import app
from facepin.engine import catalogue
from facepin.media.images import save


def run(*arguments):
    """In this process, which spares each test the import of PyTorch."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def labels(portrait, astronaut, tmp_path_factory):
    """Named as IMM's photos are, so that the last two are the test set."""
    folder, lines = tmp_path_factory.mktemp("imm"), []
    for person in (1, 2, 3, 29, 33, 34):
        pixels, name = (portrait, astronaut)[person % 2], f"{person:02}-1f.jpg"
        save(folder / name, pixels)
        points = facepin.find(pixels, landmarker="imm58", threads=1).landmarks[0]
        lines.append(json.dumps({"image": name, "faces": [{"landmarks": points.tolist()}]}))
    (folder / "labels.jsonl").write_text("\n".join(lines))
    return folder / "labels.jsonl"


@pytest.mark.parametrize(("network", "count"), [("debevec", 4), ("nose", 1), ("resnet18", 58)])
def test_a_trained_model_is_a_landmarker(network, count, labels, astronaut, tmp_path):
    run("train", network, labels, "-o", tmp_path / "m.onnx", "--recipe", "paper", "--effort", 0.05)
    faces = facepin.find(astronaut, landmarker=tmp_path / "m.onnx", threads=1)
    assert faces.landmarks[0].shape == (count, 2)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("debevec", ["8 negatives", "30% noise", "60 degrees", "another collection", "both"]),
        ("imm58", ["paper, worst", "improved, best", "First-layer filters", "head tilt"]),
    ],
)
def test_a_study_writes_one_whole_page(name, phrases, labels, tmp_path):
    more = ["--other", labels, "--varied", labels] if name == "debevec" else []
    run("study", name, labels, "-o", tmp_path / "r.html", "--effort", 0.004, *more)
    page = (tmp_path / "r.html").read_text()
    assert [phrase for phrase in phrases if phrase not in page] == []
    assert set(re.findall(r'src="(\w+)', page)) == {"data"}
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


def test_robustness_takes_a_users_model_under_any_name(labels, tmp_path):
    own = shutil.copy(catalogue.model_path("landmarker", "nose"), tmp_path / "<b>$^$.onnx")
    models = "--landmarker", own, "--landmarker", "debevec"
    run("study", "robustness", labels, "-o", tmp_path / "r.html", *models)
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;$^$.onnx" in page
    assert "<b>" not in page
    clean = re.search(r"<td>clean</td><td>(.*?)</td>", page)[1]
    upside_down = re.search(r"<td>rotation 180.*?</td><td>(.*?)</td>", page)[1]
    assert float(clean) < 0.2
    assert float(clean) < float(upside_down)


def test_the_labels_are_never_the_output(labels, cli):
    before = labels.read_bytes()
    result = cli("train", "nose", labels, "-o", labels)
    assert result.returncode == 1
    assert "is an input" in result.stderr
    assert labels.read_bytes() == before


@pytest.mark.parametrize(
    ("command", "change", "message"),
    [
        ("train", lambda lines: lines[:1], "at least 3 photos"),
        ("study", lambda lines: lines[:4], "--test"),
        ("train", lambda lines: [re.sub(r"\[\[.*?\], ", "[", x) for x in lines], "which points"),
    ],
)
def test_unfit_labels_leave_the_old_output(command, change, message, labels, tmp_path):
    unfit = labels.with_name("unfit.jsonl")
    unfit.write_text("\n".join(change(labels.read_text().splitlines())))
    output = tmp_path / ("old.onnx" if command == "train" else "old.html")
    output.write_text("old")
    with pytest.raises(facepin.FacepinError, match=message):
        run(command, "imm58", unfit, "-o", output, "--overwrite")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
