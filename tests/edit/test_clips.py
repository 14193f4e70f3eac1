import runpy
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import facepin
from facepin import FacepinError
from facepin.edit.clips import track_video
from facepin.media.video import is_video


def audio_of(path):
    with av.open(str(path)) as file:
        packets = [p for p in file.demux() if p.size and p.stream.type == "audio"]
        return [
            [(round(p.pts * p.time_base, 3), bytes(p)) for p in packets if p.stream is stream]
            for stream in file.streams.audio
        ]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ntsc.mp4", {"rate": Fraction(30000, 1001)}),
        ("variable.mp4", {"milliseconds": [0, 20, 30, 130, 135, 500, 540, 541]}),
        ("variable.mkv", {"milliseconds": [0, 20, 30, 130, 135, 500, 540, 541]}),
        ("late.mp4", {"milliseconds": list(range(2000, 2320, 40))}),
        ("ten-bit.mov", {"pix_fmt": "yuv420p10le"}),
        ("full-range.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("hd.mp4", {"colorspace": 1}),
        ("web.webm", {"codec": "libvpx"}),
        ("old.mpg", {"codec": "mpeg1video"}),
        ("camera.mts", {}),
        ("phone.3gp", {}),
        ("apple.m4v", {}),
        ("flash.flv", {}),
        ("windows.wmv", {"codec": "wmv2"}),
        ("名前: é #1%d.MP4", {}),
    ],
)
def test_frames_times_and_colours_are_kept(
    tmp_path, write_clip, read_clip, scene, red_finder, name, settings
):
    frames = [scene((10 + 4 * i, 50), ground=(40, 170, 90)) for i in range(8)]
    source, drawn = write_clip(tmp_path / name, frames, **settings), tmp_path / "out" / name
    tracked = list(track_video(source, red_finder, drawn))
    times, before = read_clip(source)
    assert [t.frame for t in tracked] == list(range(8))
    assert [t.time for t in tracked] == pytest.approx(times)
    assert [t.faces.boxes[0, 0] for t in tracked] == pytest.approx(range(10, 42, 4), abs=2.5)
    drawn_times, after = read_clip(drawn)
    assert drawn_times == pytest.approx(times)
    assert abs(after[:, :16].astype(int) - before[:, :16]).mean() < 3
    assert abs(after[:, 45:75].astype(int) - before[:, 45:75]).max() > 60


def test_a_program_stream_still_starts_at_zero(tmp_path, write_clip, read_clip, scene, red_finder):
    source = write_clip(tmp_path / "a.mp4", [scene()] * 3)
    list(track_video(source, red_finder, tmp_path / "b.mpg"))
    assert read_clip(tmp_path / "b.mpg")[0] == pytest.approx([0, 0.04, 0.08])


def test_an_odd_size_is_kept(tmp_path, write_clip, read_clip, scene, red_finder):
    source = write_clip(tmp_path / "a.mp4", [scene(size=(161, 95))] * 3, pix_fmt="yuv444p")
    assert len(list(track_video(source, red_finder, tmp_path / "b.mp4"))) == 3
    assert read_clip(tmp_path / "b.mp4")[1].shape == (3, 95, 161, 3)


def test_reordered_frames_in_an_avi_are_evenly_timed(tmp_path, write_clip, scene, red_finder):
    source = write_clip(tmp_path / "a.avi", [scene((i, 30)) for i in range(12)])
    times = [frame.time for frame in track_video(source, red_finder, tmp_path / "b.avi")]
    assert np.diff(times) == pytest.approx([0.04] * 11)


def test_time_carries_on_where_two_files_were_joined(tmp_path, write_clip, scene, red_finder):
    part = write_clip(tmp_path / "a.ts", [scene()] * 10, sounds=["aac"]).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    tracked = track_video(tmp_path / "joined.ts", red_finder, tmp_path / "b.mkv")
    assert np.diff([frame.time for frame in tracked]) == pytest.approx([0.04] * 19)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_rotation_tag_is_obeyed(
    tmp_path, write_clip, read_clip, scene, red_finder, degrees, mirrored
):
    upright = scene((20, 10))
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90)
    source = write_clip(tmp_path / "a.mp4", [stored] * 2, rotation=(degrees, mirrored))
    first, _ = track_video(source, red_finder, tmp_path / "b.mp4")
    assert (first.width, first.height) == (160, 96)
    assert first.faces.boxes[0] == pytest.approx([20, 10, 40, 30], abs=2)
    assert read_clip(tmp_path / "b.mp4")[1].shape == (2, 96, 160, 3)


@pytest.mark.parametrize(
    ("name", "sounds"),
    [
        ("silent.mp4", []),
        ("two.mp4", ["aac", "aac"]),
        ("mixed.mkv", ["libopus", "flac"]),
        ("plain.mov", ["pcm_s16le"]),
        ("plain.avi", ["pcm_s16le"]),
    ],
)
def test_audio_is_copied_as_it_is(tmp_path, write_clip, scene, red_finder, name, sounds):
    source = write_clip(tmp_path / name, [scene()] * 10, sounds=sounds)
    list(track_video(source, red_finder, tmp_path / "out" / name))
    assert len(audio_of(source)) == len(sounds)
    assert audio_of(tmp_path / "out" / name) == audio_of(source)


def test_the_shape_of_pixels_is_kept(tmp_path, write_clip, scene, red_finder):
    source = write_clip(tmp_path / "a.mp4", [scene()] * 2, sample_aspect_ratio=Fraction(4, 3))
    list(track_video(source, red_finder, tmp_path / "b.mp4"))
    with av.open(str(tmp_path / "b.mp4")) as file:
        assert file.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize(
    ("target", "message"),
    [("b.png", "video format"), ("a.mp4", "overwritten")],
)
def test_an_unfit_output_is_refused(tmp_path, write_clip, scene, red_finder, target, message):
    source = write_clip(tmp_path / "a.mp4", [scene()] * 2, sounds=["aac"])
    before = source.read_bytes()
    with pytest.raises(FacepinError, match=message):
        list(track_video(source, red_finder, tmp_path / target))
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"notes " * 99, "not a video"), (None, "No such file")],
)
def test_a_bad_file_is_named(tmp_path, red_finder, content, message):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(FacepinError, match=f"a.mp4: .*{message}"):
        list(track_video(tmp_path / "a.mp4", red_finder))


def test_pixels_are_given_on_request_and_frames_still_unpack(
    tmp_path, write_clip, scene, red_finder
):
    source = write_clip(tmp_path / "a.mp4", [scene((20, 10))])
    (tracked,) = facepin.track_video(source, red_finder, tmp_path / "b.mp4", pixels=True)
    index, time, width, height, faces = tracked
    assert (index, time, width, height, len(faces)) == (0, 0, 160, 96, 1)
    assert abs(tracked.pixels.astype(int) - scene((20, 10))).mean() < 2
    assert next(track_video(source, red_finder)).pixels is None


def test_find_says_what_to_call_for_a_video(tmp_path, write_clip, scene):
    source = write_clip(tmp_path / "a.mp4", [scene()] * 3)
    for video in source, source.read_bytes():
        with pytest.raises(FacepinError, match=r"is a video.*facepin\.track_video"):
            facepin.find(video)


@pytest.mark.parametrize(
    ("size", "aspect", "degrees"), [((256, 600), 2, 0), ((512, 300), 0.5, 0), ((256, 600), 0.5, 90)]
)
def test_wide_pixels_give_the_faces_of_square_ones(
    tmp_path, write_clip, portrait, finder, size, aspect, degrees
):
    tilted = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((256, 240), 20, 1), (512, 600))
    stored = np.rot90(cv2.resize(tilted, size, interpolation=cv2.INTER_AREA), -degrees // 90)
    tags = {"sample_aspect_ratio": Fraction(aspect), "rotation": (degrees, False)}
    (frame,) = track_video(write_clip(tmp_path / "a.mp4", [stored], **tags), finder)
    square, zoom = finder.find(tilted), np.divide(size, (512, 600))
    assert (frame.width, frame.height) == size
    errors = (frame.faces.landmarks + 0.5) / zoom - 0.5 - square.landmarks
    assert np.linalg.norm(errors, axis=2).mean() < 2
    assert frame.faces.pose == pytest.approx(square.pose, abs=2)
    assert frame.faces.boxes == pytest.approx(square.boxes * np.tile(zoom, 2), abs=10)


def test_stopping_early_leaves_no_file(tmp_path, write_clip, scene, red_finder):
    source = write_clip(tmp_path / "a.mp4", [scene()] * 5)
    frames = track_video(source, red_finder, tmp_path / "b.mp4")
    next(frames)
    frames.close()
    assert list(tmp_path.iterdir()) == [source]


def test_videos_are_told_by_content(tmp_path, write_clip, scene):
    for name in ("a.mp4", "a.mkv", "a.avi", "a.ts"):
        assert is_video(write_clip(tmp_path / name, [scene()] * 3).rename(tmp_path / "clip.jpg"))
    for format in ("JPEG", "AVIF"):
        Image.fromarray(scene()).save(tmp_path / "photo.mp4", format)
        assert not is_video(tmp_path / "photo.mp4")
    assert is_video(tmp_path / "absent.MOV")


def test_the_video_library_is_loaded_only_for_a_video():
    modules = "sys, facepin.edit.clips, facepin.edit.anonymize_files"
    subprocess.run(
        [sys.executable, "-c", f"import {modules}; assert 'av' not in sys.modules"], check=True
    )


def test_the_webcam_example_draws_on_a_video(tmp_path, write_clip, portrait):
    pytest.importorskip("tkinter")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "webcam.py"))
    camera = cv2.VideoCapture(str(write_clip(tmp_path / "a.mp4", [portrait] * 3)))
    frames = np.array(list(example["annotated_frames"](camera)))
    assert len(frames) == 3
    assert abs(frames[:, 160:320, 190:340].astype(int) - portrait[160:320, 190:340]).max() > 100
