"""Faces that are found but wrong: turned points, shared points, and phantoms in close-ups.

    python benchmarks/wrong_faces.py DATA [--sheet faults.jpg]

WIDER FACE's validation photos have no labelled points, so every face rolled past 60 degrees counts
as turned. A few really are: `--sheet` draws all that was counted, to tell them apart.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import facepin
from facepin import Faces, Finder, datasets
from facepin.geometry import Similarity, bounding_boxes, box_sides
from facepin.media.images import load, save
from facepin.media.picture import Picture
from facepin.media.video_reader import VideoReader
from facepin.tracking.association import match_boxes

MAX_UPRIGHT_ROLL = 60  # degrees
SHARED_DISTANCE = 0.15  # the mean gap between two faces' five points, in sizes of the larger face
MIN_CLOSE_UP_FACE, CLOSE_UP_SIDE = 100, 900  # pixels
MIN_IOU = 0.2
TILE, COLUMNS = 160, 10


class Case(NamedTuple):
    pixels: np.ndarray
    labels: np.ndarray | None
    """The (N, 4) boxes of all its faces; None for a picture of one person."""


def turned(faces: Faces, case: Case) -> list[list[int]]:
    """Each fault is given as the rows of the faces that take part in it."""
    rolls = np.degrees(Similarity.from_detections(faces.boxes, faces.five_points).rolls)
    return [[i] for i in np.flatnonzero(abs(rolls) > MAX_UPRIGHT_ROLL)]


def sharing_points(faces: Faces, case: Case) -> list[list[int]]:
    points, sizes = faces.five_points, box_sides(bounding_boxes(faces.landmarks)).max(axis=1)
    return [
        [i, j]
        for i, j in combinations(range(len(faces)), 2)
        if np.linalg.norm(points[i] - points[j], axis=1).mean()
        < SHARED_DISTANCE * max(sizes[i], sizes[j])
    ]


def phantoms(faces: Faces, case: Case) -> list[list[int]]:
    """The faces that are left once each label has taken one."""
    real = [0] if case.labels is None else match_boxes(faces.boxes, case.labels, MIN_IOU)
    return [[i] for i in range(len(faces)) if i not in real]


def photos(folder: Path) -> Iterator[Case]:
    for image in datasets.read(folder).images:
        labels = np.array([face.box for face in image.faces], np.float32).reshape(-1, 4)
        yield Case(load(image.path).rgb, labels)


def frames(path: Path) -> Iterator[Case]:
    with VideoReader(path) as clip:
        yield from (Case(frame.pixels, None) for frame in clip.frames())


def close_ups(folder: Path) -> Iterator[Case]:
    """Each large face, enlarged until it overflows a picture, fills one, and fits with its hair."""
    for pixels, labels in photos(folder):
        heads = Similarity.from_boxes(labels[box_sides(labels)[:, 0] >= MIN_CLOSE_UP_FACE])
        for i, margin in product(range(len(heads)), (1.0, 1.4, 2.0)):
            crop, to_crop = cut(pixels, heads[[i]], CLOSE_UP_SIDE, margin)
            yield Case(crop, moved(labels, to_crop).clip(0, CLOSE_UP_SIDE))


def cut(pixels: np.ndarray, frame: Similarity, side: int, margin: float):
    """A square round one upright frame, and the transform into it."""
    in_crop = Similarity(np.full(1, (side - 1) / 2 * (1 + 1j)), np.full(1, side / margin))
    return Picture(pixels).crops(frame, side, margin)[0], in_crop @ frame.inverse()


def moved(boxes: np.ndarray, transform: Similarity) -> np.ndarray:
    return transform.apply(boxes.reshape(-1, 2, 2)).reshape(-1, 4)


def tile(pixels: np.ndarray, faces: Faces) -> np.ndarray:
    around = Similarity.from_boxes(bounding_boxes(faces.boxes.reshape(-1, 2))[None])
    crop, to_crop = cut(pixels, around, TILE, 2.0)
    boxes, landmarks = moved(faces.boxes, to_crop), to_crop.apply(faces.landmarks)
    return facepin.draw(crop, replace(faces, boxes=boxes, landmarks=landmarks))


def count(name: str, cases: Iterable[Case], finder: Finder, tests: list) -> list:
    """Print a row for each test, and return for each a tile of every fault."""
    tiles, total = {test: [] for test in tests}, 0
    for case in cases:
        faces = finder.find(case.pixels)
        total += len(faces)
        for test in tests:
            tiles[test] += [tile(case.pixels, faces[rows]) for rows in test(faces, case)]
    for test, drawn in tiles.items():
        print(f"| {name} | {total:,} | {test.__name__.replace('_', ' ')} | {len(drawn)} |")
    return list(tiles.values())


def sheet(groups: list[list[np.ndarray]]) -> np.ndarray:
    """Each group of tiles starts a row."""
    blank = np.zeros((TILE, TILE, 3), np.uint8)
    tiles = [each for group in groups for each in group + [blank] * (-len(group) % COLUMNS)]
    rows = [np.hstack(tiles[i : i + COLUMNS]) for i in range(0, len(tiles), COLUMNS)]
    return np.vstack(rows or [blank])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--detector", default="fast")
    parser.add_argument("--landmarker", default="fast")
    parser.add_argument("--sheet", type=Path, help="a picture to draw the counted faces in")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    data, finder = options.data, Finder(options.detector, options.landmarker, threads=1)
    wider = data / "wider-val-sample"
    print("| Pictures | Faces | Fault | Count |\n| --- | --- | --- | --- |")
    groups = [
        *count("wider-val-sample", photos(wider), finder, [turned, sharing_points]),
        *count("blinks.mp4", frames(data / "clips" / "blinks.mp4"), finder, [phantoms]),
        *count("wider-val-sample, close up", close_ups(wider), finder, [phantoms]),
    ]
    if options.sheet:
        save(options.sheet, sheet(groups))


if __name__ == "__main__":
    main()
