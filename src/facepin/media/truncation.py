"""Whether a video file stops in the middle of its own structure.

FFmpeg takes the end of most cut-off files for the end of the recording.
"""

import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import IO

_TS_PACKETS = ((188, 188), (192, 188), (204, 204))  # size, and how far before its end it starts
_TS_SYNC = 0x47
_MATROSKA_GROUPS = (0x18538067, 0x1F43B675)  # a segment, a cluster
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_START_CODE, _END_OF_PROGRAM = b"\0\0\x01", b"\xb9"
_LAST_OGG_PAGE = 0b100
_HEADER_BYTES, _TAIL_BYTES = 2**12, 2**17


def is_cut_off(path: Path, format: str) -> bool:
    """`format` is FFmpeg's name. False where the format cannot tell."""
    if format not in _CHECKS or not path.is_file():
        return False
    with path.open("rb") as file:
        return _CHECKS[format](file, os.fstat(file.fileno()).st_size)


def _mp4(file: IO[bytes], end: int) -> bool:
    at = 0
    while len(header := _read(file, at, 16)) >= 8:
        size, kind = struct.unpack_from(">I4s", header)
        size = int.from_bytes(header[8:]) if size == 1 else size
        if at + size > end:
            return kind in (b"mdat", b"moof", b"moov")  # phones append other data, not in boxes
        if size < 8:
            break
        at += size
    return False


def _matroska(file: IO[bytes], end: int) -> bool:
    """A recorder leaves sizes unknown until it is done, so such groups are entered."""
    at = 0
    while header := _read(file, at, 12):
        id_length = 9 - header[0].bit_length()
        if id_length > 4:
            return False  # padding, or some other trailer
        if len(header) <= id_length:
            return True
        length = 9 - header[id_length].bit_length()
        unknown = (1 << 7 * length) - 1
        size = int.from_bytes(header[id_length : id_length + length]) & unknown
        is_group = int.from_bytes(header[:id_length]) in _MATROSKA_GROUPS
        at += id_length + length + (0 if is_group and size == unknown else size)
        if at > end:
            return True
    return False


def _avi(file: IO[bytes], end: int) -> bool:
    at = 0
    while (header := _read(file, at, 8))[:4] == b"RIFF":  # there is one for each gigabyte
        size = int.from_bytes(header[4:], "little")
        if size == 0xFFFFFFFF:  # written to a pipe
            return False
        at += 8 + size
    return at > end


def _asf(file: IO[bytes], end: int) -> bool:
    properties = _read(file, 0, _HEADER_BYTES).partition(_ASF_FILE_PROPERTIES)[2]
    return int.from_bytes(properties[24:32], "little") > end  # after its own size and an id


def _flv(file: IO[bytes], end: int) -> bool:
    """Each tag, with its header of 11 bytes, is followed by its size."""
    size = int.from_bytes(_read(file, end - 4, 4))
    return size > end - 4 or int.from_bytes(_read(file, end - 3 - size, 3)) + 11 != size


def _transport_stream(file: IO[bytes], end: int) -> bool:
    tail = _tail(file, end)
    if not any(tail[-188:]):  # room that a recorder had set aside
        return False
    return not any(set(tail[-last::-size][:4]) == {_TS_SYNC} for size, last in _TS_PACKETS)


def _program_stream(file: IO[bytes], end: int) -> bool:
    """A pack is a header and then packets, each with a start code and its size."""
    pack = _tail(file, end).rpartition(_START_CODE + b"\xba")[2]
    at = pack.find(_START_CODE)
    while pack[at : at + 3] == _START_CODE and pack[at + 3 : at + 4] > _END_OF_PROGRAM:
        at += 6 + int.from_bytes(pack[at + 4 : at + 6])
    return at > len(pack)


def _ogg(file: IO[bytes], end: int) -> bool:
    """The last page is marked as such, and lists the sizes of its parts after 23 bytes."""
    page = _tail(file, end).rpartition(b"OggS")[2]
    if len(page) < 23 or not page[1] & _LAST_OGG_PAGE:
        return True
    return 23 + page[22] + sum(page[23 : 23 + page[22]]) > len(page)


def _mxf(file: IO[bytes], end: int) -> bool:
    """After its key of 16 bytes and its length, the header says where the footer is."""
    header = _read(file, 0, _HEADER_BYTES)
    fields = header[17 + (header[16] - 128 if header[16] > 128 else 0) :]
    return header.startswith(b"\x06\x0e") and int.from_bytes(fields[24:32]) >= end


def _tail(file: IO[bytes], end: int) -> bytes:
    return _read(file, max(0, end - _TAIL_BYTES), _TAIL_BYTES)


def _read(file: IO[bytes], at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


_CHECKS: dict[str, Callable[[IO[bytes], int], bool]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "asf": _asf,
    "flv": _flv,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "ogg": _ogg,
    "mxf": _mxf,
}
