"""Decoding a video, one upright frame at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from facepin.errors import ImageError
from facepin.files import StrPath
from facepin.geometry import Pixels
from facepin.media.arrays import check_size

# FFmpeg also knows playlists, which would have it open other files and addresses.
_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,asf,ogg,mxf,gxf,dv,wtv,dhav,rm,nut,"
    "h264,hevc,m4v,ivf,yuv4mpegpipe,mjpeg,jpeg_pipe"
)
_FORMATS_THAT_STATE_LENGTH = ("mov", "matroska")
_LENGTH_SLACK = 0.5  # seconds
_USUAL_RATE, _HIGHEST_RATE = Fraction(25), 300


class VideoFrame(NamedTuple):
    pixels: Pixels
    """Upright RGB, the caller's to change."""
    time: float
    """The timestamp in seconds."""
    pts: int
    """The timestamp in the stream's time base."""
    duration: int


class Clock:
    """One stream's timestamps, filled in where missing and carried on where they restart."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._next = self._offset = 0

    def stamp(self, stated: int | None, duration: int) -> int:
        pts = self._next if stated is None else stated + self._offset
        if self._last is not None and pts <= self._last:
            if pts < self._last - 2 * duration:
                self._offset += self._next - pts
                pts = self._next
            else:
                pts = self._last + 1
        self._last, self._next = pts, pts + duration
        return pts


class VideoReader:
    """A file's main video stream, and its audio streams. Use it in a `with` block."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        with explained(self.path):
            if not self.path.stat().st_size:
                raise ImageError("the file is empty")
            self._container = av.open(
                str(self.path.absolute()),
                container_options={"format_whitelist": _FORMATS},
                metadata_errors="ignore",
            )
            cover = av.stream.Disposition.attached_pic
            moving = [s for s in self._container.streams.video if not s.disposition & cover]
            if not moving or moving[0].codec_context is None:
                self._container.close()
                raise ImageError("it holds no video stream that can be decoded")
        self.stream = moving[0]
        # Phones add spatial audio in codecs that FFmpeg cannot even copy, beside a plain track.
        audio = list(self._container.streams.audio)
        self.audio = [stream for stream in audio if stream.codec_context] or audio
        self.rate = self.stream.guessed_rate or _USUAL_RATE
        if self.rate > _HIGHEST_RATE:  # a variable rate is often given as the clock's own
            self.rate = _USUAL_RATE
        self.time_base = cast(Fraction, self.stream.time_base)
        self.sideways = False
        """Whether frames are stored on their side; known once one has been read."""
        self._format = self._container.format.name.split(",")[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(self, on_audio: Callable[[Any], None] | None = None) -> Iterator[VideoFrame]:
        """Every frame as a player shows it. Audio packets go to `on_audio` as they are met."""
        clock, converter, matrix = Clock(), VideoReformatter(), None
        usual_duration = max(1, round(1 / (self.rate * self.time_base)))
        for frame, stated in self._decoded(on_audio):
            with explained(self.path):
                check_size(frame.width, frame.height)
                if matrix is None:
                    matrix = _display_matrix(frame)
                    self.sideways = _is_sideways(matrix)
                rgb = converter.reformat(frame, format="rgb24").to_ndarray()
            duration = frame.duration or usual_duration
            pts = clock.stamp(stated, duration)
            yield VideoFrame(_upright(rgb, matrix), float(pts * self.time_base), pts, duration)
        if matrix is None:
            raise ImageError(f"{self.path}: it holds no frame that can be decoded")

    def _decoded(
        self, on_audio: Callable[[Any], None] | None
    ) -> Iterator[tuple[av.VideoFrame, int | None]]:
        # AVI has no timestamps, only slots, which frames fill in the order they are shown.
        slots: deque[int | None] = deque()
        for packet in self._packets():
            if packet.stream is self.stream:
                if self._format == "avi" and packet.size:
                    slots.append(packet.dts)
                with explained(self.path):
                    frames = self.stream.decode(packet)
                for frame in frames:
                    yield frame, slots.popleft() if slots else frame.pts
            elif on_audio and packet.size and packet.stream in self.audio:
                on_audio(packet)

    def _packets(self) -> Iterator[Any]:
        reached, cut_short = 0.0, False
        with explained(self.path):
            for packet in self._container.demux():
                if packet.pts is not None:
                    end = (packet.pts + (packet.duration or 0)) * float(packet.time_base or 0)
                    reached, cut_short = max(reached, end), packet.is_corrupt
                yield packet
            promised = (self._container.duration or 0) / av.time_base
            if self._format in _FORMATS_THAT_STATE_LENGTH and (
                cut_short or reached < promised - _LENGTH_SLACK
            ):
                raise ImageError(f"truncated: it ends after {reached:.1f} of {promised:.1f} s")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Report any fault inside the block as that file's."""
    try:
        yield
    except (av.InvalidDataError, av.ArgumentError, av.EOFError) as error:
        raise ImageError(f"{path}: not a video in a known format, or a damaged one") from error
    except (ImageError, OSError, av.FFmpegError) as error:
        raise ImageError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _display_matrix(frame: av.VideoFrame) -> list[int]:
    """(a, b, c, d): a player shows the stored (x, y) at (ax + cy, bx + dy)."""
    tag = frame.side_data.get("DISPLAYMATRIX")
    if tag is None:
        return [1, 0, 0, 1]
    return cast(list[int], np.frombuffer(bytes(tag), np.int32)[[0, 1, 3, 4]].tolist())


def _is_sideways(matrix: list[int]) -> bool:
    return abs(matrix[1]) > abs(matrix[0])


def _upright(pixels: Any, matrix: list[int]) -> Pixels:
    across, down = matrix[0], matrix[3]
    if _is_sideways(matrix):
        pixels, across, down = cv2.transpose(pixels), matrix[2], matrix[1]
    if across < 0 or down < 0:
        pixels = cv2.flip(pixels, 0 if across >= 0 else 1 if down >= 0 else -1)
    return np.ascontiguousarray(pixels)
