"""The one training loop."""

import copy
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Protocol

import torch
from rich.console import Console
from rich.progress import Progress
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from facepin.errors import FacepinError
from facepin.files import atomic
from facepin.training.muon import Muon, low_precision

_PLAIN_STEPS = 3  # before a CUDA graph is recorded


class Task(Protocol):
    @property
    def net(self) -> nn.Module: ...

    def loss(self) -> Tensor:
        """The loss of `net` on a fresh batch."""

    def validate(self, net: nn.Module) -> float:
        """The error of `net`, the averaged copy, on held-out data. Lower is better."""


def warm_then_fall(progress: float) -> float:
    return min(0.02 + progress / 0.02, 1.0, (1 - progress) / 0.7)


@dataclass(frozen=True)
class Schedule:
    """A run ends at `seconds` or at `steps`, whichever comes first."""

    seconds: float = float("inf")
    steps: float = float("inf")
    optimiser: Literal["muon", "adam", "sgd"] = "muon"
    learning_rate: float = 3e-3
    rate_curve: Callable[[float], float] = warm_then_fall
    """The rate's factor at each fraction of the run."""
    warm_up: int = 0
    """Steps over which the rate rises, after a start or a resume."""
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    """For parameters whose names start so; the first match counts."""
    weight_decay: float = 0.05
    ema_decay: float = 0.998
    """How much of the averaged weights each step keeps; 0 turns averaging off."""
    validations: int = 10
    keep_best: bool = False
    """End with the weights that validated best, not the last."""
    mixed_precision: bool = True
    cuda_graph: bool = False
    """On CUDA, record one step and replay it. The task must then never wait for the device."""


@dataclass
class History:
    """One entry for each validation."""

    steps: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)


def fit(
    task: Task, schedule: Schedule, checkpoint: Path | None = None, title: str = "training"
) -> History:
    """Train `task.net`, leaving it with the averaged weights, in evaluation mode.

    `checkpoint` is written at each validation and on Ctrl-C. If it exists, the run goes on from it.
    """
    net = task.net
    nets = nn.ModuleDict({"live": net, "mean": copy.deepcopy(net).eval()})
    if schedule.keep_best:
        nets["best"] = copy.deepcopy(net)
    history = _resume(checkpoint, nets) if checkpoint and checkpoint.exists() else History()
    stepper = _Stepper(task, schedule, nets["mean"])
    _set_training_mode(net)
    stepper.prepare()
    steps, earlier = (history.steps[-1], history.seconds[-1]) if history.steps else (0, 0.0)
    started, console = time.monotonic() - earlier, Console(stderr=True)

    def progress() -> float:
        return max(steps / schedule.steps, (time.monotonic() - started) / schedule.seconds)

    def record() -> None:
        with torch.no_grad():
            error = task.validate(nets["mean"])
        if schedule.keep_best and error <= min(history.validation, default=error):
            nets["best"].load_state_dict(nets["mean"].state_dict())
        history.steps.append(steps)
        history.seconds.append(time.monotonic() - started)
        history.training.append(stepper.take_mean_loss())
        history.validation.append(error)
        if checkpoint:
            save_weights(nets, checkpoint, {"history": json.dumps(asdict(history))})
        loss = history.training[-1]
        console.print(
            f"{title}: step {steps}, loss {loss:.4g}, validation {error:.4g}", markup=False
        )

    with Progress(console=console, transient=True) as bar:
        row = bar.add_task(title, total=1)
        try:
            while (done := progress()) < 1:
                validations_done = int(done * schedule.validations + 1e-9)
                next_validation = min(1, (validations_done + 1) / schedule.validations)
                while done < next_validation:
                    # Early on the average would be mostly the untrained start.
                    ema_decay = min(schedule.ema_decay, steps / (steps + 9))
                    stepper.step(schedule.rate_curve(done), ema_decay)
                    steps += 1
                    done = progress()
                    bar.update(row, completed=done)
                record()
        except KeyboardInterrupt:
            record()
            raise
    net.load_state_dict(nets["best" if schedule.keep_best else "mean"].state_dict())
    net.eval()
    return history


def save_weights(
    net: nn.Module, path: Path, metadata: dict[str, str] | None = None, *, half: bool = False
) -> None:
    """`half` stores the matrices, which are nearly all of the size, in 16 bits."""
    tensors = {
        name: (value.half() if half and value.ndim > 1 else value).cpu().contiguous().clone()
        for name, value in net.state_dict().items()
    }
    with atomic(path) as draft:
        draft.write_bytes(save(tensors, metadata))  # `save_file` hides a full disk's OSError


def _set_training_mode(net: nn.Module) -> None:
    net.train()
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
            layer.eval()  # a frozen layer keeps its statistics too


def _resume(checkpoint: Path, nets: nn.Module) -> History:
    try:
        with safe_open(checkpoint, "pt") as file:
            nets.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
            return History(**json.loads(file.metadata()["history"]))
    except (SafetensorError, RuntimeError, KeyError, TypeError) as error:
        raise FacepinError(
            f"{checkpoint} is damaged or belongs to another run: delete it to start afresh"
        ) from error


class _Stepper:
    """One optimisation step. What varies is held in tensors, so that a CUDA graph can replay it."""

    def __init__(self, task: Task, schedule: Schedule, mean: nn.Module) -> None:
        self._task, self._schedule = task, schedule
        self._device = next(task.net.parameters()).device
        self._graphed = schedule.cuda_graph and self._device.type == "cuda"
        self._graph: torch.cuda.CUDAGraph | None = None
        self._rates: dict[float, Tensor] = {}
        self._optimisers = self._make_optimisers()
        self._pairs = [
            (averaged, live)
            for averaged, live in zip(
                mean.state_dict().values(), task.net.state_dict().values(), strict=True
            )
            if live.is_floating_point()
        ]
        self._share, self._loss_sum = torch.zeros(2, device=self._device)
        self._steps = self._counted_from = 0

    def prepare(self) -> None:
        """Compile and record the step, which may take a minute that the budget should not pay."""
        for _ in range(_PLAIN_STEPS + 1 if self._graphed else 0):
            self.step(rate_factor=0, ema_decay=1)

    def step(self, rate_factor: float, ema_decay: float) -> None:
        rate_factor *= min(1, (self._steps + 1) / (self._schedule.warm_up + 1))
        for factor, rate in self._rates.items():
            rate.fill_(self._schedule.learning_rate * factor * rate_factor)
        self._share.fill_(1 - ema_decay)
        self._steps += 1
        if not self._graphed:
            self._run()
        elif self._steps <= _PLAIN_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                self._run()
            torch.cuda.synchronize()
        else:
            if self._graph is None:
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph):
                    self._run()
            self._graph.replay()
            if self._steps % 16 == 0:  # or the clock would run far ahead of the queued work
                torch.cuda.synchronize()

    def take_mean_loss(self) -> float:
        mean = float(self._loss_sum) / max(1, self._steps - self._counted_from)
        self._loss_sum.zero_()
        self._counted_from = self._steps
        return mean

    def _run(self) -> None:
        self._task.net.zero_grad()
        precision = low_precision(self._device) if self._schedule.mixed_precision else None
        with torch.autocast(self._device.type, precision, bool(precision), cache_enabled=False):
            loss = self._task.loss()
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.step()
        with torch.no_grad():
            self._loss_sum += loss
            averaged, live = map(list, zip(*self._pairs, strict=True))
            changes = torch._foreach_sub(live, averaged)
            torch._foreach_mul_(changes, self._share)
            torch._foreach_add_(averaged, changes)

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        schedule = self._schedule
        kinds: dict[tuple[bool, bool, float], list[Tensor]] = {}
        for name, weight in self._task.net.named_parameters():
            if weight.requires_grad:
                factors = (
                    f for start, f in schedule.rate_factors.items() if name.startswith(start)
                )
                hidden_kernel = weight.ndim == 4 and weight.shape[1] > 3 and "head" not in name
                by_muon = schedule.optimiser == "muon" and hidden_kernel
                kinds.setdefault((by_muon, weight.ndim > 1, next(factors, 1.0)), []).append(weight)
        groups: dict[bool, list[dict[str, object]]] = {True: [], False: []}
        for (by_muon, decays, factor), weights in kinds.items():
            rate = self._rates.setdefault(factor, torch.zeros((), device=self._device))
            decay = schedule.weight_decay * decays
            groups[by_muon].append({"params": weights, "lr": rate, "weight_decay": decay})
        rest: torch.optim.Optimizer
        if schedule.optimiser == "sgd":
            rest = torch.optim.SGD(groups[False], momentum=0.9)
        else:
            rest = torch.optim.AdamW(groups[False], fused=True, capturable=self._graphed)
        return [rest, Muon(groups[True])] if groups[True] else [rest]
