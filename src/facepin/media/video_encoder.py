"""Encoding RGB frames at one size, whatever the size and interlacing of those that come."""

from __future__ import annotations  # packets are generic only to a type checker

from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from facepin.geometry import Pixels
from facepin.media.picture import resize
from facepin.media.video_frame import Interlacing, VideoFrame


class Codec(NamedTuple):
    """An encoder, its settings, and what it can do."""

    name: str
    options: dict[str, str]
    interlaces: bool = True
    tags_colours: bool = True

    def kept_interlacing(self, frame: VideoFrame) -> Interlacing | None:
        """The frame's own, if it can be encoded so."""
        # Each field must hold whole rows of the half-height colour planes.
        in_rows = frame.interlacing and not frame.interlacing.in_columns
        return (
            frame.interlacing
            if self.interlaces and in_rows and len(frame.pixels) % 4 == 0
            else None
        )


# Without B-frames, packets keep the frames' order and no container has to shift a timestamp.
_H264 = Codec("libx264", {"preset": "veryfast", "crf": "20", "bf": "0"})
_FINE = {"qmin": "2", "qmax": "3", "bf": "0"}
_QUICK_VP9 = {"deadline": "realtime", "cpu-used": "7", "crf": "24", "b": "0"}
_CODECS = {
    "webm": Codec("libvpx-vp9", _QUICK_VP9, interlaces=False),
    "mpeg": Codec("mpeg2video", _FINE),
    "avi": Codec("mpeg4", _FINE, tags_colours=False),
    "asf": Codec("msmpeg4", _FINE, interlaces=False, tags_colours=False),
}
# FFmpeg's numbers for the colour matrices that frames can be converted back to.
_MATRICES = {1: Colorspace.ITU709, 5: Colorspace.ITU601, 6: Colorspace.ITU601, 9: Colorspace.BT2020}
_UNSPECIFIED, _RGB = 2, 0
# By the line at which the earlier field starts: the filter's name for it, and the encoder's.
_FIELD_ORDERS = {0: ("tff", "tt"), 1: ("bff", "bb")}


def codec_for(format: str) -> Codec:
    """The codec that is written in the container that FFmpeg calls `format`."""
    return _CODECS.get(format, _H264)


class VideoEncoder:
    """Sets up an unopened `context` for frames like `first`, in the colours of `original`."""

    def __init__(
        self,
        context: Any,
        codec: Codec,
        rate: Fraction,
        first: VideoFrame,
        original: av.VideoStream,
    ) -> None:
        self._context, self._converter = context, VideoReformatter()
        self._shape, self._pixel_aspect = first.pixels.shape, first.pixel_aspect
        self._interlacing = codec.kept_interlacing(first)
        self._field_marker: av.filter.Graph | None = None
        # Some encoders know only steady rates, so they count frames and packets get the true times.
        self._count = 0
        self._times: dict[int, tuple[int, int]] = {}
        context.framerate, context.time_base = rate, 1 / rate

        height, width = self._shape[:2]
        context.width, context.height, context.thread_type = width, height, "AUTO"
        context.sample_aspect_ratio = Fraction(first.pixel_aspect).limit_denominator(0xFFFF)
        context.options = dict(codec.options)
        # H.264 can halve the colour planes of even sides only.
        context.pix_fmt = "yuv444p" if codec is _H264 and (width % 2 or height % 2) else "yuv420p"
        context.color_range = ColorRange.MPEG
        if codec.tags_colours and original.colorspace != _RGB:
            known = original.colorspace in _MATRICES
            context.colorspace = original.colorspace if known else _UNSPECIFIED
            context.color_primaries = original.color_primaries
            context.color_trc = original.color_trc
        if self._interlacing:
            order, stated_order = _FIELD_ORDERS[self._interlacing.first_line]
            context.options |= {"flags": "+ildct+ilme", "field_order": stated_order}
            # Encoders go by each frame's own flags, which PyAV can set only through a filter.
            graph = self._field_marker = av.filter.Graph()
            frames = graph.add_buffer(None, width, height, "rgb24", time_base=context.time_base)
            graph.link_nodes(frames, graph.add("setfield", order), graph.add("buffersink"))

    def has_shape_of(self, frame: VideoFrame) -> bool:
        """Whether the frame has this encoder's size, and pixels of the same shape."""
        return (frame.pixels.shape, frame.pixel_aspect) == (self._shape, self._pixel_aspect)

    def pictures(self, frame: VideoFrame, most: int) -> list[Pixels]:
        """What to encode for a frame: itself if it suits, or else up to `most` of its fields."""
        if frame.interlacing == self._interlacing and self.has_shape_of(frame):
            return [frame.pixels]
        fields = islice(frame.moments(), 1 if self._interlacing else most)
        return [self._fitted(field, frame.pixel_aspect) for field in fields]

    def encode(self, pixels: Pixels, pts: int, duration: int) -> list[av.Packet[Any]]:
        """Take one of `pictures`, and give the packets that are ready, with their times."""
        frame = av.VideoFrame.from_numpy_buffer(pixels, "rgb24")
        frame.pts, self._times[self._count] = self._count, (pts, duration)
        self._count += 1
        if self._field_marker:
            self._field_marker.vpush(frame)
            frame = self._field_marker.vpull()
        converted = self._converter.reformat(
            frame,
            format=self._context.pix_fmt,
            dst_colorspace=_MATRICES.get(self._context.colorspace, Colorspace.ITU601),
            dst_color_range=ColorRange.MPEG,
        )
        return self._timed(self._context.encode(converted))

    def flush(self) -> list[av.Packet[Any]]:
        """The remaining packets."""
        return self._timed(self._context.encode(None))

    def _timed(self, packets: list[Any]) -> list[av.Packet[Any]]:
        for packet in packets:
            packet.pts, packet.duration = self._times.pop(packet.pts)
            packet.dts = packet.pts
        return packets

    def _fitted(self, pixels: Pixels, pixel_aspect: float) -> Pixels:
        """At this encoder's size, with black bars where that keeps the picture's shape."""
        full_height, full_width = self._shape[:2]
        shown_width = pixels.shape[1] * pixel_aspect / self._pixel_aspect
        zoom = min(full_width / shown_width, full_height / len(pixels))
        width, height = max(1, round(shown_width * zoom)), max(1, round(len(pixels) * zoom))
        left, top = (full_width - width) // 2, (full_height - height) // 2
        canvas = np.zeros(self._shape, np.uint8)
        canvas[top : top + height, left : left + width] = resize(pixels, width, height)
        return canvas
