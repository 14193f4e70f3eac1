"""Train the `fast` or `accurate` landmarker on 300-W's labels and the teacher's."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from common import arguments, read_sets, train
from face_sets import HELD_OUT, examples_of
from safetensors.torch import load_file

from facepin import Finder, Scheme
from facepin.cores import usable_cores
from facepin.geometry import Similarity, box_iou
from facepin.training.landmarks.net import accurate_net, export_landmarker, fast_net, frames_of
from facepin.training.landmarks.task import Examples, LandmarkTask, Variation

SHARES = {
    "300w-train": 0.16,
    "mtfl": 0.2,
    "news": 0.2,
    "fairface": 0.2,
    "wider-train": 0.1,
    "aflw-train": 0.04,
    "mafa": 0.02,
}
FINISHING_SHARE = 0.8  # of 300-W, since the teacher's points lie less exactly on the edges
GENTLE = Variation(loose_frame=0.1, covered=0.2, soft=0.08, wrong_way_up=0.02, light=0.5)
REFINER_RATE = 3e-3


def taught(rows: range, path: Path, device: torch.device) -> Examples:
    labels = load_file(path)
    labels = {name: value[labels["images"] < len(rows)] for name, value in labels.items()}
    points = labels["points"].numpy() / np.float32(16)
    result = Examples.at(
        labels["images"].long().numpy() + rows.start, frames_of(points), points, device
    )
    result.slack = labels["slack"].to(device) / 1000 * 0.5
    result.weights = (result.axes.norm(dim=1) / 70).clamp(0.05, 1)  # small faces teach less
    reach = (result.points - result.centres[:, None]).norm(dim=2).amax(dim=1)
    return result[reach < 1.1 * result.axes.norm(dim=1)]  # the rest are not shaped like faces


def not_faces(owners, frames: Similarity, device: torch.device) -> Examples:
    examples = Examples.at(
        owners, frames, np.full((len(frames), 68, 2), np.nan, np.float32), device
    )
    examples.is_face[:] = False
    return examples


def anywhere(images: list, rows: range, bank) -> Examples:
    random = np.random.default_rng(0)
    owners = random.choice([i for i in rows if not images[i].faces], 50_000)
    centres = random.random((len(owners), 2)) * bank.shapes[:, 0].cpu().numpy()[owners]
    sizes = np.exp(random.uniform(np.log(16), np.log(250), len(owners)))
    return not_faces(owners, Similarity(centres @ [1, 1j], sizes + 0j), bank.device)


def mistakes(images: list, rows: list[int], device: torch.device) -> Examples:
    """What the shipped detector finds away from every label: hands, collars, wheels, dogs."""
    finder = Finder(landmarker=None, min_face=9, threshold=0.01, threads=1)

    def in_picture(i: int) -> tuple[list[int], Similarity, np.ndarray]:
        found, frames = finder.find_with_frames(finder.load(images[i].path))
        labels = np.reshape([face.box for face in images[i].faces], (-1, 4))
        # A small find may be a face that nobody labelled.
        wrong = (box_iou(found.boxes, labels) < 0.03).all(axis=1) & (frames.sizes > 20)
        return [i] * wrong.sum(), frames[wrong], found.scores[wrong]

    with ThreadPoolExecutor(usable_cores()) as pool:
        owners, frames, scores = zip(*pool.map(in_picture, rows), strict=True)
    examples = not_faces(np.concatenate(owners).astype(int), Similarity.join(frames), device)
    examples.weights = torch.tensor(np.concatenate(scores), device=device).clamp_max(0.15)
    print(len(examples), "false detections", flush=True)
    return examples


def main() -> None:
    parser = arguments(__doc__, rate=3e-3, batch=512)
    parser.add_argument("--resnet18", type=Path, help="ImageNet weights; trains `accurate`")
    parser.add_argument("--finish", choices=["all", "refiner"], help="what to finish, gently")
    options = parser.parse_args()
    images, rows, bank = read_sets(options, [*SHARES, "scenery"])
    labelled = examples_of(images, rows["300w-train"], bank.device)
    parts = [(labelled[HELD_OUT:], FINISHING_SHARE if options.finish else SHARES["300w-train"])]
    for name in rows.keys() - {"300w-train", "scenery"}:
        parts.append(
            (taught(rows[name], options.out / f"{name}.points", bank.device), SHARES[name])
        )
    parts.append((anywhere(images, rows["scenery"], bank), 0.015))
    searched = [i for name in ("scenery", "wider-train", "news") for i in rows[name]]
    parts.append((mistakes(images, searched, bank.device), 0.08))

    name = "landmarker-accurate" if options.resnet18 else "landmarker-fast"
    net = accurate_net(load_file(options.resnet18)) if options.resnet18 else fast_net()
    scheme, held_out = Scheme.load("ibug68"), labelled[:HELD_OUT]
    variation = GENTLE if options.finish else Variation()
    task = LandmarkTask(net, scheme, bank, Examples.join(parts), held_out, options.batch, variation)
    for part, layer in net.named_modules():
        steady = options.finish and isinstance(layer, torch.nn.BatchNorm2d)
        if steady or (options.finish == "refiner" and part in ("trunk", "head")):
            layer.requires_grad_(False)
    train(task, options, name, rate_factors={"refiner": REFINER_RATE / options.rate})
    path = options.out / f"{name}.onnx"
    samples, factor = task.samples(), task.error_factor()
    gap = export_landmarker(net, scheme, path, samples, factor, both_ways=bool(options.resnet18))
    print("int8 gap:", gap)


if __name__ == "__main__":
    main()
