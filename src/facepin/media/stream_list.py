"""What FFmpeg knows of a file's streams and PyAV has no attribute for.

It is read from the description that FFmpeg prints, which has a line for each stream.
"""

import re
import threading
from typing import NamedTuple

import av
from av.container import InputContainer

_LOGGING_LOCK = threading.Lock()
_STREAM = re.compile(r"^ +Stream #\d+:(\d+)\S*: (\w+): ", re.MULTILINE)
_CROP = re.compile(r"^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.MULTILINE | re.IGNORECASE)


class ListedStream(NamedTuple):
    """One stream of a file."""

    kind: str
    """Such as "video" or "audio"."""
    crop: tuple[int, ...]
    """The pixels that a player hides at the left, right, top and bottom."""


def listed_streams(container: InputContainer) -> dict[int, ListedStream]:
    """By index, with those that have appeared since it was opened, whose packets PyAV drops."""
    with _LOGGING_LOCK:
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            description = container.dumps_format()  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
    parts = _STREAM.split(description)[1:]
    streams = {}
    for index, kind, details in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        crop = _CROP.search(details)
        margins = tuple(map(int, crop.groups())) if crop else (0, 0, 0, 0)
        streams[int(index)] = ListedStream(kind.lower(), margins)
    return streams
