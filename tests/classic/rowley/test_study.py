import json
import re

import numpy as np

from facepin.classic.rowley import study as rowley
from facepin.classic.rowley import study_systems as rowley_systems
from facepin.media.images import save
from facepin.media.picture import resize

SIX = [[102, 50], [123, 51], [112, 63], [101, 70], [112, 72], [122, 71]]


def test_noise_sensitivity_finds_the_region_that_matters():
    class LooksAtOnePixel:
        def run(self, windows):
            return [1 - windows[:, 5, 14, None] / 128]

    errors = rowley.noise_sensitivity(LooksAtOnePixel(), np.zeros((9, 20, 20), np.uint8))
    assert np.argwhere(errors).tolist() == [[0, 2, 7]]


def test_the_report_has_every_system_and_picture(cli, astronaut, tmp_path):
    save(tmp_path / "a&b.png", resize(astronaut, 256, 256)[:128])
    save(tmp_path / "head.png", astronaut[:256])
    labelled = {"image": "../a&b.png", "faces": [{"landmarks": SIX}]}
    head = {"image": "../head.png", "faces": [{"box": [178, 65, 272, 175], "pan": 0, "tilt": 0}]}
    for name, line in zip(rowley.SETS, [labelled, labelled, head], strict=True):
        (tmp_path / name).mkdir()
        (tmp_path / name / "labels.jsonl").write_text(json.dumps(line))
    result = cli("study", "rowley", tmp_path, "-o", tmp_path / "study.html")
    assert result.returncode == 0, result.stderr
    page = (tmp_path / "study.html").read_text()
    for name in [*rowley_systems.SYSTEMS, rowley_systems.FAST, rowley_systems.MODERN]:
        assert f"<td>{name}</td><td>100.0%</td>" in page
    assert "<td>rowley</td><td>100%</td>" in page
    assert re.findall(r'src="(\w+):', page) == ["data"] * 5
    assert "a&amp;b.png" in page
