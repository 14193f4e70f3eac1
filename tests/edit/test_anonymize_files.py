import io

import av
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageSequence, PngImagePlugin

from facepin import FacepinError
from facepin.edit.anonymize_files import anonymize_file
from facepin.edit.clips import track_video

pillow_heif.register_heif_opener()
UNDETECTED = (10, 10, 250)


def coloured(pixels):
    """How many pixels of each picture still show a square."""
    return (np.ptp(np.asarray(pixels)[..., :3], axis=-1) > 100).sum(axis=(-2, -1))


def pages_of(path):
    with Image.open(path) as image:
        return [np.array(page.convert("RGB")) for page in ImageSequence.Iterator(image)]


@pytest.fixture
def masked_clip(tmp_path, write_clip, read_clip, red_finder):
    def run(frames):
        source = write_clip(tmp_path / "a.mp4", frames)
        count = anonymize_file(source, tmp_path / "b.mp4", red_finder)
        return count, read_clip(tmp_path / "b.mp4")[1]

    return run


@pytest.mark.parametrize("missed", [range(10, 12), range(10, 45), range(8), range(52, 60)])
def test_the_mask_never_lifts(masked_clip, scene, missed):
    frames = [scene((40 + i // 3, 30)) for i in range(60)]
    for i in missed:
        frames[i] = scene((40 + i // 3, 30), colour=UNDETECTED)
    count, masked = masked_clip(frames)
    assert len(masked) == 60
    assert count == (2 if len(missed) > 30 else 1)  # after a long gap, it may be someone else
    assert not coloured(masked).any()
    assert abs(masked[:, :, 110:].mean() - 128) < 3


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("speed", [0.3, 4])
def test_a_face_is_masked_as_it_walks_in_or_out(masked_clip, scene, speed, order):
    frames = [scene((int(x), 30)) for x in np.arange(-24, 20, speed)][::order]
    assert not coloured(masked_clip(frames)[1]).any()


def test_masks_stop_at_a_cut_but_not_at_a_flash(masked_clip, scene):
    flash = scene((40, 30), colour=UNDETECTED, ground=250)
    shot = [scene((40, 30))] * 4
    _, masked = masked_clip([*shot, flash, flash, *shot, *[scene(ground=200)] * 4])
    assert not coloured(masked).any()
    assert masked[10:].min() > 180


def test_chosen_ids_stay_clear(tmp_path, write_clip, read_clip, portrait, astronaut, finder):
    both = np.hstack([portrait[:512:2, ::2], astronaut[::2, ::2]])
    source = write_clip(tmp_path / "a.mp4", [both] * 4 + [both[:, ::-1] // 2] * 4)
    tracked = list(track_video(source, finder))
    assert [len(frame.faces) for frame in tracked] == [2] * 8
    kept = tracked[0].faces[1].id
    anonymize_file(source, tmp_path / "b.mp4", keep_ids=[kept])
    for pixels, frame in zip(read_clip(tmp_path / "b.mp4")[1], tracked, strict=True):
        for face in frame.faces:
            x, y = face.landmarks[30].astype(int)
            assert (pixels[y - 4 : y + 4, x - 4 : x + 4].mean() > 20) == (face.id == kept)
    assert kept not in tracked[-1].faces.ids


def test_an_unknown_id_is_an_error(tmp_path, write_clip, scene, red_finder):
    source, target = write_clip(tmp_path / "a.mp4", [scene((40, 30))] * 3), tmp_path / "b.mp4"
    with pytest.raises(FacepinError, match=r"no face has the id 7 .*from 0 to 0"):
        anonymize_file(source, target, red_finder, keep_ids=[0, 7], id_finder=red_finder)
    assert list(tmp_path.iterdir()) == [source]
    Image.fromarray(scene((40, 30))).save(tmp_path / "a.png")
    with pytest.raises(FacepinError, match="no face has the id 1 "):
        anonymize_file(tmp_path / "a.png", tmp_path / "b.png", red_finder, "solid", [1], red_finder)


def test_a_dim_video_is_masked_and_stays_dim(tmp_path, write_clip, read_clip, portrait):
    frames = [portrait[::4, ::4] // 8 + 8] * 3
    anonymize_file(write_clip(tmp_path / "a.mp4", frames), tmp_path / "b.mp4")
    masked = read_clip(tmp_path / "b.mp4")[1]
    assert masked[:, 40:80, 48:84].max() < 4
    before = read_clip(tmp_path / "a.mp4")[1]
    assert masked[:, :20, 100:].mean() == pytest.approx(before[:, :20, 100:].mean(), abs=2)


def test_a_video_loses_its_tags_and_cover(tmp_path, write_clip, scene, red_finder):
    plain = write_clip(tmp_path / "plain.mkv", [scene((40, 30))] * 3)
    cover = io.BytesIO()
    Image.fromarray(scene((40, 30))).save(cover, "JPEG")
    with av.open(str(plain)) as old, av.open(str(tmp_path / "a.mkv"), "w") as new:
        new.metadata["location"] = "+48.8577+002.2950/"
        stream = new.add_stream_from_template(old.streams.video[0])
        new.add_attachment("cover.jpg", "image/jpeg", cover.getvalue())
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    anonymize_file(tmp_path / "a.mkv", tmp_path / "b.mkv", red_finder)
    for secret in (b"+48.8577", cover.getvalue()):
        assert secret in (tmp_path / "a.mkv").read_bytes()
        assert secret not in (tmp_path / "b.mkv").read_bytes()


@pytest.mark.parametrize("name", ["a.mp4", "a.jpg", "a.gif"])
def test_a_file_with_nothing_left_to_read_leaves_the_target_alone(
    tmp_path, write_clip, red_finder, name
):
    frames = list(np.random.default_rng(0).integers(0, 255, (80, 32, 32, 3), np.uint8))
    source, target = tmp_path / name, tmp_path / f"old-{name}"
    if name in ("a.jpg", "a.gif"):
        Image.fromarray(np.vstack(frames)).save(source)
    else:
        write_clip(source, frames)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    target.write_bytes(b"old")
    with pytest.raises(FacepinError, match=f"{name}: .*(truncated|damaged)"):
        anonymize_file(source, target, red_finder)
    assert target.read_bytes() == b"old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif", ".heic"])
def test_a_photo_is_upright_and_loses_its_metadata(tmp_path, scene, red_finder, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "secret artist"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret place"
    text = PngImagePlugin.PngInfo()
    text.add_text("note", "secret note")
    source, target = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    extras = {"xmp": b"<x>secret</x>", "comment": "secret", "pnginfo": text, "quality": 95}
    Image.fromarray(np.rot90(scene((20, 10)))).save(source, exif=exif.tobytes(), **extras)
    assert b"secret place" in source.read_bytes()
    assert anonymize_file(source, target, red_finder) == 1
    assert b"secret" not in target.read_bytes()
    (page,) = pages_of(target)
    assert page.shape == (96, 160, 3)
    assert page[10:30, 20:40].max() < 20


@pytest.mark.parametrize("format", ["MPO", "HEIF"])
def test_previews_are_dropped(tmp_path, scene, red_finder, format):
    photo, source = Image.fromarray(scene((20, 10))), tmp_path / "a"
    if format == "MPO":
        photo.save(source, format, save_all=True, append_images=[photo.resize((80, 48))])
        anonymize_file(source, tmp_path / "b.jpg", red_finder)
        assert (tmp_path / "b.jpg").read_bytes().count(b"\xff\xd8\xff") == 1
    else:
        photo.save(source, format, thumbnails=[64])
        anonymize_file(source, tmp_path / "b.heic", red_finder)
        assert pillow_heif.open_heif(source).info["thumbnails"]
        assert not pillow_heif.open_heif(tmp_path / "b.heic").info["thumbnails"]


@pytest.mark.parametrize("suffix", [".tif", ".heic"])
def test_every_page_is_masked(tmp_path, scene, red_finder, suffix):
    pages = [scene(), scene((20, 10), size=(64, 64)), scene((100, 50), (10, 10))]
    first, *rest = map(Image.fromarray, pages)
    first.save(
        tmp_path / f"a{suffix}",
        save_all=True,
        append_images=rest,
        quality=95 if suffix == ".heic" else None,
    )
    assert anonymize_file(tmp_path / f"a{suffix}", tmp_path / f"b{suffix}", red_finder) == 3
    masked = pages_of(tmp_path / f"b{suffix}")
    assert [page.shape for page in masked] == [page.shape for page in pages]
    assert [coloured(page) for page in masked] == [0, 0, 0]
    with pytest.raises(FacepinError, match="cannot hold these 3 pages"):
        anonymize_file(tmp_path / f"a{suffix}", tmp_path / "b.jpg", red_finder)


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".avif"])
def test_every_frame_of_an_animation_is_masked(tmp_path, scene, red_finder, suffix):
    frames = [scene((20 + 4 * i, 30), ground=120 + 8 * i) for i in range(4)]
    frames[2] = scene((28, 30), colour=UNDETECTED, ground=136)
    first, *rest = map(Image.fromarray, frames)
    source, target, durations = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}", [40, 80, 40, 200]
    first.save(source, save_all=True, append_images=rest, duration=durations, loop=0, quality=95)
    assert anonymize_file(source, target, red_finder) == 1
    assert coloured(pages_of(target)).tolist() == [0] * 4
    with Image.open(target) as image:
        assert [page.copy().info["duration"] for page in ImageSequence.Iterator(image)] == durations


def test_transparency_and_colour_profile_are_kept(tmp_path, scene, red_finder):
    alpha = np.full((96, 160), 255, np.uint8)
    alpha[:, :80] = 0
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(np.dstack([scene((20, 10)), alpha])).save(
        tmp_path / "a.png", icc_profile=profile
    )
    assert anonymize_file(tmp_path / "a.png", tmp_path / "b.png", red_finder) == 1
    with Image.open(tmp_path / "b.png") as image:
        assert image.info["icc_profile"] == profile
        assert coloured(image) == 0
        assert np.array_equal(np.array(image)[50:, :, 3], alpha[50:])


@pytest.mark.parametrize("ink", [0, 255])
def test_a_face_drawn_by_transparency_alone_is_masked(tmp_path, portrait, ink):
    grey = np.array(Image.fromarray(portrait).convert("L"))
    alpha = grey if ink else 255 - grey
    Image.fromarray(np.dstack([np.full_like(portrait, ink), alpha])).save(tmp_path / "a.png")
    anonymize_file(tmp_path / "a.png", tmp_path / "b.png")
    with Image.open(tmp_path / "b.png") as image:
        assert np.ptp(np.array(image)[170:300, 200:330, 3]) == 0


def test_a_dithered_face_is_masked(tmp_path, portrait):
    Image.fromarray(portrait).reduce(3).convert("1").save(tmp_path / "a.tif")
    anonymize_file(tmp_path / "a.tif", tmp_path / "b.tif")
    assert not pages_of(tmp_path / "b.tif")[0][55:105, 65:112].any()


def test_a_photo_is_never_written_over_itself(tmp_path, scene, red_finder):
    Image.fromarray(scene((20, 10))).save(tmp_path / "a.png")
    with pytest.raises(FacepinError, match="overwritten"):
        anonymize_file(tmp_path / "a.png", tmp_path / "a.png", red_finder)
    assert coloured(pages_of(tmp_path / "a.png")) == 400
