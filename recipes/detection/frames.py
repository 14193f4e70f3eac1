"""Fit the constants of `Similarity.from_detections`, and print them for `facepin/geometry.py`."""

import argparse
from pathlib import Path

import numpy as np

from facepin import Finder
from facepin.geometry import RIGHTWARD_AND_MEAN, box_iou, to_complex
from recipes import arrays
from recipes.landmarks.sets import labelled_faces

FACES_A_SET = 500


def detected(pack: Path) -> tuple[np.ndarray, ...]:
    """For labelled faces, as complex numbers: the detector's corners and points, and the frame."""
    finder, rows = Finder(landmarker=None, threads=1), []
    for faces in labelled_faces(pack)[0].values():
        columns = (faces[name][:FACES_A_SET] for name in ("jpeg", "box", "frame"))
        for jpeg, box, frame in zip(*columns, strict=True):
            found = finder.find(arrays.decoded(jpeg))
            for face in found[box_iou(box[None], found.boxes)[0] > 0.5][:1]:
                rows.append((face.box.reshape(2, 2), face.landmarks, frame))
    return tuple(to_complex(column) for column in zip(*rows, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path, help="the folder of labelled faces")
    corners, points, frames = detected(parser.parse_args().pack)
    (low, high), (centres, axes) = corners.T, frames.T
    rightward, mean_point = (points @ RIGHTWARD_AND_MEAN).T
    lengths = np.column_stack([abs(rightward), abs(high - low)]) / abs(axes)[:, None]
    per_rightward, per_diagonal = np.linalg.lstsq(lengths, np.ones(len(axes)))[0]
    moves = np.column_stack([((low + high) / 2 - mean_point) / axes, np.full(len(axes), 1j)])
    wanted = (centres - mean_point) / axes
    box_share, drop = np.linalg.lstsq(
        np.vstack([moves.real, moves.imag]), np.concatenate([wanted.real, wanted.imag])
    )[0]
    print(f"_SIZE_PER_RIGHTWARD, _SIZE_PER_DIAGONAL = {per_rightward:.3f}, {per_diagonal:.3f}")
    print(f"_BOX_SHARE_OF_CENTRE = {box_share:.2f}\n_CENTRE_DROP = {drop:.3f}")


if __name__ == "__main__":
    main()
