"""Telling a TIFF file's pictures from previews and camera RAW, and reading those in floats."""

import io
from collections.abc import Iterator
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from facepin.errors import ImageError
from facepin.media.arrays import check_size, stored_white, to_pixels
from facepin.media.unsupported import CAMERA_RAW, refusal

_Tag = ExifTags.Base
_REDUCED_OR_MASK = 0b101  # bits of NewSubfileType
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _SENSOR_DATA = 0, 1, 2, (32803, 34892)
_PLANAR, _FLOAT = 2, 3
_BIG_TIFF = 43
_CANON_RAW = b"CR\x02"


def open_tiff(stream: IO[bytes]) -> Image.Image:
    """The file at its first page that is not a preview."""
    from PIL.TiffImagePlugin import TiffImageFile

    directories = list(_directories(stream))
    if not directories:
        raise SyntaxError("it has no pages")
    stream.seek(8)
    if stream.read(3) == _CANON_RAW or any(map(_is_raw, directories)):
        raise refusal(CAMERA_RAW)
    pages = [page for page, tags in enumerate(directories) if not _is_preview(tags)] or [0]
    stream.seek(0)
    try:
        opened = TiffImageFile(stream)
    except SyntaxError:
        opened = TiffImageFile(_in_8_bits(stream, directories))
    opened.seek(pages[0])
    opened.info["pages"] = pages
    return opened


def is_negative(tags: Any) -> bool:
    """Whether 0 stands for white. Pillow allows for that only in pictures of up to 8 bits."""
    return bool(tags.get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO)


def _directories(stream: IO[bytes]) -> Iterator[Any]:
    """Each page's tags."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    stream.seek(0)
    header = stream.read(16)
    header = header if header[2] == _BIG_TIFF else header[:8]
    offset, seen = ImageFileDirectory_v2(header).next, {0, None}
    while offset not in seen:
        seen.add(offset)
        stream.seek(offset or 0)
        tags = ImageFileDirectory_v2(header)
        tags.load(stream)
        if _Tag.ImageWidth not in tags:
            return
        yield tags
        offset = tags.next


def _is_preview(tags: Any) -> bool:
    return bool(tags.get(_Tag.NewSubfileType, 0) & _REDUCED_OR_MASK)


def _is_raw(tags: Any) -> bool:
    return (
        _Tag.DNGVersion in tags
        or tags.get(_Tag.PhotometricInterpretation) in _SENSOR_DATA
        or (_is_preview(tags) and _Tag.SubIFDs in tags)
    )


def _in_8_bits(stream: IO[bytes], directories: list[Any]) -> IO[bytes]:
    """A copy that Pillow can read, of a file that only OpenCV can."""
    for tags in directories:
        _check_layout(tags)
    widths, heights = (
        [tags[side] for tags in directories] for side in (_Tag.ImageWidth, _Tag.ImageLength)
    )
    check_size(max(widths), sum(heights))
    stream.seek(0)
    _, arrays = cv2.imdecodemulti(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if len(arrays) != len(directories):
        raise SyntaxError("its pixels cannot be decoded")
    pages = []
    for array, tags in zip(arrays, directories, strict=True):
        white = stored_white(array)
        pixels = to_pixels(array, white)[..., ::-1]  # OpenCV's order is BGR
        page = Image.fromarray(255 - pixels if is_negative(tags) else pixels)
        if array.shape[2:] == (4,):
            page.putalpha(Image.fromarray(to_pixels(array[..., 3], white)[..., 0]))
        pages.append(page.convert("L") if array.ndim == 2 else page)
    copy, profile = io.BytesIO(), directories[0].get(_Tag.InterColorProfile)
    pages[0].save(copy, "TIFF", save_all=True, append_images=pages[1:], icc_profile=profile)
    copy.seek(0)
    return copy


def _check_layout(tags: Any) -> None:
    """Refuse what OpenCV would refuse too, or misread."""
    bits, channels = tags.get(_Tag.BitsPerSample, (1,))[0], tags.get(_Tag.SamplesPerPixel, 1)
    is_float = tags.get(_Tag.SampleFormat, (1,))[0] == _FLOAT
    photometric = tags.get(_Tag.PhotometricInterpretation)
    if bits not in ((32, 64) if is_float else (16,)):
        cause = f"{bits}-bit {'floats' if is_float else 'integers'} in {channels} channels"
    elif channels not in (1, 3, 4):
        cause = f"{channels} channels"
    elif channels > 1 and tags.get(_Tag.PlanarConfiguration) == _PLANAR:
        cause = f"separate planes of {bits} bits"
    elif photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
        cause = f"{bits}-bit colours that are not RGB"
    else:
        return
    raise ImageError(f"TIFF with {cause} is unsupported: save it as 8- or 16-bit RGB")
