import numpy as np
import torch

from facepin.engine.model_file import ModelFile
from facepin.training.detection.verifier import (
    Candidates,
    VerifierNet,
    VerifierTask,
    export_verifier,
)
from facepin.training.loop import Schedule, fit


def test_it_learns_to_find_and_follow_a_square(tmp_path, finder):
    torch.manual_seed(0)
    shifts = torch.tensor([-4, 0, 4, 0])
    crops = torch.full((4, 40, 40, 3), 40, dtype=torch.uint8)
    for crop, shift in zip(crops[:3], shifts, strict=False):
        crop[10:30, 10 + shift : 30 + shift] = 220
    moves = shifts[:, None] * torch.tensor([0.05, 0, 0.05, 0])
    moves[3] = torch.nan
    examples = Candidates(crops, torch.tensor([0.7, 1, 0.7, 0]), moves)
    task = VerifierTask(VerifierNet(), examples, examples, 32)
    fit(task, Schedule(steps=150, validations=1))
    export_verifier(
        task.net, tmp_path / "v.onnx", task.samples(), finder.detector.verifier.settings
    )
    answers = ModelFile(tmp_path / "v.onnx").run(crops.numpy())[0]
    assert (answers[:, 0] > 0).tolist() == [True, True, True, False]
    np.testing.assert_allclose(answers[:3, 1:], moves[:3], atol=0.06)
