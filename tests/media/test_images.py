import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from facepin import FacepinError
from facepin.media.images import load, save

# What a camera stores for each EXIF orientation, given the upright picture.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.transpose(1, 0, 2),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].transpose(1, 0, 2),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture(scope="module")
def assert_clean(finder, portrait):
    clean = finder.find(portrait)

    def check(image, pixels=2.5, **options):
        faces = finder.find(image, **options)
        assert len(faces) == len(clean) == 1
        assert np.linalg.norm(faces.landmarks - clean.landmarks, axis=2).mean() <= pixels

    return check


def encoded(image, format, **options):
    pillow_heif.register_heif_opener()
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def tagged(pixels, orientation, format):
    exif = Image.Exif()
    exif[274] = orientation
    return encoded(Image.fromarray(STORED[orientation](pixels)), format, exif=exif.tobytes())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientations(assert_clean, portrait, orientation, format):
    data = tagged(portrait, orientation, format)
    assert_clean(data)
    assert_clean(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_phone_formats_are_turned_once(assert_clean, portrait, format):
    assert_clean(tagged(portrait, 6, format))


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_reduced_jpeg_keeps_its_coordinates(portrait, orientation):
    picture = load(tagged(portrait, orientation, "JPEG"), scale=0.25)
    assert (picture.width, picture.height) == (512, 600)
    assert np.abs(picture.rgb.astype(int) - portrait).mean() < 4


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("JPEG", "L", {}),
        ("PNG", "RGBA", {}),
        ("PNG", "LA", {}),
        ("PNG", "P", {}),
        ("TIFF", "CMYK", {}),
        ("TIFF", "F", {}),
        ("BMP", "RGB", {}),
        ("GIF", "P", {}),
        ("PPM", "L", {}),
    ],
)
def test_formats(assert_clean, portrait, format, mode, options):
    assert_clean(encoded(Image.fromarray(portrait).convert(mode), format, **options))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_16_bits_are_scaled(portrait, format):
    deep = Image.fromarray(portrait[..., 1].astype(np.uint16) * 257)
    assert np.array_equal(load(encoded(deep, format)).rgb[..., 0], portrait[..., 1])


@pytest.mark.parametrize("name", ["A.JPG", "wrong.png", "bare", "два слова 顔.jpg"])
def test_files_are_read_by_content(assert_clean, portrait, tmp_path, name):
    (tmp_path / name).write_bytes(encoded(Image.fromarray(portrait), "JPEG"))
    assert_clean(tmp_path / name)
    assert_clean(str(tmp_path / name))


@pytest.mark.parametrize(
    "change",
    [
        lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
        lambda a: a.astype(np.uint16) * 257,
        lambda a: a.astype(np.int64),
        lambda a: a[:, :, ::-1].copy()[:, :, ::-1],
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        np.asfortranarray,
        lambda a: a / 255,
        lambda a: a.astype(np.float32),
        lambda a: a.transpose(2, 0, 1),
    ],
)
def test_arrays_equal_a_clean_copy(assert_clean, portrait, change):
    array = change(portrait)
    before = array.copy()
    assert_clean(array, pixels=0)
    assert np.array_equal(array, before)


def test_grey_and_bgr_arrays(assert_clean, portrait):
    assert_clean(portrait[..., 1])
    assert_clean(portrait[..., 1:2])
    assert_clean(portrait[..., ::-1].copy(), pixels=0, bgr=True)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda a: a / 127.5 - 1, r"\(600, 512, 3\), type float64, range -1 to 1"),
        (lambda a: np.where(a > 250, np.nan, a), "range nan"),
        (lambda a: a * 40.0, "range 0 to 10200"),
        (lambda a: np.stack([a, a]), r"shape \(2, 600, 512, 3\)"),
        (lambda a: a[:0], r"shape \(0, 512, 3\)"),
        (lambda a: a.astype(complex), "type complex"),
        (lambda a: None, "got None"),
    ],
)
def test_unclear_arrays_are_refused(finder, portrait, change, said):
    with pytest.raises(FacepinError, match=said):
        finder.find(change(portrait))


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda jpeg: b"", "empty"),
        (lambda jpeg: jpeg[: len(jpeg) // 2], "truncated"),
        (lambda jpeg: b"shopping list", "not an image"),
        (lambda jpeg: png_header(20_000, 20_000), "over the limit"),
        (lambda jpeg: png_header(90_000, 90_000), "over the limit"),
    ],
)
def test_bad_files_are_named(finder, portrait, tmp_path, damage, cause):
    (tmp_path / "bad.jpg").write_bytes(damage(encoded(Image.fromarray(portrait), "JPEG")))
    with pytest.raises(FacepinError, match=f"bad.jpg.*{cause}"):
        finder.find(tmp_path / "bad.jpg")


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
def test_any_truncated_format_is_an_error(finder, portrait, format):
    data = encoded(Image.fromarray(portrait[::2, ::2]), format)
    with pytest.raises(FacepinError):
        finder.find(data[: len(data) // 2])


def test_a_missing_file_is_named(finder, tmp_path):
    with pytest.raises(FacepinError, match=r"gone\.jpg: No such file"):
        finder.find(tmp_path / "gone.jpg")


def test_saving_leaves_only_the_picture(portrait, tmp_path):
    save(tmp_path / "a.png", portrait)
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
    assert np.array_equal(load(tmp_path / "a.png").rgb, portrait)


def test_a_mistyped_exif_tag_does_not_stop_a_photo_being_turned(assert_clean, portrait):
    entries = struct.pack("<HHIHH", 274, 3, 1, 6, 0) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    data = encoded(Image.fromarray(STORED[6](portrait)), "JPEG", exif=exif, dpi=(72, 72))
    assert_clean(data)
    assert_clean(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"not a header", b"II*\0"])
def test_unreadable_exif_is_passed_over(assert_clean, portrait, format, exif):
    assert_clean(encoded(Image.fromarray(portrait), format, exif=b"Exif\0\0" + exif))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif"])
def test_a_pil_image_that_was_closed_unread_is_an_error(tmp_path, portrait, suffix):
    save(tmp_path / f"a.{suffix}", portrait)
    with Image.open(tmp_path / f"a.{suffix}") as image:
        pass
    with pytest.raises(FacepinError, match="closed"):
        load(image)


def test_file_objects_are_read_from_their_start(assert_clean, tmp_path, portrait):
    Image.fromarray(portrait).save(buffer := io.BytesIO(), "PNG")
    assert_clean(buffer)
    (tmp_path / "a").write_bytes(buffer.getvalue())
    with (tmp_path / "a").open("rb") as file:
        assert_clean(file)
    with pytest.raises(FacepinError, match="closed"):
        load(file)
    with (tmp_path / "a").open() as text, pytest.raises(FacepinError, match="binary"):
        load(text)
