"""Reading a video from any frame on."""

from __future__ import annotations  # packets are generic only to a type checker

from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from facepin.errors import ImageError
from facepin.files import StrPath
from facepin.media.video_frame import VideoFrame
from facepin.media.video_index import Keyframe, VideoIndex
from facepin.media.video_orientation import Orientation
from facepin.media.video_reader import AudioHandler, VideoReader

# These have no index of their own, and their timestamps may be missing or may restart.
_SOUGHT_BY_BYTE = ("mpegts", "mpeg", "mpegvideo", "h264", "hevc", "m4v", "mjpeg", "jpeg_pipe")
_LANDING_TRIES = 3
_MOST_REORDERED = 16  # frames
_ALWAYS_READ_ON = 12  # frames; filling a decoder's threads again takes as long

_Decoded = tuple[av.VideoFrame, int | None, float]


class SeekableVideo:
    """A video whose frames are asked for by number. Opening it reads, but does not decode, it all.

    Threads may share it, each with a `Cursor` of its own.

    Raises:
        ImageError: as `VideoReader`.

    Example:
        >>> with closing(Cursor(SeekableVideo("clip.mp4"))) as cursor:
        ...     cursor.frame(5).time
        0.2
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        with closing(VideoReader(path)) as reader:
            first = next(reader.frames())
            self.upright = reader.orientation
        with closing(VideoReader(path)) as reader:
            packets = (packet for packet, _ in reader.video_packets(None) if packet)
            is_avi = reader.format == "avi"
            self.index = VideoIndex(packets, first.pts, reader.usual_duration, is_avi)
        self.size, self.time_base = first.view_size, float(reader.time_base)
        self.frame_count = max(1, len(self.index.pts))
        self.index_holds = len(self.index.pts) > 0
        """Once it does not, every seek decodes from the start."""
        self._half_frame = reader.usual_duration * self.time_base / 2

    def time(self, number: int) -> float:
        """A frame's timestamp in seconds, as the index has it."""
        pts = self.index.pts
        return float(pts[min(number, len(pts) - 1)]) * self.time_base if len(pts) else 0.0

    def keyframe_before(self, number: int) -> int:
        """The frame from which this one is decoded."""
        keyframes = _keyframes_before(self.index, number) if self.index_holds else []
        return max(0, int(self.index.numbers[keyframes[0].packet])) if keyframes else 0

    def longest_seek(self) -> int:
        """The most frames that a seek may have to decode."""
        starts = [self.index.numbers[key.packet] for key in self.index.keyframes]
        return int(np.diff([0, *(starts if self.index_holds else []), self.frame_count]).max())

    def confirm_time(self, number: int, time: float) -> None:
        """Take what reading from the start found. In a damaged file, packets give no frame."""
        if self.index.has_timestamps and abs(self.time(number) - time) > self._half_frame:
            self.index_holds = False

    def confirm_count(self, frame_count: int) -> None:
        """Likewise."""
        if frame_count != self.frame_count:
            self.frame_count, self.index_holds = frame_count, False


class Cursor:
    """A place in a video, which moves by seeking or by reading on, whichever is quicker."""

    def __init__(self, video: SeekableVideo) -> None:
        self._video = video
        self._reader: _SeekingReader | None = None
        self._frames: Generator[VideoFrame, None, None] | None = None
        self._next, self._uses_index = 0, False

    def frame(self, number: int) -> VideoFrame:
        """Raises an `ImageError` if there is no such frame."""
        for frame in self.frames_from(number):
            return frame
        raise ImageError(f"{self._video.path}: frame {number} cannot be read")

    def distance(self, number: int) -> int:
        """How many frames before this one must be decoded to reach it."""
        reads_on = self._frames and self._reads_on_to(number)
        return number - (self._next if reads_on else self._video.keyframe_before(number))

    def frames_from(self, number: int) -> Iterator[VideoFrame]:
        """That frame and all after it, until the cursor is used otherwise."""
        if not (self._frames and self._reads_on_to(number)):
            self._stop()
            self._frames = self._from_keyframe(number) or self._from_start()
        if self._uses_index and self._reader:
            self._reader.wanted = self._next = number
        try:
            for frame in self._frames:
                self._next += 1
                if self._next > number:
                    yield frame
        except _FrameMissingError:
            self._video.index_holds = False
            yield from self.frames_from(self._next)
        except ImageError:
            self._stop()
            raise
        self._stop()

    def close(self) -> None:
        self._stop()
        if self._reader:
            self._reader.close()
            self._reader = None

    def _stop(self) -> None:
        if self._frames:
            self._frames.close()
            self._frames = None

    def _reads_on_to(self, number: int) -> bool:
        if number < self._next:
            return False
        if not self._video.index_holds:
            return not self._uses_index
        return self._video.keyframe_before(number) <= self._next + _ALWAYS_READ_ON

    def _from_keyframe(self, number: int) -> Generator[VideoFrame, None, None] | None:
        if not self._video.index_holds:
            return None
        if self._reader is None:
            self._reader = _SeekingReader(self._video.path, self._video.index, self._video.upright)
        if not self._reader.seek(number):
            return None
        self._uses_index = True
        return (frame for frame in self._reader.frames())

    def _from_start(self) -> Generator[VideoFrame, None, None]:
        def frames() -> Generator[VideoFrame, None, None]:
            with closing(VideoReader(self._video.path)) as reader:
                yield from reader.frames()

        self._next, self._uses_index = 0, False
        return frames()


class _SeekingReader(VideoReader):
    """After `seek`, `frames` gives those from `wanted` on, which may be raised meanwhile."""

    def __init__(self, path: Path, index: VideoIndex, upright: Orientation | None) -> None:
        super().__init__(path)
        self.orientation = upright  # some files state it with their first frame only
        self.stream.thread_type = "AUTO"
        self.wanted = 0
        self._index = index
        self._ahead: Iterator[tuple[int, av.Packet[Any]]] = iter(())
        self._counted_from: Keyframe | None = None
        self._must_count = not index.knows_order and self.stream.codec_context.has_b_frames

    def seek(self, number: int) -> bool:
        """Whether a keyframe could be reached from which this frame can be decoded."""
        keyframes = _keyframes_before(self._index, number)
        if self._must_count:
            # Which frame a keyframe is shows only when decoding starts one earlier.
            keyframes = _keyframes_before(self._index, number - _MOST_REORDERED)
            self._counted_from, keyframes = next(iter(keyframes), None), keyframes[1:]
        # Some containers land a little late, so earlier places are tried too.
        return any(self._land(aim, keyframes[0]) for aim in keyframes)

    def _land(self, aim: Keyframe, keyframe: Keyframe) -> bool:
        with suppress(av.FFmpegError):
            if self.format in _SOUGHT_BY_BYTE or aim.timestamp is None:
                self._container.seek(aim.position, unsupported_byte_offset=True)
            else:
                self._container.seek(aim.timestamp, stream=self.stream)
            packets = (packet for packet in self._packets() if packet.stream is self.stream)
            for packet in packets:
                if (packet.pos, packet.size) == (keyframe.position, keyframe.size):
                    self._ahead = enumerate(chain([packet], packets), keyframe.packet)
                    return True
                if (packet.pos or 0) > keyframe.position:
                    break
        return False

    def video_packets(
        self, on_audio: AudioHandler | None
    ) -> Iterator[tuple[av.Packet[Any] | None, bool]]:
        """Each has its place for a timestamp, which the decoder passes on to its frame."""
        numbers = self._index.numbers
        for place, packet in self._ahead:
            if place >= len(numbers):
                break
            packet.pts = packet.dts = place
            is_needed = self._must_count or numbers[place] >= self.wanted
            self.stream.codec_context.skip_frame = "DEFAULT" if is_needed else "NONREF"
            yield packet, False
        yield None, False

    def _decoded(self, on_audio: AudioHandler | None) -> Iterator[_Decoded]:
        decoded = super()._decoded(on_audio)
        for number, (frame, _, aspect) in self._numbered(decoded):
            if self.wanted <= number < len(self._index.pts):
                if number > self.wanted:
                    raise _FrameMissingError
                self.wanted += 1
                yield frame, int(self._index.pts[number]), aspect

    def _numbered(self, decoded: Iterator[_Decoded]) -> Iterator[tuple[int, _Decoded]]:
        numbers = self._index.numbers
        if self._counted_from is None:
            yield from ((int(numbers[each[0].pts or 0]), each) for each in decoded)
            return
        place, shown_before = self._counted_from.packet, 0
        for each in decoded:
            if each[0].pts == place:
                yield from enumerate(chain([each], decoded), numbers[place] + shown_before)
            else:
                shown_before += (each[0].pts or 0) > place


class _FrameMissingError(Exception):
    """A packet gave no frame, so the index numbers those after it wrongly."""


def _keyframes_before(index: VideoIndex, number: int) -> list[Keyframe]:
    """The last few that are shown no later than this frame, latest first."""
    end = bisect_right(index.keyframes, number, key=lambda key: index.numbers[key.packet])
    return index.keyframes[max(0, end - 1 - _LANDING_TRIES) : end][::-1]
