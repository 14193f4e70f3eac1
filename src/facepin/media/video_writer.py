"""Encoding new frames for a video, beside its own audio and at its own timestamps."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from facepin.errors import ImageError
from facepin.files import StrPath, atomic, refuse_overwrite
from facepin.geometry import Pixels
from facepin.media.video import WRITTEN_SUFFIXES
from facepin.media.video_reader import Clock, VideoFrame, VideoReader


class _Codec(NamedTuple):
    name: str
    options: dict[str, str]


# Without B-frames, packets keep the frames' order and no container has to shift a timestamp.
_H264 = _Codec("libx264", {"preset": "veryfast", "crf": "20", "bf": "0"})
_VP9 = _Codec("libvpx-vp9", {"deadline": "realtime", "cpu-used": "7", "crf": "24", "b": "0"})
_FINE = {"qmin": "2", "qmax": "3", "bf": "0"}
_CODECS = {
    ".webm": _VP9,
    ".mpg": _Codec("mpeg2video", _FINE),
    ".mpeg": _Codec("mpeg2video", _FINE),
    ".avi": _Codec("mpeg4", _FINE),
    ".wmv": _Codec("msmpeg4", _FINE),
}
# FFmpeg's numbers for the colour matrices that frames can be converted back to.
_MATRICES = {1: Colorspace.ITU709, 5: Colorspace.ITU601, 6: Colorspace.ITU601, 9: Colorspace.BT2020}
_UNSPECIFIED, _RGB = 2, 0


class VideoWriter:
    """Takes frames and audio packets only, so no cover picture, place or subtitle gets through."""

    def __init__(self, container: Any, source: VideoReader, path: Path) -> None:
        self._container, self._source, self._path = container, source, path
        suffix = path.suffix.lower()
        self._codec = _CODECS.get(suffix, _H264)
        # Some encoders know only steady rates, so they count frames and packets get the true times.
        self._video = container.add_stream(
            self._codec.name, source.rate, dict(self._codec.options), time_base=1 / source.rate
        )
        self._time_base = 1 / source.rate if suffix == ".avi" else source.time_base
        self._video.time_base = self._time_base
        self._audio = {stream.index: (self._add_audio(stream), Clock()) for stream in source.audio}
        self._early_audio: list[Any] | None = []  # the header needs the first frame's size
        self._count = 0
        self._times: dict[int, tuple[int, int]] = {}
        self._converter, self._clock = VideoReformatter(), Clock()

    def write(self, frame: VideoFrame, pixels: Pixels) -> None:
        """Put RGB `pixels` in the place of `frame`."""
        video, ticks = self._video, self._source.time_base / self._time_base
        with _explained(self._path):
            if self._early_audio is not None:
                self._describe_video(*pixels.shape[1::-1])
                self._container.mux(self._early_audio)
                self._early_audio = None
            encoded = self._converter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
                video.width,
                video.height,
                video.pix_fmt,
                dst_colorspace=_MATRICES.get(video.colorspace, Colorspace.ITU601),
                dst_color_range=ColorRange.MPEG,
            )
            duration = max(1, round(frame.duration * ticks))
            pts = self._clock.stamp(round(frame.pts * ticks), duration)
            self._times[self._count], encoded.pts = (pts, duration), self._count
            self._count += 1
            self._encode(encoded)

    def copy_audio(self, packet: Any) -> None:
        stream, clock = self._audio[packet.stream.index]
        packet.pts = packet.dts = clock.stamp(packet.pts, packet.duration or 1)
        packet.stream = stream
        if self._early_audio is not None:
            self._early_audio.append(packet)
            return
        with _explained(self._path):
            self._container.mux(packet)

    def finish(self) -> None:
        with _explained(self._path):
            self._encode(None)
            self._container.close()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.pts, packet.duration = self._times.pop(packet.pts)
            packet.dts, packet.time_base = packet.pts, self._time_base
            self._container.mux(packet)

    def _add_audio(self, template: Any) -> Any:
        try:
            stream = self._container.add_stream_from_template(template)
        except ValueError as error:
            raise ImageError(
                f"{self._path}: the audio cannot be kept, as {error}; end the name in .mkv"
            ) from error
        stream.disposition = template.disposition
        if template.language:
            stream.metadata["language"] = template.language
        return stream

    def _describe_video(self, width: int, height: int) -> None:
        video, original = self._video.codec_context, self._source.stream
        video.width, video.height, video.thread_type = width, height, "AUTO"
        # H.264 can halve the colour planes of even sides only.
        odd = self._codec is _H264 and (width % 2 or height % 2)
        video.pix_fmt = "yuv444p" if odd else "yuv420p"
        video.color_range = ColorRange.MPEG
        if original.colorspace != _RGB:
            known = original.colorspace in _MATRICES
            video.colorspace = original.colorspace if known else _UNSPECIFIED
            video.color_primaries, video.color_trc = original.color_primaries, original.color_trc
        aspect = original.sample_aspect_ratio or Fraction(1)
        video.sample_aspect_ratio = 1 / aspect if self._source.sideways else aspect


@contextmanager
def rewriting(source: VideoReader, path: StrPath) -> Iterator[VideoWriter]:
    """Write in the format that the suffix names. The file appears only if the block succeeds."""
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
