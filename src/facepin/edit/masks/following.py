"""Following a face that the user has drawn, and that the detector may never see.

It is matched by normalised cross-correlation with a template that slowly adapts. Wherever the
detector does see it, that takes out the drift.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from facepin.edit.masks.frames import box_array, touches_picture
from facepin.engine.finder import Finder
from facepin.geometry import Box, Pixels, box_centres, box_iou, box_sides
from facepin.tracking.shots import Change, CutDetector

FACE_SAMPLES = 40
"""Along the longer side. Frames need be no larger than gives a face this size."""
_SEARCH_SAMPLES = 32  # each way
_ZOOMS = 1, 0.96, 1.04
_ZOOM_PENALTY = 0.01  # in correlation; without it, noise makes the box shrink
_LEAST_CORRELATION = 0.5
_TEMPLATE_UPDATE = 0.15
_SPEED_UPDATE = 0.5
_LEAST_SCORE, _LEAST_IOU = 0.15, 0.3  # of a detection that corrects the box
_PULL_ON_CENTRE, _PULL_ON_SIZE = 0.5, 0.25
_HOLD_SECONDS = 0.5


class Followed(NamedTuple):
    box: Box
    is_lost: bool
    """Whether the face has been out of sight for too long, so that the box only stands there."""


def follow(frames: Iterable[tuple[float, Pixels]], box: Box, finder: Finder) -> Iterator[Followed]:
    """The face's box in each frame after the first, until a cut or until it leaves the picture.

    Args:
        frames: times and pixels, in either direction.
        box: the face in the first of them.
        finder: for the corrections.
    """
    cuts, frames = CutDetector(), iter(frames)
    last_seen, pixels = next(frames)
    cuts.compare(pixels)
    target = _Target(pixels, box)
    for time, pixels in frames:
        if cuts.compare(pixels) is Change.CUT:
            return
        is_matched, is_detected = target.match(pixels), target.correct(pixels, finder)
        if is_matched or is_detected:
            last_seen = time
            target.learn(pixels)
        if not touches_picture(target.box, (pixels.shape[1], pixels.shape[0])):
            return
        yield Followed(target.box, abs(time - last_seen) > _HOLD_SECONDS)


class _Target:
    def __init__(self, pixels: Pixels, box: Box) -> None:
        corners = np.array(box, float).reshape(2, 2)
        self._centre, sides = corners.mean(axis=0), np.maximum(corners[1] - corners[0], 1)
        self._step = sides.max() / FACE_SAMPLES
        """Pixels to a sample."""
        self._samples = sides / self._step
        self._speed = np.zeros(2)
        self._size_over_detected: float | None = None
        self._template = self._patch(pixels, self._step, 0)

    @property
    def box(self) -> Box:
        (x, y), (dx, dy) = self._centre.tolist(), (self._samples * self._step / 2).tolist()
        return x - dx, y - dy, x + dx, y + dy

    def match(self, pixels: Pixels) -> bool:
        """Move to the best match, if it is good enough, and otherwise on at the last speed."""
        self._centre += self._speed
        best, best_zoom, best_offset = -1.0, 1.0, np.zeros(2)
        for zoom in _ZOOMS:
            window = self._patch(pixels, self._step * zoom, _SEARCH_SAMPLES)
            fits = cv2.matchTemplate(window, self._template, cv2.TM_CCOEFF_NORMED)
            _, fit, _, place = cv2.minMaxLoc(fits * _NEARNESS)
            fit -= _ZOOM_PENALTY * (zoom != 1)
            if fit > best:
                best, best_zoom, best_offset = fit, zoom, np.subtract(place, _SEARCH_SAMPLES)
        if best < _LEAST_CORRELATION:
            return False
        self._step *= best_zoom
        self._centre += best_offset * self._step
        self._speed += _SPEED_UPDATE * best_offset * self._step
        return True

    def correct(self, pixels: Pixels, finder: Finder) -> bool:
        """Move towards a detection at this place, if there is one."""
        window = self._patch(pixels, self._step, FACE_SAMPLES).astype(np.uint8)
        faces = finder.find(window)
        width, height = self._samples + FACE_SAMPLES
        own = box_array([(FACE_SAMPLES, FACE_SAMPLES, width, height)])
        overlaps = box_iou(own, faces.boxes)[0] * (faces.scores >= _LEAST_SCORE)
        if overlaps.max(initial=0) < _LEAST_IOU:
            return False
        detected = faces.boxes[[overlaps.argmax()]]
        self._centre += _PULL_ON_CENTRE * self._step * (box_centres(detected) - box_centres(own))[0]
        # Someone who drew round the whole head wants the whole head hidden.
        size = float(box_sides(detected).max()) / FACE_SAMPLES
        self._size_over_detected = self._size_over_detected or max(1, 1 / size)
        self._step *= (size * self._size_over_detected) ** _PULL_ON_SIZE
        return True

    def learn(self, pixels: Pixels) -> None:
        self._template += _TEMPLATE_UPDATE * (self._patch(pixels, self._step, 0) - self._template)

    def _patch(self, pixels: Pixels, step: float, border: int) -> Any:
        """Samples round the centre, with `border` more on each side of the box."""
        size = np.ceil(self._samples).astype(int) + 2 * border
        x, y = self._centre - step * (size - 1) / 2
        matrix = np.array([[step, 0, x], [0, step, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(pixels, matrix, size.tolist(), None, flags, cv2.BORDER_REPLICATE)
        return patch.astype(np.float32)


def _nearness() -> Any:
    """Weights that favour the nearer of two good matches, which may be a neighbour's face."""
    offsets = np.linspace(-1, 1, 2 * _SEARCH_SAMPLES + 1, dtype=np.float32)
    return 1 - 0.2 * (offsets**2 + offsets[:, None] ** 2)


_NEARNESS = _nearness()
