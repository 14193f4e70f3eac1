"""The parts of a PNG file that Pillow refuses or overlooks."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from PIL import Image, PngImagePlugin

_SIGNATURE_SIZE, _HEADER_SIZE, _CHECKSUM_SIZE = 8, 8, 4
_COLOUR_CHUNKS = (b"cICP", b"sRGB", b"gAMA", b"cHRM")


def open_png(stream: IO[bytes]) -> Image.Image:
    """The picture, with the chunks that describe its colours in `info["colour_chunks"]`.

    Text that Pillow finds too long, such as an editor's history in XMP, is left out.
    """
    colour_chunks, long_texts = {}, []
    for kind, start, size in _chunks(stream):
        if kind in _COLOUR_CHUNKS:
            colour_chunks[kind] = stream.read(size)
        elif kind in (b"zTXt", b"iTXt") and _is_too_long(kind, stream.read(size)):
            long_texts.append(slice(start, stream.tell() + _CHECKSUM_SIZE))
    stream.seek(0)
    if long_texts:
        content = bytearray(stream.read())
        for span in reversed(long_texts):
            del content[span]
        stream = io.BytesIO(content)
    opened = PngImagePlugin.PngImageFile(stream)
    opened.info["colour_chunks"] = colour_chunks
    if len(tags := colour_chunks.get(b"cICP", b"")) >= 2:
        opened.info["cicp"] = tuple(tags[:2])
    return opened


def _chunks(stream: IO[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's kind, position and size, with `stream` at its data."""
    start = stream.seek(_SIGNATURE_SIZE)
    while len(header := stream.read(_HEADER_SIZE)) == _HEADER_SIZE:
        size, kind = struct.unpack(">I4s", header)
        if kind == b"IEND" or not kind.isalpha():
            return
        yield kind, start, size
        start = stream.seek(start + _HEADER_SIZE + size + _CHECKSUM_SIZE)


def _is_too_long(kind: bytes, data: bytes) -> bool:
    after_keyword = data.partition(b"\0")[2]
    # The method comes first; in iTXt a flag comes before it, and a language and a title after.
    packed = after_keyword[1:] if kind == b"zTXt" else after_keyword[2:].split(b"\0", 2)[-1]
    inflater = zlib.decompressobj()
    try:
        inflater.decompress(packed, PngImagePlugin.MAX_TEXT_CHUNK)
    except zlib.error:  # it is plain text
        return False
    return bool(inflater.unconsumed_tail)
