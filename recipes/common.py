"""What the training recipes share."""

import argparse
from pathlib import Path

import torch
from torch import nn

from facepin.training.curves import loss_curves
from facepin.training.loop import Schedule, Task, fit, save_weights


def arguments(description: str, batch: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("pack", type=Path, help="the folder of training data")
    parser.add_argument("out", type=Path, help="a folder for checkpoints and results")
    parser.add_argument("--batch", type=int, default=batch if torch.cuda.is_available() else 32)
    parser.add_argument("--most", type=int, help="pictures from each set, to save memory")
    return parser


def train(task: Task, out: Path, name: str, seconds: float, **schedule) -> None:
    """Run or resume, then write `name`.safetensors and its loss curves."""
    if torch.cuda.is_available():
        torch._dynamo.config.recompile_limit = 64  # one for each size of crop and batch
        for net in task.net.values() if isinstance(task.net, nn.ModuleDict) else [task.net]:
            net.compile(dynamic=False)
    plan = Schedule(seconds, warm_up=200, cuda_graph=True, **schedule)
    history = fit(task, plan, out / f"{name}.checkpoint", name)
    save_weights(task.net, out / f"{name}.safetensors", half=True)
    loss_curves(history).savefig(out / f"{name}.png")
