"""Whatever the format, a seek gives the frame that reading from the start numbers so."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest

from facepin.errors import ImageError
from facepin.media.video_reader import VideoReader
from facepin.media.video_seeking import Cursor, SeekableVideo

COUNT = 90
CLOSED, OPEN = {"g": "12", "bf": "3"}, {"g": "12", "bf": "3", "x264-params": "open-gop=1"}


def write(path, codec, options, start=0, width=96, aspect=1):
    texture = np.random.default_rng(abs(start)).integers(0, 255, (8, 40, 3), np.uint8).repeat(8, 0)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25, options=options, width=width, height=64)
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for i in range(COUNT):
            pixels = np.ascontiguousarray(texture.repeat(8, 1)[:, 2 * i : 2 * i + width])
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = start + i
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def check(path):
    with closing(VideoReader(path)) as reader:
        frames = list(reader.frames())
    video = SeekableVideo(path)
    for number, frame in enumerate(frames):
        video.confirm_time(number, frame.time)
    video.confirm_count(len(frames))
    order = [*np.random.default_rng(0).permutation(len(frames))[:30], 3, 4, 6, 30, 31, 60]
    with closing(Cursor(video)) as cursor:
        without_index = 0
        for number in order:
            frame = cursor.frame(number)
            assert np.array_equal(frame.pixels, frames[number].pixels), number
            assert frame.view_size == frames[number].view_size
            assert frame.time == pytest.approx(frames[number].time, abs=0.01)
            without_index += number > 50 and not cursor._uses_index
        assert len(list(cursor.frames_from(len(frames) - 20))) == 20
        with pytest.raises(ImageError):
            cursor.frame(len(frames))
    return without_index


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", CLOSED),
        ("a.mov", "libx264", OPEN),
        ("a.mkv", "libx264", OPEN),
        ("a.ts", "libx264", OPEN),
        ("a.flv", "libx264", CLOSED),
        ("a.avi", "libx264", CLOSED),
        ("a.h264", "libx264", OPEN),
        ("a.avi", "mpeg4", {"g": "12", "bf": "2"}),
        ("a.avi", "mjpeg", {}),
        ("a.mjpeg", "mjpeg", {}),
        ("a.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("a.m2v", "mpeg2video", {"g": "12", "bf": "2"}),
        ("a.mxf", "mpeg2video", {"g": "12", "bf": "2"}),
        ("a.wmv", "msmpeg4", {"g": "12"}),
        ("a.webm", "libvpx-vp9", {"g": "12", "deadline": "realtime"}),
        ("a.y4m", "wrapped_avframe", {}),
    ],
)
def test_every_format(tmp_path, name, codec, options):
    assert check(write(tmp_path / name, codec, options)) == 0


def test_an_edit_list_hides_the_first_frames(tmp_path):
    assert check(write(tmp_path / "a.mp4", "libx264", CLOSED, start=-5)) == 0


def test_a_broadcast_that_starts_anywhere_and_changes_its_clock_and_shape(tmp_path):
    first = write(tmp_path / "a.ts", "libx264", CLOSED, start=500).read_bytes()
    second = write(tmp_path / "a.ts", "libx264", CLOSED, width=48, aspect=2).read_bytes()
    (tmp_path / "a.ts").write_bytes(first[188 * 25 :] + second)
    assert check(tmp_path / "a.ts") == 0


def test_a_damaged_file_is_read_from_the_start(tmp_path):
    path = write(tmp_path / "a.mp4", "libx264", CLOSED)
    with av.open(str(path)) as file:
        position = list(file.demux())[20].pos
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * 8)
    assert check(path) > 0
