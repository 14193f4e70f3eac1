from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import facepin


class RedSquares:
    """A detector of red patches, so that tests of files depend on no weights."""

    smallest_face = 8.0

    def detect(self, picture, min_face, threshold):
        red = cv2.inRange(picture.rgb, (200, 0, 0), (255, 70, 70))
        patches = cv2.connectedComponentsWithStats(red)[2][1:]
        x, y, width, height = patches[(patches[:, 2:4] >= 14).all(axis=1), :4].T
        boxes = np.stack([x, y, x + width, y + height], axis=1) - 0.5
        return facepin.Faces.from_boxes(boxes, np.full(len(boxes), 0.9))


@pytest.fixture(scope="session")
def red_finder():
    return facepin.Finder(RedSquares(), None, min_face=8)


@pytest.fixture(scope="session")
def scene():
    """A grey picture with a square of 20 pixels at each given corner."""

    def make(*corners, size=(160, 96), colour=(250, 10, 10), ground=128):
        pixels = np.full((size[1], size[0], 3), ground, np.uint8)
        for x, y in corners:
            pixels[y : y + 20, max(0, x) : max(0, x + 20)] = colour
        return pixels

    return make


@pytest.fixture(scope="session")
def write_clip():
    def write(
        path,
        frames,
        rate=25,
        milliseconds=None,
        codec="libx264",
        pix_fmt="yuv420p",
        sounds=(),
        rotation=None,
        muxer=None,
        wave=None,
        field_order=None,
        **settings,
    ):
        """`sounds` names a codec for each audio stream; those come before the video."""
        with av.open(str(path), "w", container_options=muxer) as file:
            tracks = [file.add_stream(name, 48000, layout="mono") for name in sounds]
            tick = Fraction(1, 1000) if milliseconds else 1 / Fraction(rate)
            video = file.add_stream(codec, rate, time_base=tick, pix_fmt=pix_fmt, **settings)
            video.height, video.width = frames[0].shape[:2]
            if codec == "libx264":
                video.options = {"crf": "14", "preset": "veryfast"}
            if rotation:
                video.set_display_rotation(*rotation)
            if field_order:
                video.options = {**video.options, "flags": "+ildct+ilme"}
                graph = av.filter.Graph()
                start = graph.add_buffer(None, video.width, video.height, "rgb24", time_base=tick)
                graph.link_nodes(start, graph.add("setfield", field_order), graph.add("buffersink"))
            for i, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
                if field_order:
                    graph.vpush(frame)
                    frame = graph.vpull()
                frame = frame.reformat(
                    format=pix_fmt,
                    dst_colorspace=settings.get("colorspace"),
                    dst_color_range=field_order and "MPEG",
                )
                frame.pts, frame.time_base = milliseconds[i] if milliseconds else i, tick
                file.mux(video.encode(frame))
            file.mux(video.encode())
            for pitch, track in enumerate(tracks, 1):
                tone = np.sin(np.arange(int(48000 * len(frames) / rate)) * 0.05 * pitch) / 2
                samples = (tone if wave is None else wave).astype("f")
                sound = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
                sound.sample_rate, sound.pts = 48000, 0
                file.mux(track.encode(sound) + track.encode())
        return path

    return write


@pytest.fixture(scope="session")
def read_clip():
    def read(path):
        """Each frame's time, and its pixels as stored."""
        with av.open(str(path)) as file:
            frames = [(f.time, f.to_ndarray(format="rgb24")) for f in file.decode(video=0)]
        return [time for time, _ in frames], np.array([pixels for _, pixels in frames])

    return read
