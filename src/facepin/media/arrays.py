"""Bringing the arrays that callers hold to (H, W, 3) uint8."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.errors import ImageError
from facepin.geometry import Pixels

MAX_PIXELS = 250_000_000
_CHANNEL_COUNTS = (1, 2, 3, 4)
_OVERSHOOT = 0.25  # how far resampling and added noise may push floats past their range
_STANDARDISED = 8  # floats past 1 that stay below this are standardised, not a black picture


def check_size(width: int, height: int) -> None:
    """Raise `ImageError` if a picture of this size is over `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def to_pixels(array: NDArray[Any], white: float | None = None) -> Pixels:
    """A C-contiguous (H, W, 3) uint8 array: `array` itself if it is one. Alpha is dropped.

    Args:
        array: (H, W), or with 1 to 4 channels last or first.
        white: the value that becomes 255, if the type is not uint8; by default it is guessed.

    Raises:
        ImageError: the shape is no picture's, or the values leave white in doubt.
    """
    channels = _channels_last(array)
    check_size(channels.shape[1], channels.shape[0])
    colour = channels[..., :3] if channels.shape[2] >= 3 else channels[..., :1]
    if array.dtype != np.uint8:
        scaled = colour * np.float32(255 / (white or _guessed_white(colour, array))) + 0.5
        colour = np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)  # unlike clip, NaN becomes 0
    elif channels.shape[2] == 3 and channels.flags.c_contiguous:
        return channels
    # NumPy copies three bytes at a time slowly, so OpenCV takes the two common views.
    elif channels.shape[2] == 4:
        colour = cv2.cvtColor(channels, cv2.COLOR_RGBA2RGB)
    elif channels.shape[2] == 3 and channels.strides[2] == -1:
        colour = cv2.cvtColor(colour[..., ::-1], cv2.COLOR_BGR2RGB)
    if colour.shape[2] == 1:
        colour = cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(colour)


def stored_white(samples: NDArray[Any]) -> float:
    """The value that stands for white in a file.

    Floats and wide integers have no fixed scale, and highlights may lie far above white, so theirs
    is the least usual one that suits most of the samples.
    """
    if samples.dtype.kind == "u" and samples.itemsize == 2:
        return 65535
    bright = np.percentile(np.nan_to_num(samples[::4, ::4]), 90)
    return next((white for white in (1, 255, 65535) if bright <= 2 * white), 2**31 - 1)


def _channels_last(array: NDArray[Any]) -> NDArray[Any]:
    shaped = array[..., None] if array.ndim == 2 else array
    if shaped.ndim == 3 and array.size:
        if shaped.shape[2] in _CHANNEL_COUNTS:
            return shaped
        if shaped.shape[0] in _CHANNEL_COUNTS:
            return shaped.transpose(1, 2, 0)
    raise _refusal(array, "(H, W) or (H, W, C) with 1 to 4 channels")


def _guessed_white(colour: NDArray[Any], original: NDArray[Any]) -> float:
    if colour.dtype.kind in "buif":
        low, high = colour.min(), colour.max()
        if colour.dtype.kind in "bf":
            white = 255 if high > _STANDARDISED else 1
            if -_OVERSHOOT * white <= low and high <= (1 + _OVERSHOOT) * white:
                return white
        elif low >= 0 and high <= 65535:  # cameras put 8 to 14 bits in 16-bit words too
            return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    raise _refusal(original, "integers from 0 to 65535, or floats from 0 to 1 or 0 to 255")


def _refusal(array: NDArray[Any], expected: str) -> ImageError:
    got = f"shape {array.shape}, type {array.dtype}"
    if array.size and array.dtype.kind in "buif":
        got += f", range {array.min():g} to {array.max():g}"
    return ImageError(f"expected an image array of {expected}; got {got}")
