"""What the train commands do before and round the training itself."""

import json
import resource

import pytest
from typer.testing import CliRunner

from facepin.cli.commands import app
from facepin.errors import FacepinError
from facepin.media.images import save


@pytest.fixture
def labels(tmp_path, portrait, finder):
    save(tmp_path / "a.jpg", portrait)
    face = {"landmarks": finder.find(portrait).landmarks[0].tolist()}
    records = [{"image": name, "faces": [face]} for name in ("a.jpg", "gone.jpg")]
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "labels.jsonl"


@pytest.mark.parametrize(
    ("command", "existing"),
    [
        *[(f"train {name} -o m.onnx", "m.onnx") for name in ("landmarks", "detector", "rowley")],
        *[(f"train {name} -o m.onnx", "m.onnx") for name in ("debevec", "nose", "resnet18")],
        ("train rowley -o m.onnx", "m-fast.onnx"),
        ("train landmarks -o m.onnx --curves c.png", "c.png"),
        ("study imm58 --models .", "imm58-paper.onnx"),
    ],
)
def test_nothing_is_replaced_unasked(labels, monkeypatch, command, existing):
    monkeypatch.chdir(labels.parent)
    labels.with_name(existing).write_text("hours of work")
    with pytest.raises(FacepinError, match=f"{existing} exists.*--overwrite"):
        CliRunner().invoke(app, [*command.split(), str(labels)], catch_exceptions=False)
    assert labels.with_name(existing).read_text() == "hours of work"


def test_training_goes_on_without_a_missing_photo_and_explains_a_failed_write(labels, cli):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    model = labels.with_name("m.onnx")
    model.write_text("old")
    options = "-o", model, "--overwrite", "--minutes", 0.01
    result = cli("train", "landmarks", labels, *options, preexec_fn=limit_file_size)
    assert "gone.jpg is labelled, but is not there" in result.stderr
    assert "File too large" in result.stderr.splitlines()[-1]
    assert (result.returncode, model.read_text()) == (1, "old")
