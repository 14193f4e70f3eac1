"""Writing new frames for a video, beside its own audio and at its own timestamps."""

from __future__ import annotations  # packets are generic only to a type checker

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from facepin.errors import ImageError
from facepin.files import StrPath, atomic, refuse_overwrite
from facepin.geometry import Pixels
from facepin.media.audio import CopiedTrack, EncodedTrack, add_track
from facepin.media.timestamps import Clock
from facepin.media.video import WRITTEN_SUFFIXES
from facepin.media.video_encoder import VideoEncoder, codec_for
from facepin.media.video_frame import VideoFrame
from facepin.media.video_reader import VideoReader


class VideoWriter:
    """Takes frames and audio packets only, so no cover picture, place or subtitle gets through.

    `rewriting` makes one. Its streams are added with the first frame, which sets their form.
    """

    def __init__(self, container: OutputContainer, source: VideoReader, path: Path) -> None:
        self._container, self._source, self._path = container, source, path
        self._format = container.format.name
        self._codec, self._clock = codec_for(self._format), Clock()
        self._rate, self._time_base, self._start = source.rate, source.time_base, Fraction(0)
        self._video: Any = None
        self._encoder: VideoEncoder | None = None
        self._tracks: dict[int, CopiedTrack | EncodedTrack] = {}
        self._early_audio: list[av.Packet[Any]] = []

    def write(self, frame: VideoFrame, pixels: Pixels) -> None:
        """Put RGB `pixels`, of the same size, in the place of `frame`."""
        with _explained(self._path):
            encoder, source_base = self._encoder_for(frame), self._source.time_base
            start = (frame.pts * source_base - self._start) / self._time_base
            ticks = frame.duration * source_base / self._time_base
            pictures = encoder.pictures(frame._replace(pixels=pixels), most=2 if ticks >= 2 else 1)
            ticks /= len(pictures)
            duration = max(1, round(ticks))
            for i, picture in enumerate(pictures):
                pts = self._clock.stamp(round(start + i * ticks), duration)
                self._mux_video(encoder.encode(picture, pts, duration))

    def copy_audio(self, packet: av.Packet[Any]) -> None:
        """Take one of the source's audio packets."""
        if self._encoder is None:
            self._early_audio.append(packet)
            return
        with _explained(self._path):
            self._container.mux(self._tracks[packet.stream.index].packets(packet))

    def finish(self) -> None:
        """Write what the encoders still hold, and close the file."""
        with _explained(self._path):
            if self._encoder:
                self._mux_video(self._encoder.flush())
            for track in self._tracks.values():
                self._container.mux(track.packets(None))
            self._container.close()

    def _encoder_for(self, frame: VideoFrame) -> VideoEncoder:
        if self._encoder is None:
            self._add_video(frame)
            self._encoder = self._new_encoder(self._video.codec_context, frame)
            self._add_audio()
        elif self._format == "mpegts" and not self._encoder.has_shape_of(frame):
            # Only in a transport stream do all players follow a change of size.
            self._mux_video(self._encoder.flush())
            self._encoder = self._new_encoder(av.CodecContext.create(self._codec.name, "w"), frame)
        return self._encoder

    def _new_encoder(self, context: Any, first: VideoFrame) -> VideoEncoder:
        return VideoEncoder(context, self._codec, self._rate, first, self._source.stream)

    def _add_video(self, first: VideoFrame) -> None:
        if first.interlacing and not self._codec.kept_interlacing(first):
            self._rate *= 2  # each field becomes a frame
        if self._format == "avi":  # it has no timestamps, so every stream starts at 0
            self._time_base, self._start = 1 / self._rate, self._source.start
        self._video = self._container.add_stream(self._codec.name, self._rate)
        self._video.time_base = self._time_base

    def _add_audio(self) -> None:
        try:
            self._tracks = {s.index: add_track(self._container, s) for s in self._source.audio}
        except ImageError as error:
            raise ImageError(f"{self._path}: {error}") from error
        self._container.start_encoding()
        for packet in self._early_audio:
            self.copy_audio(packet)
        self._early_audio.clear()

    def _mux_video(self, packets: list[av.Packet[Any]]) -> None:
        for packet in packets:
            packet.stream, packet.time_base = self._video, self._time_base
            self._container.mux(packet)


@contextmanager
def rewriting(source: VideoReader, path: StrPath) -> Iterator[VideoWriter]:
    """Write in the format that the suffix names. The file appears only if the block succeeds.

    Raises:
        FacepinError: `path` is the source, names no format that is written, or cannot be written.

    Example:
        >>> with VideoReader("clip.mp4") as clip, rewriting(clip, "negative.mp4") as writer:
        ...     for frame in clip.frames(writer.copy_audio):
        ...         writer.write(frame, 255 - frame.pixels)
    """
    path = Path(path)
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise ImageError(f"{path}: end the name in a video format, such as .mp4 or .mkv")
    refuse_overwrite(path, [source.path])
    # FFmpeg takes .m4v for an old iPod's format, which refuses most audio.
    format = "mp4" if path.suffix.lower() == ".m4v" else None
    options = {"fflags": "+bitexact"}  # no random ids: the same input gives the same bytes
    if path.suffix.lower() in (".mpg", ".mpeg"):
        options["preload"] = "0"  # or every timestamp would be half a second later
    with (
        _explained(path),
        atomic(path) as draft,
        av.open(str(draft.absolute()), "w", format, container_options=options) as container,
    ):
        writer = VideoWriter(container, source, path)
        yield writer
        writer.finish()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror or error}") from error
    except av.FFmpegError as error:
        raise ImageError(
            f"{path}: this format cannot hold the video ({error.strerror}); end the name in .mkv"
        ) from error
