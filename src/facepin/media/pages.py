"""Reading and writing every page or frame of a picture file, and nothing else that it holds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence, PngImagePlugin

from facepin.errors import ImageError
from facepin.files import StrPath
from facepin.geometry import Pixels
from facepin.media.arrays import MAX_PIXELS
from facepin.media.colour import ColourSpace
from facepin.media.decoding import Decoded, decode, upright
from facepin.media.images import SAVING, format_for, write_image
from facepin.media.opening import open_image
from facepin.media.picture import Picture

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_PAGED = ("TIFF", "HEIF")
_WITHOUT_ALPHA = ("JPEG", "MPO", "PPM", "BMP")
_WITHOUT_PROFILE = ("GIF", "PPM", "BMP", "JPEG2000")
_TIFF_SAVING = {"compression": "tiff_adobe_deflate"}
_USUAL_DURATION = 100  # milliseconds, as browsers play a frame that states none
_BT601_MATRIX = 6


@dataclass
class Page:
    """One page, or one frame of an animation."""

    rgb: Pixels
    """Upright, in the file's own `colours`, and the caller's to change."""
    alpha: Pixels | None
    colours: ColourSpace
    brightened: Pixels | None
    """See `Decoded`."""
    milliseconds: float
    grey: bool
    dithered: bool
    """Whether it is of black and white dots, as a fax or a scan may be."""

    def picture(self) -> Picture:
        """For finding faces."""
        return Decoded(self.rgb, self.colours, self.brightened).picture()

    def on(self, background: str) -> Pixels:
        """What a viewer shows on a background of this colour."""
        if self.alpha is None:
            return self.rgb
        shown = Image.new("RGB", self.rgb.shape[1::-1], background)
        shown.paste(Image.fromarray(self.rgb), mask=Image.fromarray(self.alpha))
        return np.asarray(shown)


@dataclass
class Pages:
    """A picture file's content."""

    pages: list[Page]
    format: str
    presentation: dict[str, Any]
    """The only metadata kept, apart from colours: resolution and looping."""

    @property
    def animated(self) -> bool:
        """Whether the pages are frames, which follow each other in time."""
        return len(self.pages) > 1 and self.format in _ANIMATED


def read_pages(path: StrPath) -> Pages:
    """Every page or frame, without previews.

    Raises:
        ImageError: the file cannot be read, or its pages together are over `MAX_PIXELS`.
    """
    with open_image(path) as opened:
        keys = "dpi", "loop", "default_image"
        presentation = {key: opened.info[key] for key in keys if opened.info.get(key) is not None}
        pages: list[Page] = []
        total = 0
        for image in _each_page(opened):
            total += image.width * image.height
            if total > MAX_PIXELS:
                raise ImageError(f"its pages together are over the limit of {MAX_PIXELS:,} pixels")
            pages.append(_page(image, None if pages else path))
        return Pages(pages, opened.format or "", presentation)


def write_pages(path: StrPath, document: Pages) -> None:
    """Write in the format that the suffix names; in sRGB if it cannot state the pages' colours.

    Raises:
        ImageError: the format cannot hold every page, or the file cannot be written.
    """
    path, pages = Path(path), document.pages
    format = format_for(path)
    colour_options = _colour_options(document, format)
    if colour_options is None:
        pages = [replace(page, rgb=page.colours.to_srgb(page.rgb)) for page in pages]
    options = (_TIFF_SAVING if format == "TIFF" else SAVING) | document.presentation
    options |= colour_options or {}
    first, *rest = (_image(page, format) for page in pages)
    if rest:
        same_size = all(image.size == first.size for image in rest)
        if format not in _PAGED and not (format in _ANIMATED and same_size):
            raise ImageError(
                f"{path}: {format} cannot hold these {len(pages)} pages; use the input's format"
            )
        options |= {"save_all": True, "append_images": rest}
        if format in _ANIMATED:
            has_poster = format == "PNG" and options.get("default_image")
            played = pages[1:] if has_poster else pages
            options["duration"] = [round(page.milliseconds) for page in played]
        if format == "GIF" and any(page.alpha is not None for page in pages):
            options["disposal"] = 2  # clear each frame, or it would show through the next
    write_image(path, first, format, options)


def _each_page(opened: Image.Image) -> Iterable[Image.Image]:
    if opened.format == "MPO":  # the further pictures in a JPEG are previews, depth and gain maps
        return [opened]
    pages = ImageSequence.Iterator(opened)
    return (pages[i] for i in opened.info["pages"]) if opened.format == "TIFF" else pages


def _page(image: Image.Image, path: StrPath | None) -> Page:
    decoded, alpha = decode(image, path), None
    if image.has_transparency_data:
        alpha = np.array(upright(image).convert("RGBA").getchannel("A"))
    return Page(
        rgb=np.require(decoded.rgb, requirements="W"),
        alpha=None if alpha is None or alpha.min() == 255 else alpha,
        colours=decoded.colours,
        brightened=decoded.brightened,
        milliseconds=image.info.get("duration") or _USUAL_DURATION,
        grey=Image.getmodebase(image.mode) == "L",
        dithered=image.mode == "1",
    )


def _colour_options(document: Pages, format: str) -> dict[str, Any] | None:
    """Pillow's options that state the pages' colour space; None if `format` has none."""
    colours = document.pages[0].colours
    if colours.is_grey or any(page.colours != colours for page in document.pages):
        return None
    if format == document.format == "PNG":
        chunks = PngImagePlugin.PngInfo()
        for kind, data in colours.png_chunks.items():
            chunks.add(kind, data)
        return {"icc_profile": colours.profile, "pnginfo": chunks}
    if colours.profile:
        return None if format in _WITHOUT_PROFILE else {"icc_profile": colours.profile}
    if format == "HEIF":
        return {
            "color_primaries": colours.primaries,
            "transfer_characteristics": colours.transfer,
            "matrix_coefficients": _BT601_MATRIX,
            "full_range_flag": 1,
        }
    return None


def _image(page: Page, format: str) -> Image.Image:
    if page.alpha is not None and format not in _WITHOUT_ALPHA:
        return Image.fromarray(np.dstack([page.rgb, page.alpha]))
    image = Image.fromarray(page.on("white"))
    return image.convert("L") if page.grey else image
