import torch

from facepin.training.landmarks.refiner import Refiner
from facepin.training.loop import Schedule, fit

SIDE = 32


class CornerTask:
    """One point, guessed up to two pixels from the corner of a bright quadrant."""

    def __init__(self):
        self.net = Refiner(SIDE, margin=0.3, points=1)

    def misses(self, net):
        corners = 10 + 12 * torch.rand(64, 1, 2)
        x, y = (torch.arange(SIDE) - corners.mT + 0.5).clamp(0, 1).unbind(dim=1)
        pixels = (40 + 150 * y[:, :, None] * x[:, None])[..., None].repeat(1, 1, 1, 3)
        truth, step = (corners - (SIDE - 1) / 2) * 0.3 / SIDE, 0.3 / SIDE
        guesses = truth + step * (4 * torch.rand_like(truth) - 2)
        answers = net(pixels, torch.cat([guesses, torch.full((64, 1, 1), -4.0)], dim=2))
        return (answers[..., :2] - truth).norm(dim=2).mean() / step

    def loss(self):
        return self.misses(self.net)

    def validate(self, net):
        return float(self.misses(net).detach())


def test_it_learns_to_place_a_corner_within_a_pixel():
    torch.manual_seed(0)
    task = CornerTask()
    assert task.validate(task.net) > 1.3
    fit(task, Schedule(steps=400, learning_rate=0.02, validations=1))
    assert task.validate(task.net) < 0.3


def test_guesses_past_the_crop_are_kept():
    guesses = torch.tensor([[[-5.0, 9.0, -4.0], [0.7, -0.7, -3.0]]])
    assert torch.equal(Refiner(SIDE, 1, points=2)(torch.ones(1, SIDE, SIDE, 3), guesses), guesses)
