"""Write each detector as one int8 file with its verifier, and fit how their scores are joined."""

from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file

from facepin.engine.detection.detector import COARSE_TO_FINE, TWO_SIZES, CellDetector
from facepin.engine.detection.verifier import Fusion, VerifierSettings
from facepin.engine.model_file import ModelFile
from facepin.training.detection.net import DetectorNet, export_detector
from facepin.training.detection.task import DetectorTask
from facepin.training.detection.verifier import attach_verifier, export_verifier
from recipes.common import arguments
from recipes.detection.fusion import fitted
from recipes.detection.mining import mined
from recipes.detection.photos import PhotoPack
from recipes.detection.train import SEARCH, VERIFIERS
from recipes.detection.verifiers import VerifierTask


class Plan(NamedTuple):
    search: str
    doubted: tuple[float, float]
    """The search's scores that are verified, which sets the time that a detector takes."""
    size_weights: tuple[float, ...]
    """More weight on a box's size ranks crowds better, but makes large false faces elsewhere."""


PLANS = {
    "fast": Plan(COARSE_TO_FINE, (0.15, 0.85), (0, 0.3, 0.6)),
    "accurate": Plan(TWO_SIZES, (0.03, 1.01), (0, 0.5, 1.0)),
}


def main() -> None:
    parser = arguments(__doc__, batch=32)
    parser.add_argument("weights", type=Path, help="the folder of float weights")
    parser.add_argument("names", nargs="*", default=list(VERIFIERS))
    options = parser.parse_args()
    torch.manual_seed(0)
    photos = PhotoPack(options.pack, options.most)
    for name in options.names:
        plan = PLANS[name]
        net, verifier = DetectorNet().eval(), VERIFIERS[name]().eval()
        net.load_state_dict(load_file(options.weights / f"{SEARCH}.safetensors"))
        verifier.load_state_dict(load_file(options.weights / f"verifier-{name}.safetensors"))
        output, part = (options.out / f"{role}-{name}.onnx" for role in ("detector", "verifier"))
        task = DetectorTask(net, photos.crops, photos.taught(), photos.held_out(), 96)
        export_detector(net, output, task.samples(), plan.search)
        candidates = mined(net, photos, photos.taught(), 256, 32)
        task = VerifierTask({name: verifier}, photos.crops.bank, candidates, candidates, 64)
        export_verifier(verifier, part, task.samples(name))

        unfitted = Fusion(1, 0, 0, 0)
        settings = VerifierSettings(
            verifier.side, verifier.margin, *plan.doubted, unfitted, unfitted, 0
        )
        attach_verifier(output, part.read_bytes(), settings)
        settings = fitted(CellDetector(ModelFile(output)), options.pack, plan.size_weights)
        attach_verifier(output, part.read_bytes(), settings)
        print(output, settings, flush=True)


if __name__ == "__main__":
    main()
