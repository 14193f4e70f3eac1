"""Telling videos from pictures, without loading the video library."""

import re
from contextlib import suppress
from pathlib import Path

from facepin.files import StrPath
from facepin.media.unsupported import unsupported_content

WRITTEN_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg"}
    | {".ts", ".mts", ".m2ts", ".flv", ".wmv"}
)
SUFFIXES = WRITTEN_SUFFIXES | frozenset(
    {".mxf", ".gxf", ".dv", ".vob", ".m2t", ".tod", ".mpe", ".m1v", ".m2v", ".wtv", ".dav"}
    | {".3g2", ".f4v", ".qt", ".lrv", ".mj2", ".asf", ".divx", ".ogv", ".rm", ".rmvb", ".nut"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".ivf", ".y4m", ".mjpeg", ".mjpg"}
)
"""Those of the videos that are read."""
_MOTION_JPEG = (".mjpeg", ".mjpg")  # a run of JPEGs, which only the name tells from one

_ALSO_TEXT = (".asf", ".ts", ".mts")  # IMM's labels, and TypeScript

SNIFFED_BYTES = 1024
_TEXT = re.compile(rb"[^\0-\x08\x0e-\x1f]+")
# HEIF and AVIF pictures start as MP4 does, so pictures are looked for first.
_PICTURE = re.compile(
    rb"\xff\xd8|\x89PNG|GIF8|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(hei|hev|mif|msf|avi)", re.DOTALL
)
_VIDEO = re.compile(
    rb"....(ftyp|moov|mdat)|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|FLV\x01|0&\xb2u|(G.{187}){4}"
    rb"|(....G.{187}){4}|\x06\x0e\x2b\x34|OggS|\.RMF|DKIF|YUV4MPEG2|nut/multimedia",
    re.DOTALL,
)


def is_video(path: StrPath) -> bool:
    """Judge by the first bytes, and by the name where they do not tell.

    Example:
        >>> is_video("examples/photos/grace_hopper.jpg")
        False
    """
    path = Path(path)
    start = _first_bytes(path)
    if _PICTURE.match(start):
        return path.suffix.lower() in _MOTION_JPEG
    if unsupported_content(start):
        return False
    return starts_as_video(start) or path.suffix.lower() in SUFFIXES


def starts_as_video(start: bytes) -> bool:
    """Whether a file's first `SNIFFED_BYTES` are those of a video."""
    return bool(_VIDEO.match(start)) and not _PICTURE.match(start)


def is_text_with_video_suffix(name: str) -> bool:
    """Whether a file only shares a video format's suffix, as the labels beside IMM's photos do."""
    return name.lower().endswith(_ALSO_TEXT) and bool(_TEXT.fullmatch(_first_bytes(Path(name))))


def _first_bytes(path: Path) -> bytes:
    with suppress(OSError):  # whoever opens it next reports why
        if path.is_file():  # reading from a pipe would use its bytes up
            with path.open("rb") as file:
                return file.read(SNIFFED_BYTES)
    return b""
