"""Opening a picture file by its content, or saying why it cannot be read."""

import io
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from PIL import Image

from facepin.errors import ImageError
from facepin.files import StrPath
from facepin.media import avif, png, tiff
from facepin.media.arrays import MAX_PIXELS, check_size
from facepin.media.unsupported import CAMERA_RAW, refusal, unsupported_content, unsupported_kind
from facepin.media.video import SNIFFED_BYTES, starts_as_video

# Pillow knows more formats, among them EPS, which it hands to another program.
_COMMON_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM")
_RARER_FORMATS = ("WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000")
_HEADER_FAULTS = (SyntaxError, IndexError, TypeError, struct.error)  # as Pillow's plugins raise
_PILLOW_LIMIT_LOCK = threading.RLock()


@contextmanager
def open_image(source: StrPath | bytes) -> Iterator[Image.Image]:
    """Open a file, or its bytes, at its main picture.

    Raises:
        ImageError: for any fault, inside the block too, with the file's name and the cause.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    with (
        explained(name or "image bytes"),
        binary_stream(source) as stream,
        _opened(stream, name or "") as opened,
    ):
        check_size(*opened.size)
        with _pillow_limit_raised(opened.width * opened.height):
            yield opened


def binary_stream(source: StrPath | bytes) -> IO[bytes]:
    """A file, or its bytes, opened for reading."""
    return Path(source).open("rb") if isinstance(source, str | os.PathLike) else io.BytesIO(source)


@cache
def load_rarer_plugins() -> None:
    """Loading these takes longer than finding the faces in a JPEG, so it waits for a need."""
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Report any fault inside the block as an `ImageError` that starts with `name`."""
    try:
        yield
    except (
        ImageError,
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        RuntimeError,
        Image.DecompressionBombError,
    ) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _opened(stream: IO[bytes], name: str) -> Image.Image:
    start = stream.read(SNIFFED_BYTES)
    if not start:
        raise ImageError("the file is empty")
    fault = None
    for format in _formats_that_start_so(start):
        # Several makers' RAW files differ from a plain TIFF of their preview only in private tags.
        if format == "TIFF" and unsupported_kind(name) == CAMERA_RAW:
            break
        try:
            return _opened_as(format, stream)
        except _HEADER_FAULTS as error:
            valid = str(error).startswith("cannot handle")
            fault = f"{'an unsupported' if valid else 'a damaged'} {format} file: {error}"
    if kind := unsupported_content(start) or unsupported_kind(name):
        raise refusal(kind)
    if starts_as_video(start):
        raise ImageError("it is a video, not a picture: call facepin.track_video or `facepin find`")
    raise ImageError(fault or "not an image in a known format, or a damaged one")


def _formats_that_start_so(start: bytes) -> Iterator[str]:
    for load, formats in (Image.preinit, _COMMON_FORMATS), (load_rarer_plugins, _RARER_FORMATS):
        load()
        for format in formats:
            accepts = Image.OPEN[format][1]
            if accepts and accepts(start):
                yield format


def _opened_as(format: str, stream: IO[bytes]) -> Image.Image:
    """As `Image.open`, which would also apply the host program's limit on size."""
    if format == "PNG":
        return png.open_png(stream)
    if format == "TIFF":
        return tiff.open_tiff(stream)
    stream.seek(0)
    opened = Image.OPEN[format][0](stream, "")
    if format == "AVIF":
        stream.seek(0)
        opened.info.update(avif.ignored_properties(stream.read(), *opened.size).items())
    return opened


@contextmanager
def _pillow_limit_raised(pixels: int) -> Iterator[None]:
    """Some decoders check Pillow's limit again, and it can only be set for the whole process.

    So it is raised only while a picture that is over it, and within ours, is being read.
    """
    limit = Image.MAX_IMAGE_PIXELS
    raised_by_another_thread = limit == MAX_PIXELS
    if limit is None or (pixels <= limit and not raised_by_another_thread):
        yield
        return
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit
