"""What a file says its pixel values mean, and converting them to sRGB."""

import io
from dataclasses import dataclass, field
from typing import Any, Self, cast

import cv2
import numpy as np
from PIL import Image

from facepin.geometry import Pixels

# Code points of ITU-T H.273 ("CICP").
_BT709, _BT2020, _DISPLAY_P3 = 1, 9, 12
_LINEAR, _SRGB, _PQ, _HLG = 8, 13, 16, 18
# The x and y of red, green and blue. White is D65 in all.
_PRIMARIES = {
    _BT709: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)),
    _BT2020: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),
    _DISPLAY_P3: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),
}
_D65 = 0.3127, 0.329
_WHITE_NITS = 203  # of paper in an HDR picture, by ITU-R BT.2408
_KNEE = 0.75  # of that white: brighter light is compressed into what is left
_LIGHT_STEPS = 2**14  # fine enough for sRGB's darkest levels
_PROFILE_SPACE = slice(16, 20)  # in an ICC profile's header


@dataclass(frozen=True)
class ColourSpace:
    """A picture's ICC profile, or else its CICP tags; by default sRGB."""

    profile: bytes | None = None
    primaries: int = _BT709
    transfer: int = _SRGB
    png_chunks: dict[bytes, bytes] = field(default_factory=dict)
    """A PNG file's own statement of it, with any gamma, which only another PNG can repeat."""

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        """That of an image's RGB or grey pixels. Other modes are brought to sRGB when decoded."""
        info = image.info
        tags = info.get("cicp", ())
        if nclx := info.get("nclx_profile"):
            tags = nclx["color_primaries"], nclx["transfer_characteristics"]
        profile = info.get("icc_profile")
        space = b"GRAY" if Image.getmodebase(image.mode) == "L" else b"RGB "
        if not (isinstance(profile, bytes) and profile[_PROFILE_SPACE] == space):
            profile = None
        primaries, transfer = tags if tags and not profile else (_BT709, _SRGB)
        return cls(profile, primaries, transfer, info.get("colour_chunks", {}))

    @property
    def is_grey(self) -> bool:
        """Whether the profile is one for a single channel."""
        return self.profile is not None and self.profile[_PROFILE_SPACE] == b"GRAY"

    @property
    def is_far_from_srgb(self) -> bool:
        """Whether the values would look plainly wrong, and not just a shade off, taken as sRGB."""
        return self.primaries == _BT2020 or self.transfer in (_LINEAR, _PQ, _HLG)

    def to_srgb(self, pixels: Pixels) -> Pixels:
        """(H, W, 3) RGB values of this space in sRGB; `pixels` itself if nothing changes."""
        if self.profile:
            image = Image.fromarray(pixels[..., 0] if self.is_grey else pixels)
            return np.asarray(by_profile(image, self.profile))
        if not (self.is_far_from_srgb or self.primaries == _DISPLAY_P3):
            return pixels
        signals = np.linspace(0, 1, 256)
        light = cv2.LUT(pixels, _light(signals, self.transfer).astype(np.float32))
        to_xyz = _to_xyz(self.primaries if self.primaries in _PRIMARIES else _BT709)
        light = cv2.transform(light, np.linalg.solve(_to_xyz(_BT709), to_xyz))
        # One table rolls off the highlights, up to four times white, and applies sRGB's curve.
        levels = np.arange(2**16) / _LIGHT_STEPS
        if self.transfer in (_PQ, _HLG):
            rolled = _KNEE + (1 - _KNEE) * np.tanh((levels - _KNEE) / (1 - _KNEE))
            levels = np.where(levels > _KNEE, rolled, levels)
        table = np.interp(levels, _light(signals, _SRGB), 255 * signals).round().astype(np.uint8)
        steps: Any = cv2.addWeighted(light, _LIGHT_STEPS, light, 0, 0, dtype=cv2.CV_16U)
        return cast(Pixels, table[steps])


def by_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """`image` in sRGB. A profile that is damaged or does not fit is ignored, as viewers do."""
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    except ImageCms.PyCMSError:
        converted = None
    return converted or image.convert("RGB")


def _light(signals: np.ndarray, transfer: int) -> np.ndarray:
    """The light for signals from 0 to 1, as a share of white's. HDR's are those of BT.2100."""
    if transfer == _LINEAR:
        return signals
    if transfer == _PQ:
        power = signals ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)
        return np.asarray(10_000 / _WHITE_NITS * ratio ** (1 / 0.1593017578125))
    if transfer == _HLG:
        upper = (np.exp((signals - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signals <= 0.5, signals**2 / 3, upper)
        return np.asarray(1000 / _WHITE_NITS * scene**1.2)  # on the reference display
    curved = ((signals + 0.055) / 1.055) ** 2.4
    return np.asarray(np.where(signals <= 0.04045, signals / 12.92, curved))


def _to_xyz(primaries: int) -> np.ndarray:
    xyz = np.array([(x, y, 1 - x - y) for x, y in (*_PRIMARIES[primaries], _D65)])
    colours, white = xyz[:3].T, xyz[3] / xyz[3, 1]
    return np.asarray(colours * np.linalg.solve(colours, white))
