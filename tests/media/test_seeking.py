"""Whatever the format, a seek gives the frame that reading from the start numbers so."""

from contextlib import closing

import av
import numpy as np
import pytest

from facepin.errors import ImageError
from facepin.media.video_reader import VideoReader
from facepin.media.video_seeking import Cursor, SeekableVideo

COUNT = 90
CLOSED, OPEN = {"g": "12", "bf": "3"}, {"g": "12", "bf": "3", "x264-params": "open-gop=1"}


def write(path, codec, options, start=0, format=None):
    texture = np.random.default_rng(abs(start)).integers(0, 255, (8, 40, 3), np.uint8).repeat(8, 0)
    with av.open(str(path), "w", format) as file:
        stream = file.add_stream(codec, 25, options=options, width=96, height=64)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for i in range(COUNT):
            pixels = np.ascontiguousarray(texture.repeat(8, 1)[:, 2 * i : 2 * i + 96])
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


def test_a_broadcast_that_starts_anywhere_and_restarts_its_clock(tmp_path):
    first, second = (write(tmp_path / "a.ts", "libx264", CLOSED, s).read_bytes() for s in (500, 0))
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
