"""A crop's settings, checked once, and the transforms that they give."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from facepin.edit import templates
from facepin.edit.templates import Heads, Size, Template
from facepin.errors import FacepinError, require_number
from facepin.faces import Faces
from facepin.geometry import Similarity

SizeLike = int | tuple[int, int] | str
"""A side, (width, height), or text such as "350x450"."""

SIZES = {
    "arcface": Size(112, 112),
    "ffhq": Size(1024, 1024),
    "plain": Size(256, 256),
    "passport": Size(413, 531),  # 35 x 45 mm at 300 pixels an inch
    "group": Size(256, 256),
}
_MARGIN, _GROUP_MARGIN = 0.25, 0.75
LARGEST_SIZE, LARGEST_MARGIN = 4096, 10
_HEAD_HEIGHTS = 0.05, 2
# ICAO asks for a head of 70-80% of the height. This eye line leaves 8% above the crown.
_PASSPORT_HEAD_HEIGHT, _PASSPORT_EYE_LINE = 0.75, 0.445


@dataclass(frozen=True)
class Framing:
    """The geometric arguments of `facepin.align`."""

    template: Template
    size: Size
    margin: float
    head_height: float | None
    eye_line: float | None
    rotate: bool
    inside: bool

    @classmethod
    def checked(
        cls,
        template: Template,
        size: SizeLike | None,
        margin: float | None,
        head_height: float | None,
        eye_line: float | None,
        rotate: bool,
        inside: bool,
    ) -> Self:
        """With the template's defaults filled in; a `FacepinError` if a setting is unsound."""
        if template not in SIZES:
            raise FacepinError(f"template must be one of {', '.join(SIZES)}; got {template!r}")
        sides = SIZES[template] if size is None else _checked_size(size)
        if margin is None:
            margin = _GROUP_MARGIN if template == "group" else _MARGIN
        margin = require_number("margin", margin, 0, LARGEST_MARGIN)
        if template == "group" and (head_height, eye_line) != (None, None):
            raise FacepinError("a group has no one head height or eye line: set its margin")
        if template == "passport":
            head_height = _PASSPORT_HEAD_HEIGHT if head_height is None else head_height
            eye_line = _PASSPORT_EYE_LINE if eye_line is None else eye_line
        if head_height is not None:
            head_height = require_number("head_height", head_height, *_HEAD_HEIGHTS)
        if eye_line is not None:
            eye_line = require_number("eye_line", eye_line, 0, 1)
        return cls(template, sides, margin, head_height, eye_line, rotate, inside)

    def fingerprint(self) -> dict[str, Any]:
        """As a run's note holds it, where a setting that is not used is left out."""
        width, height = self.size
        size = width if width == height else f"{width}x{height}"
        settings = vars(self) | {"size": size}
        settings |= {"rotate": None if self.rotate else False, "inside": self.inside or None}
        return {name: value for name, value in settings.items() if value is not None}

    def transforms(self, faces: Faces, picture: Size | None) -> Similarity:
        """From each crop's pixels to those of a picture of this size."""
        if picture is None and (self.inside or self.template == "group"):
            raise FacepinError("a crop that stays inside needs the image_size, as (width, height)")
        if not len(faces):
            return Similarity(np.empty(0, np.complex64), np.empty(0, np.complex64))
        if picture and self.template == "group":
            transforms = templates.group(faces.boxes, self.size, self.margin, picture)
        else:
            heads = Heads.of(faces)
            transforms = self._adjusted(self._by_template(heads), heads)
        if picture and self.inside:
            return templates.kept_inside(transforms, self.size, picture)
        return transforms

    def _by_template(self, heads: Heads) -> Similarity:
        if self.template == "arcface":
            return templates.arcface(heads, self.size)
        if self.template == "ffhq":
            return templates.ffhq(heads, self.size)
        if self.template == "passport":
            return templates.passport(heads, self.size)
        return templates.plain(heads, self.size, self.margin)

    def _adjusted(self, transforms: Similarity, heads: Heads) -> Similarity:
        """Turned and scaled about each crop's middle, and then moved up or down."""
        if self.rotate and self.head_height is None and self.eye_line is None:
            return transforms
        steps = transforms.axes if self.rotate else transforms.sizes.astype(np.complex64)
        centres = transforms.centres + transforms.axes * self.size.middle
        if self.head_height is not None:
            lengths = heads.heights / (self.head_height * self.size.height)
            steps = np.asarray(steps / abs(steps) * lengths, np.complex64)
        if self.eye_line is not None:
            eyes_below_middle = ((heads.eyes - centres) / steps).imag
            wanted = (self.eye_line - 0.5) * self.size.height
            centres = centres + 1j * steps * (eyes_below_middle - wanted)
        return templates.centred(centres, steps, self.size)


def _checked_size(size: object) -> Size:
    sides: list[Any] = list(size) if isinstance(size, tuple | list) else [size, size]
    if isinstance(size, str) and (text := re.fullmatch(r"(\d{1,9})(?:[xX](\d{1,9}))?", size)):
        sides = [int(text[1]), int(text[2] or text[1])]
    sound = (isinstance(side, int | np.integer) and 1 <= side <= LARGEST_SIZE for side in sides)
    if len(sides) != 2 or not all(sound):
        raise FacepinError(
            f"size must be a side, or a width and height such as 350x450, in whole numbers "
            f"from 1 to {LARGEST_SIZE}; got {size!r}"
        )
    return Size(*map(int, sides))
