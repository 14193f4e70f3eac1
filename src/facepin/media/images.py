"""Reading and writing still pictures."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facepin.errors import ImageError
from facepin.files import StrPath, atomic
from facepin.geometry import Pixels
from facepin.media.arrays import check_size, to_pixels
from facepin.media.decoding import SIDEWAYS, decode, orientation
from facepin.media.opening import explained, load_rarer_plugins, open_image
from facepin.media.picture import Picture

ImageLike = StrPath | bytes | IO[bytes] | Image.Image | NDArray[Any] | Picture

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff", ".bmp"}
    | {".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".avifs", ".heic", ".heif", ".hif"}
    | {".jp2", ".j2k", ".jpf", ".jpx"}
)
"""Those of the pictures that are read and written."""
QUALITY = 92
SAVING: dict[str, Any] = {"quality": QUALITY, "compress_level": 2}


def load(
    image: ImageLike, *, bgr: bool = False, scale: float = 1.0, whole_below: int = 0
) -> Picture:
    """The upright picture, as a viewer shows it.

    Args:
        image: a path, a file's bytes, a binary file, a PIL image, an array or a `Picture`.
        bgr: whether an array is in OpenCV's channel order. Files know their own.
        scale: a JPEG may be decoded as small as this share of its size, until more is needed.
        whole_below: a JPEG of fewer pixels is decoded in full all the same.

    Raises:
        ImageError: it cannot be read. The message names the file and the cause, or gives the
            array's shape, type and range.

    Example:
        >>> load("examples/photos/grace_hopper.jpg").rgb.shape
        (600, 512, 3)
    """
    if isinstance(image, np.ndarray):
        return Picture(to_pixels(image), bgr=bgr)
    if isinstance(image, Picture):
        return image
    if isinstance(image, Image.Image):
        with explained("image"):
            check_size(*image.size)
            if getattr(image, "tile", None) and getattr(image, "fp", None) is None:
                raise ImageError("its file was closed before its pixels were read")
            return decode(image).picture()
    if hasattr(image, "read"):
        return load(_contents(image), scale=scale, whole_below=whole_below)
    if not isinstance(image, str | os.PathLike | bytes | bytearray | memoryview):
        got = "None (did reading it fail?)" if image is None else type(image).__name__
        raise ImageError(f"expected a path, bytes, a file, a PIL image or an array; got {got}")
    with open_image(image) as opened:
        width, height = opened.size
        if width * height >= whole_below:
            opened.draft(None, (max(1, round(width * scale)), max(1, round(height * scale))))
        if opened.size == (width, height):
            return decode(opened, image, close=True).picture()
        size = (height, width) if orientation(opened) in SIDEWAYS else (width, height)
        reduced = decode(opened, close=True).picture().rgb
        return Picture(reduced, size=size, decode_whole=lambda: load(image).rgb)


def save(path: StrPath, pixels: Pixels) -> None:
    """Write (H, W, 3) RGB pixels, and no metadata, in the format that the suffix names.

    Raises:
        ImageError: the suffix names no picture format, or the file cannot be written.

    Example:
        >>> save("copy.png", load("examples/photos/grace_hopper.jpg").rgb)
    """
    path = Path(path)
    write_image(path, Image.fromarray(pixels), format_for(path), SAVING)


def encode(pixels: Pixels, format: Literal["JPEG", "PNG"], quality: int = QUALITY) -> bytes:
    """The bytes of a file that holds RGB or grey `pixels`. `quality` is JPEG's, from 1 to 100."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **SAVING | {"quality": quality})
    return buffer.getvalue()


def format_for(path: Path) -> str:
    """Pillow's name for the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ImageError(f"{path}: end the name in an image format, such as .jpg or .png")
    Image.preinit()
    if suffix not in Image.EXTENSION:
        load_rarer_plugins()
    return Image.EXTENSION[suffix]


def write_image(path: Path, image: Image.Image, format: str, options: dict[str, Any]) -> None:
    """Save with Pillow's `options`. The file appears whole or not at all."""
    buffer = io.BytesIO()  # writing to a file, Pillow takes a short write on a full disk as success
    with explained(str(path)), atomic(path) as draft:
        image.save(buffer, format, **options)
        draft.write_bytes(buffer.getbuffer())


def _contents(file: Any) -> bytes:
    with explained("image file"):
        if isinstance(file, io.TextIOBase):
            raise ImageError('open it in binary mode, "rb"')
        with suppress(AttributeError, OSError):  # a download cannot be rewound
            file.seek(0)
        content = file.read()
        if not isinstance(content, bytes):
            raise ImageError(f"expected its read() to give bytes; got {type(content).__name__}")
        return content
