"""A small picture of a head, enough to notice that another has taken its place.

It is not recognition: it holds only over moments in which pose and light change little.
"""

from typing import Any, NamedTuple, Self, cast

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels, similarity_matrix

_SIDE = 48  # samples
_SPAN, _CENTRE = 1.8, -0.1j  # in face sizes; the patch holds the hair
_FACE, _FEATURES = np.s_[11:43, 8:40], np.s_[17:37, 14:34]
_THUMBNAIL_SIDE = 16

_INNER = np.s_[6:-6, 6:-6]  # flow is unreliable at the edges
_HALVES = np.s_[:18], np.s_[18:], np.s_[:, :18], np.s_[:, 18:]
_SHADING_SCALE = 6.0  # samples; anything smoother is taken for light
_ALIASING_SCALE = 0.6
_GRID = np.dstack(np.meshgrid(range(_SIDE), range(_SIDE))).astype(np.float32)


class Match(NamedTuple):
    """How two patches compare."""

    residual: float
    """Their distance, from 0 to 2. Two people mostly differ by 0.1 or more."""
    residual_if_covered: float
    """The same, if half of either head may be hidden."""
    slip: complex
    """How far the later patch's frame has moved over the head, in face sizes."""


class Appearance:
    """An upright patch round one face. Green stands for brightness, in RGB or BGR."""

    def __init__(self, pixels: Pixels, centre: complex, axis: complex) -> None:
        step = axis * _SPAN / _SIDE
        corner = centre + _CENTRE * axis - step * (0.5 + 0.5j) * (_SIDE - 1)
        # Black past the picture's edge would move over the head as the head moves.
        patch = cv2.warpAffine(
            pixels,
            similarity_matrix(step, corner),
            (_SIDE, _SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        self.patch = cast(Pixels, patch)
        thumbnail = cv2.resize(patch[_FACE], (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        self._thumbnail = thumbnail[..., 1].astype(np.float32)

    @classmethod
    def of_picture(cls, pixels: Pixels) -> Self:
        """A whole picture, squeezed to the patch's shape."""
        square: Any = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
        axis = _SIDE / _SPAN
        return cls(square, (_SIDE - 1) * (0.5 + 0.5j) - _CENTRE * axis, axis)

    def change(self, other: "Appearance") -> float:
        """A quick distance from 0 to 2, which any turn or shift of the face raises."""
        return correlation_distance(self._thumbnail, other._thumbnail)

    def match(self, later: "Appearance") -> Match:
        """Compare with a `later` patch, allowing for optical flow and for light."""
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        flow.setFinestScale(0)
        before, after = detail(self.patch), detail(later.patch)
        moves = flow.calc(_as_bytes(after), _as_bytes(before), None)  # type: ignore[call-overload]
        warped: Any = cv2.remap(
            before, _GRID + moves, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        a, b = warped[_INNER], after[_INNER]
        whole = correlation_distance(a, b)
        # Among four tries, two people do better by chance: a half must be twice as close.
        best_half = 2 * min(correlation_distance(a[half], b[half]) for half in _HALVES)
        ordered = np.sort(moves[_FEATURES].reshape(-1, 2), axis=0)  # `np.median` is slow to load
        slip = complex(*ordered[len(ordered) // 2]) * _SPAN / _SIDE
        return Match(whole, min(whole, best_half), slip)


def detail(pixels: Pixels) -> Floats:
    """Log brightness without its smooth part, so that light and shade drop out."""
    brightness = pixels[..., 1].astype(np.float32)
    logs = np.log(brightness + 0.1 * brightness.mean() + 1)
    fine = cv2.GaussianBlur(logs, (0, 0), _ALIASING_SCALE)
    return cast(Floats, cv2.subtract(fine, cv2.GaussianBlur(logs, (0, 0), _SHADING_SCALE)))


def _as_bytes(values: Floats) -> Any:
    """About five deviations fill the range."""
    gain = 50 / (cv2.meanStdDev(values)[1].item() + 1e-6)
    return cv2.addWeighted(values, gain, values, 0, 128, dtype=cv2.CV_8U)


def correlation_distance(a: Floats, b: Floats) -> float:
    """One less their correlation; 1 if only one is blank."""
    distance = 1 - cv2.compareHist(a.ravel(), b.ravel(), cv2.HISTCMP_CORREL)
    # OpenCV calls a blank like anything.
    return distance if distance else float((np.ptp(a) == 0) != (np.ptp(b) == 0))
