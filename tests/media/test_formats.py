"""Valid files of the less usual kinds, read and then written as `anonymize` does."""

import io
import struct
import subprocess
import sys
import warnings

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin

from facepin import FacepinError
from facepin.media.decoding import upright_size
from facepin.media.images import load
from facepin.media.opening import open_image
from facepin.media.pages import read_pages, write_pages
from facepin.media.video import is_video

pillow_heif.register_heif_opener()


def rewritten(source, suffix=".png"):
    target = source.with_name(f"out{suffix}")
    write_pages(target, read_pages(source))
    return Image.open(io.BytesIO(target.read_bytes()))


def difference(a, b):
    return abs(np.asarray(a, int) - np.asarray(b, int)).max()


def tiff(samples, order="<", **tags):
    """An uncompressed TIFF; a tag's keyword is t and its number."""
    height, width, channels = np.atleast_3d(samples).shape
    data = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    kind = {"u": 1, "i": 2, "f": 3}[samples.dtype.kind]
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8)
    directory = TiffImagePlugin.ImageFileDirectory_v2(header)
    directory.update({256: width, 257: height, 277: channels, 273: 0, 278: height, 279: len(data)})
    directory.update({258: (8 * samples.itemsize,) * channels, 339: (kind,) * channels})
    directory.update({262: 2 if channels > 2 else 1} | {int(k[1:]): v for k, v in tags.items()})
    return header + directory.tobytes(8) + data  # Pillow points the strip past the directory


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_dark_16_bits_keep_their_brightness(tmp_path, portrait, suffix):
    grey = portrait[..., 1]
    Image.fromarray(grey.astype(np.uint16) * 60).save(source := tmp_path / f"a{suffix}")
    assert difference(rewritten(source), grey * (60 / 257) + 0.5) <= 1


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, slice(None, None, -1)], ids=["grey", "colour"])
@pytest.mark.parametrize("gain", [1, 4])
def test_fewer_bits_in_a_16_bit_file_are_all_seen(
    tmp_path, finder, portrait, suffix, channels, gain
):
    cv2.imwrite(source := tmp_path / f"a{suffix}", portrait[..., channels].astype(np.uint16) * gain)
    clean = finder.find(portrait[..., 1] if channels == 1 else portrait)
    for picture in load(source), read_pages(source).pages[0].picture():
        assert picture.rgb.max() <= gain
        assert finder.find(picture).landmarks == pytest.approx(clean.landmarks, abs=0.1)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_white_is_zero(tmp_path, portrait, order, dtype, white):
    grey = portrait[..., 1]
    samples = ((255 - grey) * (white / 255)).astype(dtype)
    (source := tmp_path / "a.tif").write_bytes(tiff(samples, order, t262=0))
    assert difference(load(source).rgb[..., 0], grey) <= 1
    assert difference(rewritten(source), grey) <= 1


@pytest.mark.parametrize(("dtype", "white"), [("f4", 1), ("f8", 1), ("f4", 255), ("f4", 65535)])
def test_tiff_in_floats(portrait, dtype, white):
    samples = (portrait / 255 * white).astype(dtype)
    assert difference(load(tiff(samples)).rgb, portrait) == 0
    assert difference(load(tiff(np.rot90(samples), t274=6)).rgb, portrait) == 0


@pytest.mark.parametrize("channels", [1, slice(None)], ids=["grey", "colour"])
def test_highlights_and_gaps_in_floats_do_not_change_the_rest(portrait, channels):
    samples = (portrait / 255).astype("f4")
    samples[:9, :9], samples[:9, 9:20] = 40, np.nan
    read = load(tiff(samples[..., channels])).rgb[..., 1]
    assert (read[0, 0], read[0, 9]) == (255, 0)
    assert np.array_equal(read[9:], portrait[9:, :, 1])


def test_a_tiff_preview_does_not_stand_for_the_picture(tmp_path, portrait):
    whole = Image.fromarray(portrait)
    with TiffImagePlugin.AppendingTiffWriter(source := tmp_path / "a.tif", new=True) as file:
        for image, subfile_type in (whole.reduce(4), 1), (whole, 0), (whole.reduce(2), 1):
            image.save(file, "TIFF", tiffinfo={254: subfile_type})
            file.newFrame()
    assert np.array_equal(load(source).rgb, portrait)
    assert np.array_equal(rewritten(source), portrait)


SMALL = np.zeros((8, 8, 3), np.uint8)
TWELVE_BIT_JPEG = b"\xff\xd8\xff\xc1\0\x0b\x0c\0\x08\0\x08\x01\x01\x11\0"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("dng.tif", tiff(SMALL, t50706=b"\1\4\0\0"), "camera RAW is unsupported"),
        ("nef.tif", tiff(SMALL, t254=1, t330=8), "camera RAW is unsupported"),
        ("a.PEF", tiff(SMALL), "camera RAW is unsupported"),
        ("cr3.mp4", b"\0\0\0\x18ftypcrx " + bytes(99), "camera RAW is unsupported"),
        ("jxl.jpg", b"\xff\x0a" + bytes(99), "JPEG XL is unsupported"),
        ("a.tga", bytes(99), "Targa is unsupported"),
        ("half.tif", tiff(SMALL.astype("f2")), "16-bit floats .* unsupported"),
        ("planes.tif", tiff(SMALL.astype("f4"), t284=2), "separate planes .* unsupported"),
        ("deep.jpg", TWELVE_BIT_JPEG, "unsupported JPEG file: .*12-bit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_valid_file_that_cannot_be_read_is_called_unsupported(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert not is_video(tmp_path / name)
    with pytest.raises(FacepinError, match=f"{name}: .*{cause}"):
        load(tmp_path / name)


@pytest.mark.parametrize("add", ["add_text", "add_itxt"])
def test_long_text_in_a_png_is_passed_over(tmp_path, portrait, add):
    text, exif = PngImagePlugin.PngInfo(), Image.Exif()
    getattr(text, add)("XML:com.adobe.xmp", "<rdf:li/>" * 400_000, zip=True)
    exif[274] = 6
    Image.fromarray(np.rot90(portrait)).save(tmp_path / "a.png", pnginfo=text, exif=exif)
    assert np.array_equal(load(tmp_path / "a.png").rgb, portrait)


def avif_with_crop(pixels, orientation):
    """Pillow cannot write a crop, so one is put in the place of a profile of the same length."""
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[274] = orientation
    Image.fromarray(pixels).save(buffer, "AVIF", icc_profile=b"#" * 28, exif=exif, quality=95)
    content = bytearray(buffer.getvalue())
    at = content.index(b"colrprof")
    content[at : at + 36] = b"clap" + struct.pack(">8i", 64, 1, 40, 1, -8, 1, 40, 2)
    # A crop must be marked essential, in the list of the picture's properties.
    index = content.count(b"colr", 0, at) + sum(content.count(k, 0, at) for k in PROPERTIES) + 1
    content[content.index(index, content.index(b"ipma") + 15)] |= 0x80
    return bytes(content)


PROPERTIES = b"ispe", b"pixi", b"av1C"


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1)])
def test_an_avif_is_cropped_as_it_says(tmp_path, portrait, orientation, turns):
    pixels = portrait[200:320, 200:300]
    (source := tmp_path / "a.avif").write_bytes(avif_with_crop(pixels, orientation))
    shown = np.rot90(pixels[60:100, 10:74], turns)
    for read in load(source).rgb, np.asarray(rewritten(source)):
        assert read.shape == shown.shape
        assert abs(read.astype(int) - shown).mean() < 3
    with open_image(source) as opened:
        assert upright_size(opened) == shown.shape[1::-1]


def flat(colour, mode="RGB"):
    return Image.new(mode, (64, 64), colour)


def middle(image):
    return image.convert("RGB").getpixel((32, 32))


# 18% grey is 38% in HLG and in PQ (ITU-R BT.2408), and 118 in sRGB.
@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "srgb"),
    [
        (9, 18, (111,) * 3, (118,) * 3),
        (9, 16, (106,) * 3, (118,) * 3),
        (9, 13, (208, 74, 34), (255, 0, 0)),
        (12, 13, (234, 51, 35), (255, 0, 0)),
    ],
)
def test_colour_tags_are_kept_or_applied(tmp_path, primaries, transfer, stored, srgb):
    tags = {"color_primaries": primaries, "transfer_characteristics": transfer}
    flat(stored).save(heic := tmp_path / "a.heic", matrix_coefficients=9, quality=95, **tags)
    kept = rewritten(heic, ".heic")
    assert tags.items() <= kept.info["nclx_profile"].items()
    assert difference(middle(kept), stored) <= 3

    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", cicp := bytes([primaries, transfer, 0, 1]))
    flat(stored).save(png := tmp_path / "a.png", pnginfo=chunks)
    assert middle(rewritten(png)) == stored
    assert b"cICP" + cicp in (tmp_path / "out.png").read_bytes()

    flat(stored).save(avif := tmp_path / "a.avif", quality=100)
    tag = b"nclx" + struct.pack(">HH", primaries, transfer)
    avif.write_bytes(avif.read_bytes().replace(b"nclx\0\x01\0\x0d", tag))
    for source in heic, png, avif:
        assert difference(middle(rewritten(source, ".bmp")), srgb) <= 12
    if primaries == 9:
        assert difference(load(png).rgb[0, 0], srgb) <= 6


def profile(space, kind, connection, tags):
    table, data = struct.pack(">I", len(tags)), b""
    for name, body in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(data), len(body))
        data += body
    header = struct.pack(">I4xI", 128 + len(table + data), 0x2100000) + kind + space + connection
    return (header + bytes(12) + b"acsp").ljust(128, b"\0") + table + data


def test_a_cmyk_profile_is_applied(tmp_path):
    """On this press, cyan alone gives the grey of lightness 50."""
    ramp, identity = bytes(range(256)), np.eye(3, dtype=">i4") * 65536
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity.astype(">i4").tobytes()
    corners = [255, *[0] * 7, 128, *[0] * 7]
    table += ramp * 4 + bytes(v for lightness in corners for v in (lightness, 128, 128)) + ramp * 3
    press = profile(b"CMYK", b"prtr", b"Lab ", {b"A2B0": table})
    flat((255, 0, 0, 0), "CMYK").save(source := tmp_path / "a.jpg", icc_profile=press)
    assert difference(load(source).rgb[0, 0], [119] * 3) <= 3
    written = rewritten(source, ".jpg")
    assert difference(middle(written), [119] * 3) <= 3
    assert "icc_profile" not in written.info
    flat((255, 0, 0, 0), "CMYK").save(source, icc_profile=press[:140])
    assert difference(load(source).rgb[0, 0], [0, 255, 255]) <= 3


def test_a_profile_that_cannot_be_kept_is_applied(tmp_path):
    linear = profile(b"GRAY", b"mntr", b"XYZ ", {b"kTRC": b"curv" + bytes(8)})
    flat(46, "L").save(tmp_path / "a.png", icc_profile=linear)
    assert difference(middle(rewritten(tmp_path / "a.png")), [118] * 3) <= 2
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    flat((255, 0, 0)).save(tmp_path / "b.png", icc_profile=swapped)
    assert difference(middle(rewritten(tmp_path / "b.png", ".bmp")), [0, 0, 255]) <= 2


def test_importing_leaves_pillows_limit_alone():
    code = "from PIL import Image; limit = Image.MAX_IMAGE_PIXELS; import facepin.media.pages; "
    subprocess.run(
        [sys.executable, "-c", code + "assert Image.MAX_IMAGE_PIXELS == limit"], check=True
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_picture_over_pillows_limit_is_read(tmp_path, monkeypatch, portrait, suffix):
    Image.fromarray(portrait).save(source := tmp_path / f"a{suffix}", compression="tiff_lzw")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with warnings.catch_warnings(action="error"):
        assert load(source).rgb.shape == portrait.shape
    assert Image.MAX_IMAGE_PIXELS == 1000
