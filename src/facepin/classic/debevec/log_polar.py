"""Log-polar sampling, point by point and as correlations."""

from typing import cast

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels, to_points

RINGS = ANGLES = 32
REACH = 50

# (angle, ring, 2). OpenCV may round positions to 1/32 px; rounding first keeps both ways equal.
_circles = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)[:, None] * np.geomspace(1, REACH, RINGS)
OFFSETS = to_points(np.round(_circles * 32) / 32)


def standardised(portrait: Pixels) -> Floats:
    """Grey levels scaled so that the middle of the portrait has mean 0 and deviation 1."""
    height, width = portrait.shape
    middle = portrait[height // 4 : -height // 4, width // 4 : -width // 4]
    mean, deviation = (value.item() for value in cv2.meanStdDev(middle))
    return (portrait - np.float32(mean)) / np.float32(deviation + 1)


def sample(levels: Floats, points: Floats) -> Floats:
    """The (N, angle, ring) maps round (N, 2) points. Past the edges the level is 0."""
    offsets = OFFSETS.reshape(1, -1, 2)
    x, y = (points[:, None, axis].astype(np.float32) + offsets[..., axis] for axis in (0, 1))
    return cast(Floats, cv2.remap(levels, x, y, cv2.INTER_LINEAR)).reshape(-1, ANGLES, RINGS)


def averaged(maps: Floats, cells: int) -> Floats:
    """(N, angle, ring) to the network's (N, cells * cells) inputs."""
    # The maps are stacked into one picture; no block straddles two of them.
    blocks = cv2.resize(
        maps.reshape(-1, RINGS), (cells, cells * len(maps)), interpolation=cv2.INTER_AREA
    )
    return cast(Floats, blocks).reshape(len(maps), -1)


class Correlator:
    """Sampling, averaging and a layer's weights, folded into one kernel for each unit."""

    def __init__(self, weights: Floats, height: int, width: int) -> None:
        """`weights` is (units, cells * cells); the size is that of the portraits to come."""
        cells = round(weights.shape[1] ** 0.5)
        block = RINGS // cells
        shares = np.kron(weights.reshape(-1, cells, cells), np.ones((block, block))) / block**2
        # With this much padding, what wraps round the edges is all zeros.
        self._padded = cv2.getOptimalDFTSize(height + REACH), cv2.getOptimalDFTSize(width + REACH)
        kernels = np.zeros((len(weights), *self._padded), np.float32)
        for corner in np.ndindex(2, 2):
            pixels = np.floor(OFFSETS) + corner
            bilinear_weights = (1 - abs(pixels - OFFSETS)).prod(axis=-1)
            x, y = np.moveaxis(pixels.astype(int), -1, 0)
            for kernel, share in zip(kernels, shares, strict=True):
                np.add.at(kernel, (y, x), share * bilinear_weights)
        self._spectra = [cv2.dft(kernel) for kernel in kernels]

    def __call__(self, levels: Floats) -> Floats:
        """(units, H, W): each unit's weighted sum at every pixel."""
        height, width = levels.shape
        padded = np.zeros(self._padded, np.float32)
        padded[:height, :width] = levels
        spectrum = cv2.dft(padded, nonzeroRows=height)
        sums = np.empty((len(self._spectra), height, width), np.float32)
        for out, kernel in zip(sums, self._spectra, strict=True):
            product = cv2.mulSpectrums(spectrum, kernel, 0, conjB=True)
            flags = cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT
            out[:] = cv2.idft(product, flags=flags, nonzeroRows=height)[:height, :width]
        return sums
