"""Train the `fast` detector."""

import numpy as np
from common import HELD_OUT_PHOTOS, arguments, read_sets, train

from facepin import Scheme
from facepin.training.detection.crops import DetectorCrops, Source
from facepin.training.detection.net import DetectorNet, export_detector
from facepin.training.detection.task import DetectorTask

SHARES = {
    "news": 0.15,
    "scenery": 0.07,
    "fairface": 0.04,
    "mtfl": 0.04,
    "mafa": 0.025,
    "300w-train": 0.015,
    "aflw-train": 0.01,
}


def main() -> None:
    options = arguments(__doc__, rate=3e-3, batch=192).parse_args()
    images, rows, bank = read_sets(options, ["wider-train", *SHARES])
    groups = Scheme.load("ibug68").five
    for face in (face for image in images for face in image.faces):
        if face.landmarks is not None and len(face.landmarks) == 68:
            face.landmarks = np.stack([face.landmarks[list(g)].mean(axis=0) for g in groups])

    def wider(part: range) -> list[Source]:
        return [Source(part, 0.42, turned=0.03, zooms=(0.55, 1.5)), Source(part, 0.23, turned=0.2)]

    sources = wider(rows["wider-train"][HELD_OUT_PHOTOS:])
    for name in SHARES.keys() & rows.keys():
        sources.append(Source(rows[name], SHARES[name], turned=0.4))
    held_out = wider(rows["wider-train"][:HELD_OUT_PHOTOS])
    task = DetectorTask(
        DetectorNet(), DetectorCrops(bank, images), sources, held_out, options.batch
    )
    train(task, options, "detector-fast")
    path = options.out / "detector-fast.onnx"
    print("int8 gap:", export_detector(task.net, path, task.samples()))


if __name__ == "__main__":
    main()
