"""Train the verifier on what the `fast` detector's search finds in the pack, right and wrong."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import torch
from common import HELD_OUT_PHOTOS, arguments, read_labels, train
from safetensors.torch import load_file, save_file

from facepin import Finder
from facepin.engine.catalogue import model_path
from facepin.engine.detection.verifier import VerifierSettings, crop_frames
from facepin.geometry import box_iou
from facepin.media.images import load
from facepin.media.picture import Picture
from facepin.training.detection.verifier import (
    Candidates,
    VerifierNet,
    VerifierTask,
    attach_verifier,
    export_verifier,
)
from facepin.training.tensors import best_device

# How often each picture is searched, and the share of the searches in which it is turned.
SEARCHES = {
    "wider-train": (9, 0.12),
    "scenery": (2, 0.2),
    "news": (1, 0.5),
    "mafa": (3, 0.4),
    "fairface": (1, 0.5),
    "300w-train": (3, 0.7),
    "aflw-train": (2, 0.5),
}
SURE_KEPT = 0.3
SETTINGS = VerifierSettings(
    side=40,
    margin=2.0,
    min_score=0.15,
    max_score=0.85,
    search_weight=0.55,
    verifier_weight=0.33,
    size_weight=0.55,
    bias=0.05,
    reference_size=20,
    min_log_size=-1.0,
    max_log_size=0.5,
    box_weight=0.5,
)


def varied(pixels: np.ndarray, boxes: np.ndarray, zoom: float, degrees: float):
    """The picture zoomed and turned, and its boxes, each as tight as its ellipse's."""
    size = np.array(pixels.shape[1::-1])
    shrunk = np.maximum(1, size * zoom).round().astype(int)
    pixels = Picture(pixels).resized(*shrunk)
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, 1)
    whole = (abs(matrix[:, :2]) @ shrunk).round().astype(int)
    matrix[:, 2] = (whole - 1) / 2 - matrix[:, :2] @ (shrunk - 1) / 2
    low, high = ((boxes.reshape(-1, 2, 2) + 0.5) * shrunk / size - 0.5).transpose(1, 0, 2)
    centres = (low + high) / 2 @ matrix[:, :2].T + matrix[:, 2]
    radii = np.sqrt(((high - low) / 2) ** 2 @ matrix[:, :2].T ** 2)
    pixels = cv2.warpAffine(pixels, matrix, whole) if degrees else pixels
    return pixels, np.hstack([centres - radii, centres + radii])


def searched(image, searches: int, turned: float, complete: bool, detector, random):
    """Yield each search's crops, overlaps and moves. Only `complete` labels hold the tiny faces."""
    pixels = load(image.path).rgb
    boxes = np.array([face.box for face in image.faces] + [[-9, -9, -8, -8]])
    ignored = np.array([face.ignored for face in image.faces] + [False])
    for _ in range(searches):
        zoom = np.exp(random.triangular(-1.2, 0, 0.2))
        degrees = random.uniform(-180, 180) * (random.random() < turned)
        changed, labels = varied(pixels, boxes, zoom, degrees)
        picture = Picture(changed)
        found = detector.search(
            picture, 8 if random.random() < 0.7 else random.uniform(8, 20), 0.04
        )
        shared = box_iou(found.boxes, labels)
        nearest, overlap = shared.argmax(axis=1), shared.max(axis=1)
        wide = found.boxes[:, 2] - found.boxes[:, 0]
        known = ~(ignored[nearest] & (overlap > 0.1)) & (
            complete | (wide > 20 * zoom) | (overlap > 0.5)
        )
        chance = np.where(
            overlap > 0.5,
            np.where(found.scores < SETTINGS.max_score, 1, SURE_KEPT),
            6 * found.scores,
        )
        kept = known & (random.random(len(found)) < chance)
        frames = crop_frames(found.boxes[kept], found.landmarks[kept])
        crops = picture.crops(frames, SETTINGS.side, SETTINGS.margin)
        moves = (labels[nearest] - found.boxes)[kept] / frames.sizes[:, None]
        moves[(overlap[kept] < 0.3) | (frames.axes.imag != 0)] = np.nan
        yield crops, overlap[kept].astype(np.float32), moves.astype(np.float32)


def mined(options) -> dict[str, torch.Tensor]:
    images, rows = read_labels(options, list(SEARCHES))
    detector, random = Finder(landmarker=None, threads=1).detector, np.random.default_rng(0)
    parts = {"taught": [], "held_out": []}
    for name, part in rows.items():
        for i in part:
            complete = name == "wider-train"
            use = "held_out" if complete and i in part[:HELD_OUT_PHOTOS] else "taught"
            parts[use] += searched(images[i], *SEARCHES[name], complete, detector, random)
    return {
        f"{use}.{field}": torch.from_numpy(np.concatenate(values))
        for use, part in parts.items()
        for field, values in zip(Candidates._fields, zip(*part, strict=True), strict=True)
    }


def main() -> None:
    options = arguments(__doc__, rate=4e-3, batch=256).parse_args()
    cv2.setNumThreads(1)
    if not (path := options.out / "verifier.candidates").exists():
        options.out.mkdir(parents=True, exist_ok=True)
        save_file(mined(options), path)
    saved = load_file(path, str(best_device()))
    taught, held_out = (
        Candidates(*(saved[f"{use}.{field}"] for field in Candidates._fields))
        for use in ("taught", "held_out")
    )
    print(len(taught.crops), "candidates", flush=True)
    task = VerifierTask(VerifierNet(), taught, held_out, options.batch)
    train(task, options, "verifier-fast", weight_decay=0.1)
    path = options.out / "verifier-fast.onnx"
    print("int8 gap:", export_verifier(task.net, path, task.samples(), SETTINGS))
    detector = Path(shutil.copy(model_path("detector", "fast"), options.out))
    attach_verifier(detector, path.read_bytes())


if __name__ == "__main__":
    main()
