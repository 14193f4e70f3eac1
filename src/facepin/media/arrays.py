"""Bringing the arrays that callers hold to (H, W, 3) uint8."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.errors import ImageError
from facepin.geometry import Pixels

MAX_PIXELS = 250_000_000
_CHANNELS = (1, 2, 3, 4)
_OVERSHOOT = 0.25  # how far resampling and added noise may push floats past their range


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def to_pixels(array: NDArray[Any]) -> Pixels:
    """A C-contiguous (H, W, 3) uint8 array: `array` itself if it is one. Alpha is dropped."""
    shaped = array[..., None] if array.ndim == 2 else array
    if shaped.ndim == 3 and shaped.shape[2] not in _CHANNELS and shaped.shape[0] in _CHANNELS:
        shaped = shaped.transpose(1, 2, 0)
    if shaped.ndim != 3 or shaped.shape[2] not in _CHANNELS or not array.size:
        raise _refusal(array, "(H, W) or (H, W, C) with 1 to 4 channels")
    check_size(shaped.shape[1], shaped.shape[0])
    colour = shaped if shaped.shape[2] == 3 else shaped[..., : 3 if shaped.shape[2] == 4 else 1]
    if array.dtype != np.uint8:
        scale = 255 / _white(colour, array)
        colour = np.clip(colour * np.float32(scale) + 0.5, 0, 255).astype(np.uint8)
    # NumPy copies three bytes at a time slowly, so OpenCV takes the two common views.
    elif shaped.shape[2] == 4:
        colour = cv2.cvtColor(shaped, cv2.COLOR_RGBA2RGB)
    elif colour.strides[2] == -1:
        colour = cv2.cvtColor(colour[..., ::-1], cv2.COLOR_BGR2RGB)
    if colour.shape[2] == 1:
        colour = cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(colour)


def _white(colour: NDArray[Any], original: NDArray[Any]) -> float:
    """The value that stands for white."""
    if colour.dtype.kind in "buif":
        low, high = colour.min(), colour.max()
        if colour.dtype.kind in "bf":
            for white in (1, 255):
                if -_OVERSHOOT * white <= low and high <= (1 + _OVERSHOOT) * white:
                    if white == 1 or high > 8:  # less is standardised data, not a black picture
                        return white
                    break
        elif low >= 0 and high <= 65535:  # cameras put 8 to 14 bits in 16-bit words too
            return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    raise _refusal(original, "integers from 0 to 65535, or floats from 0 to 1 or 0 to 255")


def _refusal(array: NDArray[Any], expected: str) -> ImageError:
    got = f"shape {array.shape}, type {array.dtype}"
    if array.size and array.dtype.kind in "buif":
        got += f", range {array.min():g} to {array.max():g}"
    return ImageError(f"expected an image array of {expected}; got {got}")
