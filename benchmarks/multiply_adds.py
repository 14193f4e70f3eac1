"""The `fast` detector's arithmetic, which sets its time on a processor without VNNI."""

import cv2
import torch
from common import arguments, publish
from torch.utils.flop_counter import FlopCounterMode

from facepin import Finder, datasets
from facepin.training.detection.net import DetectorNet
from facepin.training.detection.verifier import fast_verifier

VGA = 640, 480


class Meter:
    """Counts the multiply-adds of a file's runs. `net` has the same layers, and takes `side`."""

    def __init__(self, file, net: torch.nn.Module, side: int) -> None:
        with FlopCounterMode(display=False) as counter:
            net.eval()(blank := torch.zeros(1, side, side, 3))
        self._per_value, self.total = counter.get_total_flops() / 2 / blank.numel(), 0.0
        self._run, file.run = file.run, self

    def __call__(self, batch):
        self.total += self._per_value * batch.size
        return self._run(batch)


def row(name: str, paths: list, size: tuple[int, int] | None) -> list[str]:
    finder, areas, millions = Finder(landmarker=None, min_face=8, threshold=0.02), 0, []
    search = Meter(finder.detector.file, DetectorNet(), 256)
    verifier = Meter(finder.detector.verifier.network, net := fast_verifier(), net.side)
    for path in paths:
        photo, before = cv2.imread(str(path)), search.total + verifier.total
        photo = cv2.resize(photo, size, interpolation=cv2.INTER_AREA) if size else photo
        finder.find(photo, bgr=True)
        area = photo.shape[0] * photo.shape[1] / (VGA[0] * VGA[1])
        areas += area
        millions.append((search.total + verifier.total - before) / area / 1e6)
    means = (meter.total / areas / 1e6 for meter in (search, verifier))
    return [name, *(f"{count:,.0f} M" for count in (*means, min(millions), max(millions)))]


if __name__ == "__main__":
    photos = [
        i.path for i in datasets.read(arguments(__doc__).parse_args().data / "wider-val").images
    ]
    rows = [row("At their own size", photos, None), row("Shrunk to 640 x 480", photos, VGA)]
    header = ["`wider-val`", "Search", "Verifier", "Both, least", "Both, most"]
    publish("benchmarks.md", "multiply-adds", header, rows)
