"""Cut out what the detector finds away from every face: hands, collars, wheels and dogs."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from facepin import Finder
from facepin.geometry import box_iou, to_points
from facepin.media.images import load
from recipes import arrays
from recipes.landmarks.collect import Plan, cut_out
from recipes.splits import training_images

PLAN = Plan(1, smallest=20, largest=72, quality=85)  # a smaller find may be an unlabelled face
_KEPT_PER_SCORE = 7  # so that all are kept from a score of 0.14
_POSTER_SCORE = 0.8  # scenery shows some faces, on posters and screens


def mistakes(data: Path, name: str) -> Iterator[dict]:
    finder = Finder(landmarker=None, min_face=16, threshold=0.02, threads=1)
    random = np.random.default_rng(0)
    for image in training_images(data, name):
        picture = load(image.path)
        found, frames = finder.find_with_frames(picture)
        labels = np.reshape([face.box for face in image.faces], (-1, 4))
        wrong = (box_iou(found.boxes, labels) < 0.03).all(axis=1) & (frames.sizes > PLAN.smallest)
        wrong &= found.scores < (_POSTER_SCORE if name == "scenery" else 0.5)
        for i in np.flatnonzero(
            wrong & (random.random(len(found)) < _KEPT_PER_SCORE * found.scores)
        ):
            pixels, to_crop = cut_out(picture.rgb, frames[[i]], PLAN)
            frame = to_crop @ frames[[i]]
            place = to_points([frame.centres[0], frame.axes[0]])
            yield {
                "jpeg": arrays.encoded(pixels, PLAN.quality),
                "frame": place,
                "score": found.scores[i],
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("pack", type=Path, help="the folder to write")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    rows = [row for name in ("scenery", "wider-train") for row in mistakes(options.data, name)]
    arrays.save(options.pack / "negatives.npz", arrays.stacked(rows))
    print(len(rows), "false detections")


if __name__ == "__main__":
    main()
