import numpy as np
import torch

from facepin.engine.model_file import ModelFile
from facepin.training.bank import Bank
from facepin.training.detection.verifier import export_verifier, fast_verifier
from facepin.training.loop import Schedule, fit
from recipes.detection.mining import Candidates
from recipes.detection.verifiers import VerifierTask


def test_it_learns_to_find_and_follow_a_square(tmp_path):
    torch.manual_seed(0)
    picture = np.full((60, 120, 3), 40, np.uint8)
    picture[20:40, 20:40] = 220
    shifts = torch.tensor([-4.0, 0, 4, 60])
    boxes = torch.tensor([-0.5, -0.5, 0.5, 0.5]) - shifts[:, None] * torch.tensor([0.05, 0] * 2)
    candidates = Candidates(
        images=torch.zeros(4, dtype=torch.long),
        centres=29.5 + torch.stack([shifts, torch.zeros(4)], dim=1),
        steps=torch.eye(2).repeat(4, 1, 1),
        sizes=torch.full((4,), 20.0),
        boxes=boxes,
        points=torch.full((4, 5, 2), torch.nan),
        overlaps=torch.tensor([0.67, 1, 0.67, 0]),
        known=torch.ones(4, dtype=torch.bool),
    )
    net, bank = fast_verifier(), Bank([picture], np.array, torch.device("cpu"))
    task = VerifierTask({"fast": net}, bank, candidates, candidates, 32)
    fit(task, Schedule(steps=200, validations=1))
    export_verifier(net, tmp_path / "v.onnx", task.samples("fast"))
    crops = np.array([picture[10:50, 10 + shift : 50 + shift] for shift in shifts.int().tolist()])
    logits, found, _ = ModelFile(tmp_path / "v.onnx").run(crops)
    assert (logits > 0).tolist() == [True, True, True, False]
    np.testing.assert_allclose(found[:3], boxes[:3], atol=0.08)
