"""Refit the mesh's sense of what is covered, on many more covered faces. Nothing else changes.

That loss is a small part of the whole, and glare, which covers nothing, wears it down.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from facepin.training.landmarks.head_task import IBUG, HeadTask, cover_loss
from facepin.training.landmarks.net import mesh_net
from facepin.training.landmarks.task import Variation
from recipes.common import arguments, train
from recipes.landmarks.examples import FacePack

_VARIATION = Variation(covered=0.7, wrong_way_up=0)


class CoverTask(HeadTask):
    def batch_loss(self, answer, batch) -> Tensor:
        return cover_loss(answer.mesh, batch).mean()

    def validate(self, net: nn.Module) -> float:
        batches = (self.draw() for _ in range(4))
        return float(torch.stack([self.batch_loss(net(b.pixels), b) for b in batches]).mean())


def main() -> None:
    parser = arguments(__doc__, batch=512)
    parser.add_argument("weights", type=Path, help="the mesh's float weights")
    parser.add_argument("--seconds", type=float, default=180)
    options = parser.parse_args()
    faces, net = FacePack(options.pack, options.most), mesh_net().requires_grad_(False)
    net.load_state_dict(load_file(options.weights))
    # The loss reaches only those of their rows that say what is covered.
    net.mesh_head.votes.weight.requires_grad_(True)
    net.mesh_head.votes.bias.requires_grad_(True)
    examples = faces.mixed(mistakes=0, parts=0)
    task = CoverTask(net, IBUG, faces.bank, examples, examples, options.batch, _VARIATION)
    schedule = {"optimiser": "adam", "learning_rate": 0.02, "weight_decay": 0}
    train(task, options.out, "landmarker-mesh", options.seconds, **schedule)


if __name__ == "__main__":
    main()
