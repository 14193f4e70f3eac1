"""Head pose: the turn of an average 3D head whose shadow best fits the points.

The head's axes are the picture's: x to the right, y down and z away from the camera.
"""

import json
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats

Doubles = NDArray[np.float64]

HEADS = Path(__file__).with_name("pose.json")
_STEPS = 6
_DAMPING = 1e-6


def head_angles(points: Floats, scheme: Literal["ibug68", "five"]) -> Floats:
    """(N, K, 2) points to (N, 3) yaw, pitch and roll in degrees; NaN if a point is missing."""
    shape, weights = average_head(scheme)
    used = points[:, weights > 0].astype(np.float64)
    usable = np.isfinite(used).all(axis=(1, 2)) & np.ptp(used, axis=1).any(axis=1)
    turns = fit_rotations(shape[weights > 0], weights[weights > 0], used[usable])
    # Roll is taken off first, so that turning the picture changes neither yaw nor pitch.
    yaw = np.arcsin(np.clip(turns[:, 2, 0], -1, 1))
    pitch = np.arctan2(-turns[:, 2, 1], turns[:, 2, 2])
    roll = np.arctan2(turns[:, 1, 0], turns[:, 0, 0])
    angles = np.full((len(points), 3), np.nan, np.float32)
    angles[usable] = np.degrees(np.stack([yaw, pitch, roll], axis=1))
    return angles


@cache
def average_head(scheme: str) -> tuple[Doubles, Doubles]:
    """(K, 3) points, and (K,) weights: how firmly each keeps its place from face to face."""
    rows = np.array(json.loads(HEADS.read_bytes())[scheme])
    return rows[:, :3], rows[:, 3]


def fit_rotations(shape: Doubles, weights: Doubles, points: Doubles) -> Doubles:
    """The (N, 3, 3) rotations whose scaled shadows of `shape` lie nearest (N, K, 2) `points`."""
    shares = weights / weights.sum()
    roots = np.sqrt(shares)[:, None]
    shape, points = (shape - shares @ shape) * roots, (points - (shares @ points)[:, None]) * roots
    # The best linear map gives a start, but trusts the head's shallow depth too much.
    turns = _nearest_rotations(points.mT @ np.linalg.pinv(shape).T)
    for _ in range(_STEPS):  # Gauss-Newton, over a small turn about each axis and the scale
        x, y, z = (turns @ shape.T).transpose(1, 0, 2)
        zero = np.zeros_like(x)
        slopes = np.block([[[zero, -z]], [[z, zero]], [[-y, x]], [[x, y]]]).transpose(1, 0, 2)
        targets = points.mT.reshape(len(points), 2 * len(shape), 1)
        step = np.linalg.solve(slopes @ slopes.mT + _DAMPING * np.eye(4), slopes @ targets)[..., 0]
        spin = step[:, None, :3] / np.maximum(abs(step[:, None, 3:]), 1e-9)
        turns = _nearest_rotations((turns + np.cross(spin, turns.mT).mT)[:, :2])
    return turns


def _nearest_rotations(projections: Doubles) -> Doubles:
    """(N, 2, 3) to (N, 3, 3)."""
    left, _, right = np.linalg.svd(projections, full_matrices=False)
    rows = left @ right
    return np.concatenate([rows, np.cross(rows[:, :1], rows[:, 1:])], axis=1)
