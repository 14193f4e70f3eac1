import numpy as np
import pytest
import torch
from torch import nn

from facepin import FacepinError
from facepin.engine.model_file import ModelFile
from facepin.training.export import export
from facepin.training.layers import PatchStem, TopDown, for_export, stage
from facepin.training.loop import Schedule, fit


class Memorise:
    """Eight random pictures, each with a number to learn."""

    def __init__(self, interrupt_at=None):
        torch.manual_seed(0)
        layers = PatchStem(16), stage(16, 16, 2), nn.Flatten(), nn.Linear(64, 1)
        self.net = nn.Sequential(*layers)
        self.pixels, self.goals = torch.randint(256, (8, 16, 16, 3)).float(), torch.randn(8, 1)
        self.calls, self.interrupt_at = 0, interrupt_at

    def loss(self):
        self.calls += 1
        if self.calls == self.interrupt_at:
            raise KeyboardInterrupt
        return (self.net(self.pixels) - self.goals).square().mean()

    def validate(self, net):
        return float((net(self.pixels) - self.goals).square().mean())


@pytest.mark.parametrize("optimiser", ["muon", "adam", "sgd"])
def test_a_tiny_set_is_overfitted(optimiser):
    history = fit(Memorise(), Schedule(steps=150, optimiser=optimiser, learning_rate=0.01))
    assert history.steps[-1] == 150
    assert history.validation[-1] < 0.02


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path):
    schedule, checkpoint = Schedule(steps=100, learning_rate=0.01), tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        fit(Memorise(interrupt_at=65), schedule, checkpoint)
    task = Memorise()
    history = fit(task, schedule, checkpoint)
    assert task.calls == 36
    assert history.validation[-1] < 0.05


def test_a_damaged_checkpoint_is_explained(tmp_path):
    (tmp_path / "run").write_bytes(b"not weights")
    with pytest.raises(FacepinError, match="delete it"):
        fit(Memorise(), Schedule(steps=1), tmp_path / "run")


def test_baking_changes_nothing():
    torch.manual_seed(0)
    net, coarse, fine = TopDown(8, 4).eval(), torch.randn(2, 8, 3, 5), torch.randn(2, 4, 6, 10)
    assert torch.allclose(
        for_export(nn.Sequential(net))[0](coarse, fine), net(coarse, fine), atol=1e-5
    )


def test_export_is_checked_against_the_network(tmp_path):
    task, path = Memorise(), tmp_path / "net.onnx"
    fit(task, Schedule(steps=100, learning_rate=0.01))
    pixels = task.pixels.numpy().astype(np.uint8)
    with pytest.raises(FacepinError, match="off the trained one"):
        export(for_export(task.net), path, {}, [pixels], from_pixels=True, tolerance=1e-9)
    assert not list(tmp_path.iterdir())
    export(for_export(task.net), path, {"kind": "toy"}, [pixels], from_pixels=True)
    file = ModelFile(path)
    assert file.metadata == {"format": 2, "kind": "toy"}
    assert file.run(pixels)[0] == pytest.approx(task.goals.numpy(), abs=0.4)


def test_a_frozen_layer_keeps_its_statistics():
    task = Memorise()
    frozen, live = task.net[0].norm.requires_grad_(False), task.net[1][0][1]
    fit(task, Schedule(steps=5))
    assert not frozen.running_mean.any()
    assert live.running_mean.any()
