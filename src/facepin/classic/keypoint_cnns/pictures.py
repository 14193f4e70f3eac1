"""The pictures in the keypoint CNNs' reports."""

from math import ceil

import cv2
import numpy as np

from facepin.classic.keypoint_cnns.data import Example
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.geometry import Floats, Pixels, Similarity
from facepin.media.images import load

_LABEL, _FOUND = (60, 255, 120), (255, 60, 50)
_CASE = GreyView(240, 240, span=1.7)


def samples(views: Pixels, points: Floats) -> Pixels:
    """Eight (H, W) training inputs with their labels, in two rows."""
    zoom = ceil(_CASE.width / views.shape[2])
    tiles = [np.dstack([view.repeat(zoom, 0).repeat(zoom, 1)] * 3) for view in views]
    for tile, labels in zip(tiles, points, strict=True):
        _dots(tile, (labels + 0.5) * zoom - 0.5, _LABEL)
    return np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])


def case(face: Example, truth: Floats, found: Floats) -> Pixels:
    """An upright crop of a face, with its labels and a network's answer."""
    frame = Similarity(face.frame.centres, face.frame.sizes.astype(np.complex64))
    tile: Pixels = load(face.path).crops(frame, _CASE.width, _CASE.span)[0]
    to_tile = _CASE.to_picture(frame).inverse()
    _dots(tile, to_tile.apply(truth)[0], _LABEL)
    _dots(tile, to_tile.apply(found)[0], _FOUND)
    return tile


def filters(kernels: Floats) -> Pixels:
    """(N, k, k) kernels in rows of up to 16, each at its own contrast, with 0 as mid-grey."""
    levels = 127.5 + 127.5 * kernels / (abs(kernels).max(axis=(1, 2), keepdims=True) + 1e-12)
    columns = min(16, len(kernels))
    padding = (0, -len(kernels) % columns), (2, 2), (2, 2)
    tiles = np.pad(levels.repeat(8, 1).repeat(8, 2), padding, constant_values=255)
    rows = tiles.reshape(-1, columns, *tiles.shape[1:])
    return np.vstack([np.hstack(row) for row in rows]).astype(np.uint8)


def _dots(tile: Pixels, points: Floats, colour: tuple[int, int, int]) -> None:
    for point in points.round().astype(int).tolist():
        cv2.circle(tile, point, 2 if len(points) > 1 else 3, colour, cv2.FILLED, cv2.LINE_AA)
