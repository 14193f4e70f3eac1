"""The keypoint CNNs at inference: `nose`, `imm58` and the ResNet-18."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from facepin.engine.batching import run_in_batches
from facepin.engine.model_file import ModelFile
from facepin.engine.protocols import Located
from facepin.geometry import Pixels, Similarity, to_complex
from facepin.media.picture import Picture
from facepin.schemes import Scheme

_BATCH_SIZE = 16  # bounds memory in a crowd
# As a share of the given frame's. With no face in view the two sides may coincide, and a frame of
# no size has no inverse.
_MIN_CORRECTED_SIZE = 0.3


class GreyView(NamedTuple):
    """The grey rectangle round a face that a network looks at. Both sides are even."""

    width: int
    height: int
    span: float
    """Its width in face sizes."""
    x: float = 0.0
    """With `y`, its centre in face coordinates."""
    y: float = 0.0

    def cut(self, picture: Picture, frames: Similarity) -> Pixels:
        """(N, height, width), for one or more frames."""
        side = max(self.width, self.height)
        moved = Similarity(frames.centres + frames.axes * complex(self.x, self.y), frames.axes)
        squares = picture.crops(moved, side, self.span * side / self.width)
        grey = cv2.cvtColor(squares.reshape(-1, side, 3), cv2.COLOR_RGB2GRAY)
        top, left = (side - self.height) // 2, (side - self.width) // 2
        cut = grey.reshape(-1, side, side)[:, top : top + self.height, left : left + self.width]
        return cast(Pixels, np.ascontiguousarray(cut))

    def to_picture(self, frames: Similarity) -> Similarity:
        """The transforms from the pixels of each cut to the picture's."""
        step = self.span / self.width
        corner = complex(self.x, self.y) - complex(self.width - 1, self.height - 1) * step / 2
        return Similarity(frames.centres + frames.axes * corner, frames.axes * step)

    def covering(self, picture: Picture) -> Similarity:
        """The frame whose cut holds the whole picture."""
        size = max(picture.width, picture.height * self.width / self.height) / self.span
        centre = complex(picture.width - 1, picture.height - 1) / 2 - size * complex(self.x, self.y)
        return Similarity(np.array([centre], np.complex64), np.array([size], np.complex64))


class RegressionLandmarker:
    """A `Landmarker` for files of the kind `regressor`.

    The network gives points in the view's pixels, their confidence and, if it has learnt them,
    the middles of the face's two sides, which make a better frame.
    """

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self.view = GreyView(**file.metadata["view"])

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        """See `Landmarker.locate`."""
        points, confidence, *sides = run_in_batches(
            lambda batch: self.file.run(self.view.cut(picture, batch)), frames, _BATCH_SIZE
        )
        to_picture = self.view.to_picture(frames)
        if sides:
            left, right = to_complex(to_picture.apply(sides[0])).T
            plausible = abs(right - left) > _MIN_CORRECTED_SIZE * frames.sizes
            centres = np.where(plausible, (left + right) / 2, frames.centres)
            frames = Similarity(centres, np.where(plausible, right - left, frames.axes))
        return Located(to_picture.apply(points), confidence, frames)
