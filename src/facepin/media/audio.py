"""Carrying a sound track into a new file: copied if possible, and otherwise encoded anew."""

from __future__ import annotations  # packets are generic only to a type checker

from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import OutputContainer

from facepin.errors import ImageError
from facepin.media.timestamps import Clock


class _Audio(NamedTuple):
    copied: tuple[str, ...]
    """How the names of the codecs start that players expect in this format."""
    encoder: str
    """For all others."""


# FFmpeg would also write many codecs into formats where nothing can play them.
_COMMON = "aac", "mp2", "mp3", "ac3", "eac3"
_QUICKTIME_PCM = "pcm_s16", "pcm_s24", "pcm_s32", "pcm_f", "pcm_u8", "pcm_s8"
_WAVE = "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_u8", "adpcm_ms", "adpcm_ima_wav"
_TELEPHONE = "pcm_alaw", "pcm_mulaw"
_BY_FORMAT = {
    "mp4": _Audio((*_COMMON, "alac", "flac", "opus", "dts"), "aac"),
    "mov": _Audio((*_COMMON, *_QUICKTIME_PCM, *_TELEPHONE, "alac", "amr", "adpcm_ima_qt"), "aac"),
    "3gp": _Audio(("aac", "amr"), "aac"),
    "matroska": _Audio((), "aac"),  # it holds all that FFmpeg says it does
    "webm": _Audio(("opus", "vorbis"), "libopus"),
    "avi": _Audio((*_WAVE, *_TELEPHONE, "aac", "mp2", "mp3", "ac3", "dts"), "pcm_s16le"),
    "mpeg": _Audio(("mp2", "mp3", "ac3", "dts"), "mp2"),
    "mpegts": _Audio((*_COMMON, "opus", "dts", "truehd"), "aac"),
    "flv": _Audio(("aac", "mp3", "nellymoser", "speex"), "aac"),
    "asf": _Audio(("wma", "mp3", "pcm_s16le"), "wmav2"),
}
_FLV_MP3_RATES = (11025, 22050, 44100, 48000)
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
_STEREO_ONLY = ("mp2", "wmav2")
_MOST_CHANNELS = 8  # more have no usual layout to mix them by
_RATES = (44100, 48000)
_BITS_A_CHANNEL = 128_000  # a second
_LONGEST_PRIMING = (
    2112  # samples: the silence with which an encoder starts, and which is not played
)


class CopiedTrack:
    """The packets as they are."""

    def __init__(self, container: OutputContainer, source: av.AudioStream) -> None:
        self.stream: Any = container.add_stream_from_template(source)
        self._clock, self._has_played = Clock(), False

    def packets(self, packet: av.Packet[Any] | None) -> list[av.Packet[Any]]:
        """What to write for one of the source's packets, or for None at its end."""
        if packet is None or (packet.is_discard and self._has_played):
            return []
        self._has_played = not packet.is_discard
        packet.pts = packet.dts = self._clock.stamp(packet.pts, packet.duration or 1)
        packet.stream = self.stream
        return [packet]


class EncodedTrack:
    """The sound that a player plays, encoded anew."""

    def __init__(self, container: OutputContainer, source: av.AudioStream, encoder: str) -> None:
        rate, channels = source.sample_rate, source.layout.nb_channels
        if encoder.startswith("pcm"):
            layout = source.layout.name
        elif channels > _MOST_CHANNELS:
            raise ImageError(f"it cannot hold {channels} audio channels; end the name in .mkv")
        else:
            rate = rate if rate in _RATES and encoder != "libopus" else _RATES[-1]
            layout = _LAYOUTS.get(
                min(channels, 2) if encoder in _STEREO_ONLY else channels, "stereo"
            )
        bit_rate = _BITS_A_CHANNEL * av.AudioLayout(layout).nb_channels
        self.stream: Any = container.add_stream(encoder, rate, layout=layout, bit_rate=bit_rate)
        self._source, self._clock = source, Clock()
        self._end: int | None = None  # of what has been encoded, in samples
        self._resampler: Any = None
        self._resampled_form: tuple[str, str, int] | None = None

    def packets(self, packet: av.Packet[Any] | None) -> list[av.Packet[Any]]:
        """What to write for one of the source's packets, or for None at its end."""
        try:
            frames = self._source.decode(packet)  # this leaves out what an edit list cuts
        except av.FFmpegError:  # a player skips a damaged packet too
            frames = []
        encoded = []
        for frame in frames:
            for resampled in self._resampled(frame):
                encoded += self._encoded(resampled)
        return encoded if packet else encoded + self.stream.encode(None)

    def _encoded(self, frame: av.AudioFrame) -> list[av.Packet[Any]]:
        """Frames are put end to end, unless that would be a whole frame off their own times."""
        stated = self._clock.stamp(frame.pts, frame.samples)
        if self._end is None or stated - self._end >= frame.samples:
            self._end = stated
        elif self._end - stated >= frame.samples:
            return []
        frame.pts, self._end = self._end, self._end + frame.samples
        return list(self.stream.encode(frame))

    def _resampled(self, frame: av.AudioFrame) -> list[av.AudioFrame]:
        """In the encoder's form, and timed in samples. A broadcast may change its own form."""
        stream, form = self.stream, (frame.format.name, frame.layout.name, frame.sample_rate)
        if form != self._resampled_form:
            self._resampler = av.AudioResampler(stream.format, stream.layout, stream.sample_rate)
            self._resampled_form = form
        if frame.pts is not None:
            frame.pts = round(frame.pts * (self._source.time_base or 0) * frame.sample_rate)
        frame.time_base = Fraction(1, frame.sample_rate)
        return list(self._resampler.resample(frame))


def add_track(container: OutputContainer, source: av.AudioStream) -> CopiedTrack | EncodedTrack:
    """Add a stream for the sound of `source`, with its language and role.

    Raises:
        ImageError: the sound can be neither copied nor encoded.
    """
    if source.codec_context is None:
        raise ImageError("the audio cannot be kept, as its codec is unknown")
    codec, fits = source.codec.canonical_name, _fits(source, container)
    track: CopiedTrack | EncodedTrack
    if fits and not _is_edited(source):
        track = CopiedTrack(container, source)
    elif fits and codec.startswith("pcm"):
        track = EncodedTrack(container, source, codec)
    else:
        track = EncodedTrack(container, source, _BY_FORMAT[container.format.name].encoder)
    track.stream.disposition = source.disposition
    if source.language:
        track.stream.metadata["language"] = source.language
    return track


def _fits(source: av.AudioStream, container: OutputContainer) -> bool:
    codec, format = source.codec.canonical_name, container.format.name
    if codec == "aac_latm":
        return format == "mpegts"
    if format == "matroska":
        return source.codec.name in container.supported_codecs
    if (format, codec) == ("flv", "mp3"):
        return source.sample_rate in _FLV_MP3_RATES
    if (format, codec) == ("avi", "aac"):  # a broadcast's has its settings in each packet instead
        return bool(source.codec_context.extradata)
    return codec.startswith(_BY_FORMAT[format].copied)


def _is_edited(source: av.AudioStream) -> bool:
    """Whether an edit list cuts sound from the start or the middle.

    Packets overlap and end anywhere, so copying some of them would bring back part of what is cut.
    """
    start, has_played, has_stopped = None, False, False
    for entry in source.index_entries:
        start = entry.timestamp if start is None else start
        if entry.is_discard:
            has_stopped = has_played
        elif has_stopped:
            return True
        elif not has_played:
            has_played, seconds_cut = True, (entry.timestamp - start) * (source.time_base or 0)
            if seconds_cut * source.sample_rate > _LONGEST_PRIMING:
                return True
    return False
