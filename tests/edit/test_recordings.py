"""Videos as cameras, broadcasts and editors leave them: a copy plays as the original does."""

import json
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from facepin import track_video
from facepin.edit.anonymize_files import anonymize_file
from facepin.errors import BrokenVideoError, ImageError
from facepin.media.video import is_video

OUTPUTS = [".mp4", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".ts", ".flv", ".wmv"]


def red(pixels):
    return (pixels[..., 0].astype(int) - pixels[..., 1]) > 100


def frames_of(path):
    with av.open(str(path)) as file:
        return list(file.decode(video=0))


def sound_of(path):
    """All that is stored, played or not, in mono at 48 kHz."""
    with av.open(str(path), container_options={"ignore_editlist": "1"}) as file:
        resampler = av.AudioResampler("flt", "mono", 48000)
        frames = [part for frame in file.decode(audio=0) for part in resampler.resample(frame)]
        return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def add_to_box(path, kinds, extra):
    """Append to the last MP4 box of the last kind. The others hold it, and the index is last."""
    content = bytearray(path.read_bytes())
    for kind in kinds:
        start = content.rindex(kind) - 4
        (size,) = struct.unpack_from(">I", content, start)
        struct.pack_into(">I", content, start, size + len(extra))
    content[start + size : start + size] = extra
    path.write_bytes(content)


@pytest.mark.parametrize("suffix", OUTPUTS)
@pytest.mark.parametrize(("name", "codec"), [("a.avi", "pcm_s16le"), ("a.ts", "aac")])
def test_every_format_gets_the_sound(tmp_path, write_clip, scene, red_finder, name, codec, suffix):
    source = write_clip(tmp_path / name, [scene()] * 12, sounds=[codec])
    anonymize_file(source, target := tmp_path / f"b{suffix}", red_finder)
    sound = sound_of(target)
    assert len(sound) == pytest.approx(12 * 1920, abs=3500)
    assert sound[6000:18000].std() == pytest.approx(0.5 / 2**0.5, rel=0.1)
    assert len(frames_of(target)) == 12


@pytest.mark.parametrize("suffix", OUTPUTS)
@pytest.mark.parametrize("played", [[(0, 400), (1200, 400)], [(1200, 800)]], ids=["cut", "trim"])
@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
def test_sound_that_is_edited_out_stays_out(
    tmp_path, write_clip, scene, red_finder, codec, played, suffix
):
    """`played` has the start and length of each part, in milliseconds."""
    wave = np.sin(np.arange(96000) * 0.05) / 100
    wave[22000:55000] *= 80
    source = write_clip(tmp_path / "a.mov", [scene()] * 50, sounds=[codec], wave=wave)
    content = bytearray(source.read_bytes())
    at = len(content)
    for rate in 12800, 48000:  # the video's list, which comes last, and then the sound's
        at = content.rindex(b"elst", 0, at) - 4
        (first,) = struct.unpack_from(">i", content, at + 20)
        edits = (struct.pack(">IiI", n, first + t * rate // 1000, 65536) for t, n in played)
        grown = 12 * (len(played) - 1)
        content[at + 12 : at + 28] = struct.pack(">I", len(played)) + b"".join(edits)
        for kind in b"moov", b"trak", b"edts", b"elst":
            box = content.rindex(kind, 0, at + 8) - 4
            struct.pack_into(">I", content, box, int.from_bytes(content[box : box + 4]) + grown)
    struct.pack_into(">I", content, content.rindex(b"mvhd") + 20, 800)
    source.write_bytes(content)
    assert abs(sound_of(source)).max() > 0.7

    anonymize_file(source, target := tmp_path / f"b{suffix}", red_finder)
    sound = sound_of(target)
    assert 0.005 < abs(sound).max() < 0.03
    assert len(sound) == pytest.approx(0.8 * 48000, abs=3500)
    assert len(frames_of(target)) == 20


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("turns", [0, 1])
def test_only_the_containers_crop_is_shown(tmp_path, write_clip, scene, red_finder, suffix, turns):
    stored = scene((40, 10), (100, 70))
    cropped = write_clip(tmp_path / "crop.mp4", [stored] * 2, rotation=(90 * turns, False))
    crop = struct.pack(">I4s8i", 40, b"clap", 120, 1, 48, 1, 10, 1, -20, 1)  # from (30, 4)
    add_to_box(cropped, [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"], crop)
    with av.open(str(cropped)) as old, av.open(str(source := tmp_path / f"a{suffix}"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    shown = np.rot90(stored[4:52, 30:150], turns)
    frame = next(track_video(source, red_finder, pixels=True))
    assert abs(frame.pixels.astype(int) - shown).mean() < 3
    assert anonymize_file(source, tmp_path / "b.mp4", red_finder) == 1
    assert frames_of(tmp_path / "b.mp4")[0].to_ndarray(format="rgb24").shape == shown.shape


@pytest.fixture
def joined(tmp_path, write_clip):
    def join(first, second, options=None, **settings):
        parts = [
            write_clip(tmp_path / "1.ts", first),
            write_clip(tmp_path / "2.ts", second, muxer=options, **settings),
        ]
        (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
        return tmp_path / "a.ts"

    return join


@pytest.mark.parametrize("first_count", [5, 250])  # FFmpeg looks ahead for a few seconds
def test_a_joined_recording_is_read_or_reported(joined, scene, red_finder, first_count):
    first, second = [scene(size=(32, 32))] * first_count, [scene((4, 4), size=(32, 32))] * 5
    tracked = track_video(joined(first, second), red_finder)
    assert [len(frame.faces) for frame in tracked] == [0] * first_count + [1] * 5
    with pytest.raises(BrokenVideoError, match=f"another recording.*{first_count} frames"):
        list(track_video(joined(first, second, {"mpegts_start_pid": "300"}), red_finder))


@pytest.mark.parametrize("suffix", [".ts", ".mp4", ".webm", ".avi"])
@pytest.mark.parametrize(("size", "aspect"), [((64, 96), 1), ((320, 96), 1), ((160, 96), 0.5)])
def test_later_frames_keep_their_shape(tmp_path, joined, scene, red_finder, suffix, size, aspect):
    blue = [scene((20, 30), size=size, colour=(10, 10, 250))] * 6
    source = joined([scene()] * 6, blue, sample_aspect_ratio=Fraction(aspect))
    anonymize_file(source, target := tmp_path / f"b{suffix}", red_finder)
    with av.open(str(target)) as file:
        *earlier, last = file.decode(video=0)
        pixel_aspect = file.streams.video[0].codec_context.sample_aspect_ratio or 1
    rows, columns = red(last.to_ndarray(format="bgr24")).nonzero()
    shape = (np.ptp(columns) + 1) * pixel_aspect / (np.ptp(rows) + 1)
    assert (len(earlier), shape) == (11, pytest.approx(aspect, rel=0.2))
    assert (last.width, last.height) == (size if suffix == ".ts" else (160, 96))


@pytest.fixture
def interlaced(tmp_path, write_clip, scene):
    def write(first_line, **settings):
        """A square moves too fast for its two fields to overlap, and each field is brighter."""
        fields = [scene((4 + 24 * i, 36), size=(240, 96), ground=80 + 12 * i) for i in range(8)]
        for earlier, later in zip(fields[::2], fields[1::2], strict=True):
            earlier[1 - first_line :: 2] = later[1 - first_line :: 2]
        order = ("tff", "bff")[first_line]
        return write_clip(tmp_path / "a.mov", fields[::2], field_order=order, **settings)

    return write


@pytest.mark.parametrize("suffix", OUTPUTS)
@pytest.mark.parametrize("first_line", [0, 1])
def test_both_fields_are_masked_and_play_in_order(
    tmp_path, interlaced, red_finder, first_line, suffix
):
    anonymize_file(interlaced(first_line), target := tmp_path / f"b{suffix}", red_finder)
    frames = frames_of(target)
    assert {frame.interlaced_frame for frame in frames} == {suffix not in (".webm", ".wmv")}
    assert not any(red(frame.to_ndarray(format="rgb24")).any() for frame in frames)
    if frames[0].interlaced_frame:
        graph = av.filter.Graph()
        start = graph.add_buffer(None, 240, 96, "yuv420p", time_base=frames[0].time_base)
        graph.link_nodes(start, graph.add("separatefields"), graph.add("buffersink"))
        for frame in [*frames, None]:
            graph.vpush(frame)
        frames = [graph.vpull() for _ in range(8)]
    else:
        assert [frame.time for frame in frames] == pytest.approx(np.arange(8) / 50)
    grounds = [frame.to_ndarray(format="rgb24")[:6].mean() for frame in frames]
    assert grounds == pytest.approx(range(80, 176, 12), abs=4)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_earlier_field_is_the_one_tracked(tmp_path, interlaced, red_finder, degrees):
    source = interlaced(0, rotation=(degrees, False))
    first, *_ = track_video(source, red_finder, tmp_path / "b.mp4")
    where = np.zeros((96, 240), bool)
    where[36:56, 4:24] = True
    rows, columns = np.rot90(where, degrees // 90).nonzero()
    expected = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert first.faces.boxes.tolist() == [pytest.approx(expected, abs=3)]
    assert len(frames_of(tmp_path / "b.mp4")) == (8 if degrees % 180 else 4)


@pytest.fixture
def cut_off(tmp_path, write_clip, scene):
    def write(name, **settings):
        noise = np.random.default_rng(0).integers(0, 20, (40, 96, 160, 1), np.uint8)
        source = write_clip(
            tmp_path / name, list(scene((40, 30), colour=(235, 0, 0)) + noise), **settings
        )
        whole = source.read_bytes()
        (tmp_path / "unnamed").write_bytes(whole)
        assert is_video(tmp_path / "unnamed")
        return source, whole[: len(whole) * 3 // 5 | 1]

    return write


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {"muxer": {"movflags": "faststart"}}),
        ("fragments.mp4", {"muxer": {"movflags": "frag_every_frame+empty_moov"}}),
        ("a.mkv", {}),
        ("live.mkv", {"muxer": {"live": "1"}}),
        ("a.avi", {}),
        ("a.ts", {}),
        ("a.m2ts", {}),
        ("a.flv", {}),
        ("a.mpg", {"codec": "mpeg2video", "qmax": 3}),
        ("a.mxf", {"codec": "mpeg2video", "qmax": 3}),
        ("a.wmv", {"codec": "wmv2", "qmax": 3}),
        ("a.ogv", {"codec": "libvpx", "muxer": {"page_duration": "1"}}),
    ],
)
def test_a_cut_off_recording_keeps_its_good_frames(
    tmp_path, cut_off, read_clip, red_finder, name, settings
):
    source, start = cut_off(name, **settings)
    assert len(list(track_video(source, red_finder))) == 40
    source.write_bytes(start)
    tracked = []
    with pytest.raises(BrokenVideoError, match=f"{name}: it is cut off") as raised:
        tracked.extend(track_video(source, red_finder))
    assert 10 < len(tracked) < 30
    assert f"{len(tracked)} frames" in str(raised.value)
    with pytest.raises(BrokenVideoError):
        anonymize_file(source, tmp_path / "b.mp4", red_finder)
    masked = read_clip(tmp_path / "b.mp4")[1]
    assert len(masked) == len(tracked)
    assert not red(masked).any()


def test_padding_after_a_transport_stream_is_no_break(cut_off, red_finder):
    source, _ = cut_off("a.ts")
    source.write_bytes(source.read_bytes() + bytes(3000))
    assert len(list(track_video(source, red_finder))) == 40


def test_an_mp4_without_its_index_says_so(cut_off, red_finder):
    source, start = cut_off("a.mp4")
    source.write_bytes(start)
    with pytest.raises(ImageError, match=r"cut off.*without its index"):
        next(track_video(source, red_finder))


def test_the_commands_keep_the_good_frames_and_fail(tmp_path, cut_off, cli):
    source, start = cut_off("a.mkv")
    source.write_bytes(start)
    found = cli("find", source, "-o", tmp_path / "faces.jsonl")
    *frames, last = map(json.loads, (tmp_path / "faces.jsonl").read_text().splitlines())
    assert "cut off" in last["error"]
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))
    masked = cli("anonymize", source, "-o", tmp_path / "out", "--overwrite")
    assert found.returncode == masked.returncode == 1
    assert "cut off" in masked.stderr
    assert len(frames_of(tmp_path / "out" / "a.mkv")) == len(frames) > 10
