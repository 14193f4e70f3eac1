"""Reading and writing every page or frame of a picture file, and nothing else that it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from facepin.errors import ImageError
from facepin.files import StrPath
from facepin.geometry import Pixels
from facepin.media.arrays import MAX_PIXELS
from facepin.media.images import (
    SAVING,
    format_for,
    open_image,
    rgb_pixels,
    upright,
    write_image,
)

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_PAGED = ("TIFF", "HEIF")
_WITHOUT_ALPHA = ("JPEG", "MPO", "PPM", "BMP")
_TIFF_SAVING = {"compression": "tiff_adobe_deflate"}
_USUAL_DURATION = 100  # milliseconds, as browsers play a frame that states none


@dataclass
class Page:
    rgb: Pixels
    """Upright, and the caller's to change."""
    alpha: Pixels | None
    milliseconds: float
    grey: bool
    dotted: bool
    """Whether it is of black and white dots, as a fax or a scan may be."""

    def on(self, background: str) -> Pixels:
        """What a viewer shows on a background of this colour."""
        if self.alpha is None:
            return self.rgb
        shown = Image.new("RGB", self.rgb.shape[1::-1], background)
        shown.paste(Image.fromarray(self.rgb), mask=Image.fromarray(self.alpha))
        return np.asarray(shown)


@dataclass
class Pages:
    pages: list[Page]
    format: str
    presentation: dict[str, Any]
    """The only metadata kept: colour profile, resolution and looping."""

    @property
    def animated(self) -> bool:
        return len(self.pages) > 1 and self.format in _ANIMATED


def read_pages(path: StrPath) -> Pages:
    with open_image(path) as opened:
        keys = ["dpi", "loop", "default_image"]
        if opened.mode in ("RGB", "RGBA", "P"):  # other profiles do not describe RGB pixels
            keys.append("icc_profile")
        presentation = {key: opened.info[key] for key in keys if opened.info.get(key) is not None}
        pages, total = [], 0
        # The further pictures in a JPEG are previews, depth maps and gain maps.
        for image in [opened] if opened.format == "MPO" else ImageSequence.Iterator(opened):
            total += image.width * image.height
            if total > MAX_PIXELS:
                raise ImageError(f"its pages together are over the limit of {MAX_PIXELS:,} pixels")
            pages.append(_page(upright(image)))
        return Pages(pages, opened.format or "", presentation)


def write_pages(path: StrPath, document: Pages) -> None:
    """Write in the format that the suffix names, which must be able to hold every page."""
    path = Path(path)
    format = format_for(path)
    options = (_TIFF_SAVING if format == "TIFF" else SAVING) | document.presentation
    first, *rest = (_image(page, format) for page in document.pages)
    if rest:
        same_size = all(image.size == first.size for image in rest)
        if format not in _PAGED and not (format in _ANIMATED and same_size):
            raise ImageError(
                f"{path}: {format} cannot hold these {len(rest) + 1} pages; use the input's format"
            )
        options |= {"save_all": True, "append_images": rest}
        if format in _ANIMATED:
            shown = document.pages[format == "PNG" and bool(options.get("default_image")) :]
            options["duration"] = [round(page.milliseconds) for page in shown]
        if format == "GIF" and any(page.alpha is not None for page in document.pages):
            options["disposal"] = 2  # clear each frame, or it would show through the next
    write_image(path, first, format, options)


def _page(image: Image.Image) -> Page:
    alpha = None
    if image.has_transparency_data:
        alpha = np.array(image.convert("RGBA").getchannel("A"))
    return Page(
        rgb=np.require(rgb_pixels(image), requirements="W"),
        alpha=None if alpha is None or alpha.min() == 255 else alpha,
        milliseconds=image.info.get("duration") or _USUAL_DURATION,
        grey=Image.getmodebase(image.mode) == "L",
        dotted=image.mode == "1",
    )


def _image(page: Page, format: str) -> Image.Image:
    opaque = page.alpha is None or format in _WITHOUT_ALPHA
    image = Image.fromarray(page.on("white") if opaque else np.dstack([page.rgb, page.alpha]))  # type: ignore[list-item]
    return image.convert("L") if page.grey and opaque else image
