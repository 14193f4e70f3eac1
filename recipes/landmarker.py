"""Train the `fast` or `accurate` landmarker on 300-W's labels and the teacher's."""

import json
from pathlib import Path

import numpy as np
import torch
from common import arguments, read_sets, train
from face_sets import HELD_OUT, examples_of
from safetensors.torch import load_file

from facepin import Scheme
from facepin.geometry import Frames
from facepin.training.landmark_net import accurate_net, export_landmarker, fast_net, frames_of
from facepin.training.landmark_task import Examples, LandmarkTask, Variation

SHARES = {
    "300w-train": 0.16,
    "mtfl": 0.2,
    "news": 0.2,
    "fairface": 0.2,
    "wider-train": 0.1,
    "aflw-train": 0.04,
    "mafa": 0.02,
}
GENTLE = Variation(loose_frame=0.1, covered=0.12, soft=0.04, wrong_way_up=0.02, light=0.4)


def taught(examples: Examples, path: Path) -> Examples:
    labels = {name: value[: len(examples)] for name, value in load_file(path).items()}
    points, device = labels["points"].numpy() / np.float32(16), examples.images.device
    result = Examples.at(examples.images.cpu().numpy(), frames_of(points), points, device)
    result.slack = labels["slack"].to(device) / 1000 * 0.5
    result.weights = (result.axes.norm(dim=1) / 70).clamp(0.05, 1)  # small faces teach less
    reach = (result.points - result.centres[:, None]).norm(dim=2).amax(dim=1)
    return result[reach < 1.1 * result.axes.norm(dim=1)]  # the rest are not shaped like faces


def not_faces(places: np.ndarray, device: torch.device) -> Examples:
    """From rows of picture, x, y and size."""
    frames = Frames(places[:, 1] + 1j * places[:, 2], np.maximum(places[:, 3], 8) + 0j)
    points = np.full((len(places), 68, 2), np.nan, np.float32)
    examples = Examples.at(places[:, 0].astype(int), frames, points, device)
    examples.is_face[:] = False
    return examples


def main() -> None:
    parser = arguments(__doc__, rate=3e-3, batch=512)
    parser.add_argument("--resnet18", type=Path, help="ImageNet weights; trains `accurate`")
    parser.add_argument("--gentle", action="store_true", help="vary crops less, to finish a model")
    options = parser.parse_args()
    images, rows, bank = read_sets(options, [*SHARES, "scenery"])
    sets = {name: examples_of(images, rows[name], bank.device) for name in SHARES if name in rows}
    labelled = sets.pop("300w-train")
    parts = [(labelled[HELD_OUT:], SHARES["300w-train"])]
    parts += [(taught(sets[name], options.out / f"{name}.points"), SHARES[name]) for name in sets]

    faceless = {images[i].path.name: i for i in rows["scenery"] if not images[i].faces}
    random = np.random.default_rng(0)
    owners = random.choice(list(faceless.values()), 50_000)
    centres = random.random((len(owners), 2)) * bank.shapes[:, 0].cpu().numpy()[owners]
    sizes = np.exp(random.uniform(np.log(16), np.log(250), len(owners)))
    parts.append((not_faces(np.column_stack([owners, centres, sizes]), bank.device), 0.025))
    mistakes = json.loads((options.out / "mistakes.json").read_text())
    places = [[faceless[name], *place] for name, *place in mistakes if name in faceless]
    parts.append((not_faces(np.array(places, float), bank.device), 0.055))

    name = "landmarker-accurate" if options.resnet18 else "landmarker-fast"
    net = accurate_net(load_file(options.resnet18)) if options.resnet18 else fast_net()
    scheme, held_out = Scheme.load("ibug68"), labelled[:HELD_OUT]
    variation = GENTLE if options.gentle else Variation()
    task = LandmarkTask(net, scheme, bank, Examples.join(parts), held_out, options.batch, variation)
    train(task, options, name)
    path = options.out / f"{name}.onnx"
    print("int8 gap:", export_landmarker(net, scheme, path, task.samples(), task.error_factor()))


if __name__ == "__main__":
    main()
