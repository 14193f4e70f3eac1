"""Reading and writing still pictures."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from facepin.errors import ImageError
from facepin.files import StrPath, atomic
from facepin.geometry import Pixels
from facepin.media.arrays import MAX_PIXELS, check_size, to_pixels
from facepin.media.picture import Picture

ImageLike = StrPath | bytes | IO[bytes] | Image.Image | NDArray[Any] | Picture

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff", ".bmp"}
    | {".gif", ".pgm", ".ppm", ".pnm", ".avif", ".heic", ".heif", ".hif", ".jp2"}
)
# Pillow knows more formats, among them EPS, which it hands to another program.
_COMMON_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM")
_RARER_FORMATS = ("WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000")
SAVING: dict[str, Any] = {"quality": 92, "compress_level": 2}
SIDEWAYS = (5, 6, 7, 8)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit is lower than ours, and can only be set for the whole process.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def load(
    image: ImageLike, *, bgr: bool = False, scale: float = 1.0, whole_below: int = 0
) -> Picture:
    """The upright picture. `bgr` describes an array; files know their own channel order.

    A JPEG of at least `whole_below` pixels may be decoded as small as `scale` times its size.
    """
    if isinstance(image, np.ndarray):
        return Picture(to_pixels(image), bgr=bgr)
    if isinstance(image, Picture):
        return image
    if isinstance(image, Image.Image):
        with _explained("image"):
            check_size(*image.size)
            if getattr(image, "tile", None) and getattr(image, "fp", None) is None:
                raise ImageError("its file was closed before its pixels were read")
            return Picture(rgb_pixels(upright(image)))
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
            return Picture(upright_pixels(opened))
        sideways = orientation(opened) in SIDEWAYS
        size = (height, width) if sideways else (width, height)
        return Picture(upright_pixels(opened), size=size, decode_whole=lambda: load(image).rgb)


@contextmanager
def open_image(source: StrPath | bytes) -> Iterator[Image.Image]:
    """Open a file by its content. Any fault inside the block is reported as that file's."""
    named = isinstance(source, str | os.PathLike)
    with (
        _explained(os.fspath(source) if named else "image bytes"),  # type: ignore[arg-type]
        Path(source).open("rb") if named else io.BytesIO(source) as stream,  # type: ignore[arg-type]
    ):
        if not stream.read(1):
            raise ImageError("the file is empty")
        try:
            opened = Image.open(stream, formats=_COMMON_FORMATS)
        except UnidentifiedImageError:
            _load_plugins()
            opened = Image.open(stream, formats=_RARER_FORMATS)
        with opened:
            check_size(*opened.size)
            yield opened


def orientation(image: Image.Image) -> int:
    """The EXIF orientation; 1, as viewers take it, if the EXIF data cannot be read."""
    try:
        stated = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return int(stated) if stated in _TURNS else 1


def upright(image: Image.Image) -> Image.Image:
    """`image` itself if it is upright.

    Pillow's `exif_transpose` also rewrites the EXIF data, and fails on any tag of a wrong type.
    """
    image.load()  # this turns a TIFF, and drops its tag
    turn = _TURNS.get(orientation(image))
    return image if turn is None else image.transpose(turn)


def upright_pixels(opened: Image.Image) -> Pixels:
    """The RGB pixels of an image of our own, which this may close to free its memory."""
    turned = upright(opened)
    if turned is not opened:
        opened.close()
    return rgb_pixels(turned)


def save(path: StrPath, pixels: Pixels) -> None:
    """Write RGB pixels, and no metadata, in the format that the suffix names."""
    path = Path(path)
    write_image(path, Image.fromarray(pixels), format_for(path), SAVING)


def format_for(path: Path) -> str:
    """Pillow's name for the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ImageError(f"{path}: end the name in an image format, such as .jpg or .png")
    Image.preinit()
    if suffix not in Image.EXTENSION:
        _load_plugins()
    return Image.EXTENSION[suffix]


def write_image(path: Path, image: Image.Image, format: str, options: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # writing to a file, Pillow takes a short write on a full disk as success
    with _explained(str(path)), atomic(path) as draft:
        image.save(buffer, format, **options)
        draft.write_bytes(buffer.getbuffer())


def encode(pixels: Pixels, format: Literal["JPEG", "PNG"]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **SAVING)
    return buffer.getvalue()


def _contents(file: Any) -> bytes:
    with _explained("image file"):
        if isinstance(file, io.TextIOBase):
            raise ImageError('open it in binary mode, "rb"')
        with suppress(AttributeError, OSError):  # a download cannot be rewound
            file.seek(0)
        content = file.read()
        if not isinstance(content, bytes):
            raise ImageError(f"expected its read() to give bytes; got {type(content).__name__}")
        return content


def rgb_pixels(image: Image.Image) -> Pixels:
    """As stored, without alpha."""
    if image.mode not in ("RGB", "RGBA", "L", "LA", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA" if image.mode in ("P", "PA") else "RGB")
    return to_pixels(np.asarray(image).reshape(image.height, image.width, -1))


@cache
def _load_plugins() -> None:
    """Loading these takes longer than finding the faces in a JPEG, so it waits for a need."""
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ImageError(f"{name}: not an image in a known format, or a damaged one") from None
    except Image.DecompressionBombError:
        raise ImageError(f"{name}: over the limit of {MAX_PIXELS:,} pixels") from None
    except (ImageError, OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error
