"""Lighting correction and histogram equalisation, for training and detection alike."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facepin.classic.rowley import kernels
from facepin.classic.rowley.kernels import CANDIDATE_SIDE, SIDE
from facepin.errors import FacepinError
from facepin.geometry import Floats, Pixels

Indices = NDArray[np.int64]


class Oval(NamedTuple):
    """What the kernels need to fit a plane to a window's oval."""

    terms: Floats
    """(5, area): 1, x and y inside the oval and 0 outside it; then x and y everywhere."""
    norms: NDArray[np.float64]
    """What turns the sums of the first three terms into the plane's coefficients."""
    inside: NDArray[np.uint16]
    """The flat indices of the oval's pixels."""


def oval_mask(side: int) -> NDArray[np.bool_]:
    """The pixels that are likely to be face, not background."""
    y, x = np.indices((side, side)) - (side - 1) / 2
    inside: NDArray[np.bool_] = (x / 0.47) ** 2 + (y / 0.52) ** 2 <= side**2
    return inside


@cache
def oval(side: int) -> Oval:
    """For windows of this side."""
    y, x = 2 * np.indices((side, side)) - (side - 1)
    inside = oval_mask(side)
    terms = np.stack([inside, inside * x, inside * y, x, y]).reshape(5, -1)
    norms = kernels.PLANE_STEPS / (terms[:3] ** 2).sum(axis=1)
    return Oval(terms.astype(np.float32), norms, np.flatnonzero(inside).astype(np.uint16))


def preprocess(windows: Pixels) -> Pixels:
    """(N, side, side) grey windows, less the plane that fits their oval, then equalised."""
    return cut_preprocessed(*stacked(windows), windows.shape[1])


def cut_preprocessed(image: Pixels, corners: Indices, side: int) -> Pixels:
    """The (N, side, side) windows whose top-left pixels have these flat indices in `image`."""
    windows = np.empty((len(corners), side * side), np.uint8)
    kernels.preprocess(image, corners, oval(side), windows)
    return windows.reshape(-1, side, side)


def planes(windows: Pixels) -> Floats:
    """The lighting that `preprocess` subtracts from each window, for showing."""
    terms, norms, _ = oval(windows.shape[1])
    in_oval, coordinates = terms[:3], terms[3:]
    coefficients = windows.reshape(len(windows), -1) @ in_oval.T * norms / kernels.PLANE_STEPS
    offsets, slopes = coefficients[:, :1], coefficients[:, 1:]
    lighting: Floats = (offsets + slopes @ coordinates).astype(np.float32)
    return lighting.reshape(windows.shape)


def stacked(windows: Pixels) -> tuple[Pixels, Indices]:
    """Separate windows as one tall image, and their corners in it."""
    if windows.dtype != np.uint8 or windows.shape[1:] not in [(SIDE,) * 2, (CANDIDATE_SIDE,) * 2]:
        raise FacepinError(
            f"expected uint8 windows of shape (N, 20, 20) or (N, 30, 30); "
            f"got {windows.dtype} of shape {windows.shape}"
        )
    count, side = windows.shape[:2]
    return np.ascontiguousarray(windows).reshape(-1, side), np.arange(count) * side * side
