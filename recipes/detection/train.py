"""Train the detectors' networks, one after another, on one pack.

`search` is the network that both detectors share. `teacher` is DINOv2 as a verifier, and
`verifiers` are the two that ship, which imitate it if this run or START has made it.
"""

from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from facepin.training.detection.net import DetectorNet
from facepin.training.detection.task import DetectorTask
from facepin.training.detection.verifier import VerifierNet, accurate_verifier, fast_verifier
from facepin.training.loop import save_weights
from recipes.common import arguments, train
from recipes.detection import dinov2
from recipes.detection.mining import Candidates, mined
from recipes.detection.photos import PhotoPack
from recipes.detection.verifiers import VerifierTask
from recipes.detection.whole_photos import with_whole_photos

SEARCH = "detector-fast"
VERIFIERS = {"fast": fast_verifier, "accurate": accurate_verifier}
_CANDIDATES_A_CROP = 5  # a verifier's batch, against a search network's


class Run:
    def __init__(self, options) -> None:
        self._options, self._photos = options, PhotoPack(options.pack, options.most)
        self._bank = self._photos.crops.bank

    def search(self, seconds: float, rate: float) -> None:
        net, photos = self._loaded(DetectorNet(), SEARCH), self._photos
        sources = photos.taught(), photos.held_out()
        task = DetectorTask(net, photos.crops, *sources, self._options.batch)
        train(task, self._options.out, SEARCH, seconds, learning_rate=rate)

    def teacher(self, seconds: float, rate: float) -> None:
        net = self._teacher_net()
        task = VerifierTask(
            {"teacher": net}, self._bank, *self._candidates, 2 * self._options.batch
        )
        depth = dinov2.DEPTH
        factors = {f"teacher.trunk.blocks.{i}.": 0.85 ** (depth - 1 - i) for i in range(depth)}
        factors |= {"teacher.head": 8, "teacher.trunk.neck": 8, "teacher.trunk": 0.15}
        schedule = {"optimiser": "adam", "rate_factors": factors, "ema_decay": 0.995}
        train(task, self._options.out, "teacher", seconds, learning_rate=rate, **schedule)
        save_weights(net, self._options.out / "verifier-teacher.safetensors", half=True)

    def verifiers(self, seconds: float, rate: float) -> None:
        teacher = None
        if self._weights("verifier-teacher"):
            teacher = self._frozen(self._loaded(self._teacher_net(), "verifier-teacher"))
        nets = {name: self._loaded(make(), f"verifier-{name}") for name, make in VERIFIERS.items()}
        batch = _CANDIDATES_A_CROP * self._options.batch
        task = VerifierTask(nets, self._bank, *self._candidates, batch, teacher)
        train(task, self._options.out, "verifiers", seconds, learning_rate=rate, weight_decay=0.1)
        for name, net in nets.items():
            save_weights(net, self._options.out / f"verifier-{name}.safetensors", half=True)

    @cached_property
    def _candidates(self) -> tuple[Candidates, Candidates]:
        photos, crops, batch = self._photos, self._options.mined, self._options.batch
        net = self._loaded(DetectorNet(), SEARCH).eval()
        taught = mined(net, photos, photos.taught(), crops, batch)
        taught = with_whole_photos(taught, photos)
        print(f"{len(taught)} candidates, {(taught.overlaps > 0.5).sum()} right", flush=True)
        return taught, mined(net, photos, photos.held_out(), crops // 50, batch)

    def _teacher_net(self) -> VerifierNet:
        trunk = dinov2.Dinov2(load_file(self._weights("dinov2")))
        features, side = dinov2.NECK * dinov2.CELLS**2, dinov2.CELLS * dinov2.PATCH
        return VerifierNet(trunk, features, side, margin=2.4)

    def _weights(self, name: str) -> Path | None:
        """This run's own, or else those to start from."""
        paths = (f / f"{name}.safetensors" for f in (self._options.out, self._options.start))
        return next((path for path in paths if path.exists()), None)

    def _loaded(self, net: nn.Module, name: str) -> nn.Module:
        if path := self._weights(name):
            net.load_state_dict(load_file(path))
        return net.to(self._bank.device, memory_format=torch.channels_last)

    @staticmethod
    def _frozen(net: nn.Module) -> nn.Module:
        if torch.cuda.is_available():
            net.compile(dynamic=False)
        return net.eval().requires_grad_(False)


def main() -> None:
    parser = arguments(__doc__, batch=192)
    parser.add_argument("--start", type=Path, required=True, help="a folder of weights")
    parser.add_argument("--mined", type=int, default=400_000, help="crops searched for candidates")
    parser.add_argument(
        "--run", nargs=3, action="append", required=True, metavar=("WHAT", "SECONDS", "RATE")
    )
    options = parser.parse_args()
    run = Run(options)
    steps = {"search": run.search, "teacher": run.teacher, "verifiers": run.verifiers}
    for what, seconds, rate in options.run:
        steps[what](float(seconds), float(rate))


if __name__ == "__main__":
    main()
