"""Decoding a video, one upright frame at a time."""

from __future__ import annotations  # packets are generic only to a type checker

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, cast

import av
from av.video.reformatter import VideoReformatter

from facepin.errors import BrokenVideoError, ImageError
from facepin.files import StrPath
from facepin.media.arrays import check_size
from facepin.media.stream_list import listed_streams
from facepin.media.timestamps import Clock
from facepin.media.truncation import is_cut_off
from facepin.media.video_frame import VideoFrame
from facepin.media.video_orientation import Orientation

# FFmpeg also knows playlists, which would have it open other files and addresses.
_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,asf,ogg,mxf,gxf,dv,wtv,dhav,rm,nut,"
    "h264,hevc,m4v,ivf,yuv4mpegpipe,mjpeg,jpeg_pipe"
)
_OPTIONS = {"format_whitelist": _FORMATS}
_STATE_LENGTH = ("mov", "matroska")
_JOINABLE = ("mpegts", "mpeg")  # their streams may start and stop anywhere
_CUT_OFF = "it is cut off (truncated)"
_LENGTH_SLACK = 0.5  # seconds
_USUAL_RATE, _HIGHEST_RATE = Fraction(25), 300
_WIDEST_PIXEL = 8  # a greater aspect ratio is a faulty tag

AudioHandler = Callable[["av.Packet[Any]"], None]


class VideoReader:
    """A file's first video stream, and its audio streams. Use it in a `with` block.

    Raises:
        ImageError: the file cannot be opened, or holds no frame that can be decoded.
        BrokenVideoError: at the end of the block, if `frames` could give only part of the file.

    Example:
        >>> with VideoReader("clip.mp4") as clip:
        ...     times = [frame.time for frame in clip.frames()]
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        with _explained(self.path):
            if not self.path.stat().st_size:
                raise ImageError("the file is empty")
            self._container = _opened(self.path)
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
        self.usual_duration = max(1, round(1 / (self.rate * self.time_base)))
        """A frame's, in the time base."""
        self.start = Fraction(self._container.start_time or 0, av.time_base)
        """The first timestamp of any stream, in seconds."""
        self.format = self._container.format.name.split(",")[0]
        self._stated_seconds = (self._container.duration or 0) / av.time_base
        self._crop = listed_streams(self._container)[self.stream.index].crop
        self.orientation: Orientation | None = None
        """Known from the first frame on."""
        # The container's word on the shape of pixels outweighs the codec's, which may change.
        stated = self.stream.sample_aspect_ratio
        self._aspect = None if stated == self.stream.codec_context.sample_aspect_ratio else stated
        self._fault: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.close()
        if self._fault and error_type is None:
            raise BrokenVideoError(f"{self.path}: {self._fault}")

    def close(self) -> None:
        """As the end of the block, but whatever fault was met goes unreported."""
        self._container.close()

    @property
    def frame_count(self) -> int | None:
        """As the header gives it, which may be off; None if it does not tell."""
        return self.stream.frames or round(self._stated_seconds * self.rate) or None

    def frames(self, on_audio: AudioHandler | None = None) -> Iterator[VideoFrame]:
        """Every frame that a player shows. Audio packets go to `on_audio` as they are met."""
        clock, converter, count = Clock(), VideoReformatter(), 0
        for frame, stated_pts, aspect in self._decoded(on_audio):
            with _explained(self.path):
                check_size(frame.width, frame.height)
                orientation = self.orientation = self.orientation or Orientation.of(frame)
                rgb = converter.reformat(frame, format="rgb24").to_ndarray()
            left, right, top, bottom = self._crop
            if left + right >= frame.width or top + bottom >= frame.height:
                left = right = top = bottom = 0  # players ignore a crop that leaves nothing
            shown = rgb[top : frame.height - bottom, left : frame.width - right]
            interlacing, duration = None, frame.duration or self.usual_duration
            if frame.interlaced_frame:
                interlacing = orientation.interlacing(frame, top, len(shown))
                duration = max(duration, self.usual_duration)  # some files give a field's
            pts = clock.stamp(stated_pts, duration)
            aspect = 1 / aspect if orientation.transposes else aspect
            time, count = float(pts * self.time_base), count + 1
            yield VideoFrame(orientation.upright(shown), time, pts, duration, aspect, interlacing)
        if not count:
            cause = f"{self._fault}, and " if self._fault else ""
            raise ImageError(f"{self.path}: {cause}it holds no frame that can be decoded")
        if self._fault:
            self._fault += f"; {count:,} frames, up to {time:.2f} s, could be read"

    def _decoded(
        self, on_audio: AudioHandler | None
    ) -> Iterator[tuple[av.VideoFrame, int | None, float]]:
        """Each good frame, its stated timestamp and the shape of its pixels."""
        codec, started = self.stream.codec_context, False
        aspects: dict[tuple[int, int], Fraction | None] = {}  # by size, as frames come out late
        # AVI has no timestamps, only slots, which frames fill in the order they are shown.
        slots: deque[int | None] = deque()
        for packet, is_last in self.video_packets(on_audio):
            if self.format == "avi" and packet:
                slots.append(packet.dts)
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                # A broadcast is recorded from anywhere, so what it starts with may need the past.
                if started or self.format not in _JOINABLE:
                    self._fault = self._fault or "it is damaged, so frames are missing"
                if slots:
                    slots.pop()
                continue
            aspects[codec.width, codec.height] = self._aspect or codec.sample_aspect_ratio
            for frame in frames:
                if is_last and frame.is_corrupt:  # where no size is stated, only decoding tells
                    self._fault = self._fault or _CUT_OFF
                    continue
                aspect, started = float(aspects.get((frame.width, frame.height)) or 1), True
                is_credible = 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL
                yield frame, slots.popleft() if slots else frame.pts, aspect if is_credible else 1.0

    def video_packets(
        self, on_audio: AudioHandler | None
    ) -> Iterator[tuple[av.Packet[Any] | None, bool]]:
        """Those to decode, then None, and whether each is the last, which may be cut short."""
        waiting, reached = None, 0.0
        spans: dict[int, list[int]] = {}  # each stream's first and last position in the file
        for packet in self._packets():
            if packet.pts is not None:
                end = (packet.pts + (packet.duration or 0)) * float(packet.time_base or 0)
                reached = max(reached, end)
            if packet.pos is not None:
                spans.setdefault(packet.stream_index, [packet.pos] * 2)[1] = packet.pos
            if packet.stream is self.stream:
                if waiting:
                    yield waiting, False
                waiting = packet
            elif on_audio and packet.stream in self.audio:
                on_audio(packet)

        with _explained(self.path):
            cut_off = is_cut_off(self.path, self.format)
        ends_early = self.format in _STATE_LENGTH and reached < self._stated_seconds - _LENGTH_SLACK
        # An MPEG stream's frames have no stated size, so a partial one is not flagged.
        is_partial = waiting and (waiting.is_corrupt or (cut_off and self.format in _JOINABLE))
        if cut_off or ends_early or is_partial:
            self._fault = _CUT_OFF
        elif self.format in _JOINABLE and self.stream.index in spans:
            self._note_streams_left_out(spans, bool(on_audio))
        if waiting and not is_partial:
            yield waiting, True
        yield None, True

    def _packets(self) -> Iterator[av.Packet[Any]]:
        with _explained(self.path):
            try:
                # At the end, PyAV may trip over a stream that appeared after the file was opened.
                with suppress(IndexError):
                    yield from (packet for packet in self._container.demux() if packet.size)
            except (av.InvalidDataError, av.ArgumentError):
                self._fault = "it is damaged or cut off"

    def _note_streams_left_out(self, spans: dict[int, list[int]], with_audio: bool) -> None:
        """Look for a joined recording that numbers its streams otherwise than the first."""
        for index, (kind, _) in listed_streams(self._container).items():
            appeared_late = index >= len(self._container.streams)
            follows = index in spans and spans[index][0] > spans[self.stream.index][1]
            if kind == "video" and (appeared_late or follows):
                self._fault = "it goes on as another recording: split the file there"
            elif kind == "audio" and with_audio and appeared_late:
                self._fault = self._fault or "a sound track that starts part-way is left out"


def _opened(path: Path) -> av.container.InputContainer:
    try:
        return av.open(str(path.absolute()), container_options=_OPTIONS, metadata_errors="ignore")
    except (av.InvalidDataError, av.EOFError) as error:
        with path.open("rb") as file:
            if file.read(8)[4:] != b"ftyp":
                raise
        raise ImageError(
            "it is damaged or cut off (truncated), and without its index no frame can be read"
        ) from error


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Report any fault inside the block as that file's."""
    try:
        yield
    except (av.InvalidDataError, av.ArgumentError, av.EOFError) as error:
        raise ImageError(f"{path}: not a video in a known format, or a damaged one") from error
    except (ImageError, OSError, av.FFmpegError) as error:
        raise ImageError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
