"""A small copy of a video in which any frame is quick to reach."""

from array import array
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import cast

import av
from av.video.reformatter import VideoReformatter

from facepin.geometry import Pixels
from facepin.media.picture import resize

_LONGEST_SIDE = 960
_GROUP = 15  # frames from one keyframe to the next
# With no delay in the encoder, each frame gives one packet at once.
_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "28", "g": str(_GROUP)}


class Proxy:
    """One thread may add frames while others read. Its file has no name, and ends with it.

    Args:
        size: the video's width and height.
        folder: for the file. The system's temporary folder may be held in memory.
    """

    def __init__(self, size: tuple[int, int], folder: Path) -> None:
        scale = min(1, _LONGEST_SIDE / max(size))
        self._width, self._height = (2 * max(1, round(side * scale / 2)) for side in size)
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.width, self._encoder.height = self._width, self._height
        self._encoder.pix_fmt, self._encoder.thread_count = "yuv420p", 1
        self._encoder.options = dict(_OPTIONS)
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115 (until `close`)
        self._offsets, self._lock = array("q", [0]), Lock()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def add(self, pixels: Pixels) -> None:
        """The next frame, in RGB."""
        frame = av.VideoFrame.from_ndarray(resize(pixels, self._width, self._height), "rgb24")
        frame.pts = len(self)
        (packet,) = self._encoder.encode(frame)
        with self._lock:
            self._file.seek(self._offsets[-1])
            self._file.write(bytes(packet))
            self._offsets.append(self._file.tell())

    def frame(self, number: int) -> Pixels:
        """One of those that have been added."""
        first = number - number % _GROUP
        with self._lock:
            self._file.seek(self._offsets[first])
            sizes = (self._offsets[i + 1] - self._offsets[i] for i in range(first, number + 1))
            packets = [av.Packet(self._file.read(size)) for size in sizes]
        decoder = av.CodecContext.create("h264", "r")
        frames = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
        # PyAV's own reformatter would stay with this thread, and hang a child that is forked later.
        return cast(Pixels, VideoReformatter().reformat(frames[-1], format="rgb24").to_ndarray())

    def close(self) -> None:
        with self._lock:
            self._file.close()
