"""docs/onnx.md, followed with ONNX Runtime and OpenCV alone."""

import json

import cv2
import numpy as np
import onnxruntime
import pytest

import facepin
from facepin.engine.catalogue import WEIGHTS
from facepin.geometry import box_iou


def best_detection(pixels):
    session = onnxruntime.InferenceSession(WEIGHTS / "detector-fast.onnx")
    padded = np.pad(pixels, [(0, -side % 32) for side in pixels.shape[:2]] + [(0, 0)])
    names, candidates = [f"stride_{stride}" for stride in (8, 16, 32)], []
    grids = session.run(names, {session.get_inputs()[0].name: padded[None]})
    for stride, (grid,) in zip((8, 16, 32), grids, strict=True):
        row, column = np.unravel_index(grid[..., 0].argmax(), grid.shape[:2])
        v = grid[row, column]
        centre = (np.array([column, row]) + 0.5 + 0.5 * v[1:3]) * stride - 0.5
        size = 3 * stride * np.exp(0.5 * v[3:5])
        box = np.concatenate([centre - size / 2, centre + size / 2])
        points = centre + 0.2 * v[5:15].reshape(5, 2) * size
        candidates.append((1 / (1 + np.exp(-3.6 * v[0])), box, points))
    return max(candidates, key=lambda candidate: candidate[0])


def test_the_detector(finder, astronaut):
    (face,), (score, box, points) = finder.find(astronaut), best_detection(astronaut)
    assert score > 0.8
    assert box_iou(box[None], face.box[None]) > 0.8
    assert points == pytest.approx(face.five_points, abs=6)


@pytest.mark.parametrize("name", ["fast", "mesh"])
def test_the_landmarker(astronaut, name):
    session = onnxruntime.InferenceSession(WEIGHTS / f"landmarker-{name}.onnx")
    settings = json.loads(session.get_modelmeta().custom_metadata_map["facepin"])
    side, (x0, _, x1, y1) = settings["side"], best_detection(astronaut)[1]
    a = complex(0.96 * (x1 - x0))
    c = complex((x0 + x1) / 2, y1 - a.real / 2)
    for _ in range(2):
        step = a * settings["margin"] / side
        corner = c - step * (side - 1) / 2 * (1 + 1j)
        matrix = np.array(
            [[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]
        )
        crop = cv2.warpAffine(
            astronaut, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        inputs = {session.get_inputs()[0].name: crop[None]}
        (points,), (frame,) = session.run(["landmarks", "frame"], inputs)
        points, (shift, turn) = c + a * (points @ (1, 1j)), frame @ (1, 1j)
        c, a = c + a * shift, a * turn
    expected = facepin.find(astronaut, landmarker=name).landmarks[0] @ (1, 1j)
    assert abs(points - expected).mean() < 0.7
