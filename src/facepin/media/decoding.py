"""From an opened picture to the 8-bit pixels that a viewer shows: cropped, upright and in RGB."""

import struct
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from facepin.files import StrPath
from facepin.geometry import Pixels
from facepin.media import tiff
from facepin.media.arrays import stored_white, to_pixels
from facepin.media.colour import ColourSpace, by_profile
from facepin.media.opening import binary_stream
from facepin.media.picture import Picture

SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DARK = 64  # of 255: a 16-bit picture that stays below this may be 14-bit data, or less


class Decoded(NamedTuple):
    """One upright page or frame."""

    rgb: Pixels
    """(H, W, 3), in the file's own colour space and at its own brightness."""
    colours: ColourSpace
    brightened: Pixels | None
    """For a dark picture of 16 bits, the detail that `rgb` has lost."""

    def picture(self) -> Picture:
        """For finding faces, and for writing to a file that has no colour tags."""
        rgb = self.colours.to_srgb(self.rgb) if self.colours.is_far_from_srgb else self.rgb
        return Picture(rgb, brightened=self.brightened)


def decode(
    image: Image.Image, source: StrPath | bytes | None = None, *, close: bool = False
) -> Decoded:
    """The current page of `image`, without transparency.

    Args:
        image: from `open_image`, or a caller's own.
        source: what it was opened from, in which 16-bit colour can be looked up.
        close: whether `image` may be closed early, to free its memory.
    """
    shown, colours = upright(image), ColourSpace.of(image)
    if close and shown is not image:
        image.close()
    if shown.mode == "F" or shown.mode.startswith("I"):
        samples = np.asarray(shown)
        rgb = _deep_grey(samples, image)
        is_dark = image.format and samples.dtype.kind != "f" and rgb.max() < _DARK
        return Decoded(rgb, colours, _brightened(samples) if is_dark else None)

    if shown.mode == "CMYK" and (profile := shown.info.get("icc_profile")):
        shown = by_profile(shown, profile)
    elif shown.mode not in ("RGB", "RGBA", "L", "LA"):
        shown = shown.convert("RGBA" if shown.mode in ("P", "PA") else "RGB")
    rgb = to_pixels(np.asarray(shown).reshape(shown.height, shown.width, -1))
    may_be_deep = image.format == "PNG" or (image.format == "TIFF" and not image.tell())
    if source is not None and may_be_deep and rgb.max() < _DARK:
        return Decoded(rgb, colours, _brightened_colour(source, rgb))
    return Decoded(rgb, colours, None)


def orientation(image: Image.Image) -> int:
    """The EXIF orientation; 1, as viewers take it, if the EXIF data cannot be read."""
    try:
        stated = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return int(stated) if stated in _TURNS else 1


def upright(image: Image.Image) -> Image.Image:
    """Cropped and turned as its file says; `image` itself if that changes nothing.

    Pillow's `exif_transpose` also rewrites the EXIF data, and fails on any tag of a wrong type.
    """
    image.load()  # this turns a TIFF, and drops its tag
    turn, crop = _TURNS.get(orientation(image)), image.info.get("crop")
    if crop:
        image = image.crop(crop)
    return image if turn is None else image.transpose(turn)


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The width and height that `upright` would give, from the file's header."""
    left, top, right, bottom = image.info.get("crop") or (0, 0, *image.size)
    width, height = right - left, bottom - top
    already_turned = image.format == "TIFF"
    return (
        (height, width)
        if orientation(image) in SIDEWAYS and not already_turned
        else (width, height)
    )


def _deep_grey(samples: NDArray[Any], image: Image.Image) -> Pixels:
    """A file's format says what white is. Only for an image made in memory is it guessed."""
    if image.format is None:
        return to_pixels(samples[..., None])
    tags = getattr(image, "tag_v2", {})
    white = 4095 if tags.get(ExifTags.Base.BitsPerSample) == (12,) else stored_white(samples)
    if image.format == "PPM" and image.mode == "I":  # Pillow has scaled it to 16 bits
        white = 65535
    pixels = to_pixels(samples[..., None], white)
    return 255 - pixels if tiff.is_negative(tags) else pixels


def _brightened_colour(source: StrPath | bytes, rgb: Pixels) -> Pixels | None:
    """Pillow gives only the high byte of 16-bit colour, so OpenCV reads the file again."""
    with binary_stream(source) as stream:
        content = np.frombuffer(stream.read(), np.uint8)
    samples: Any = cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if samples is None or samples.dtype != np.uint16:
        return None
    samples = samples[..., ::-1]
    return _brightened(samples) if np.array_equal(samples >> 8, rgb) else None


def _brightened(samples: NDArray[Any]) -> Pixels:
    return to_pixels(np.atleast_3d(samples), max(255, int(samples.max())))
