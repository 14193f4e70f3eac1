"""From a portrait to four response maps, and from those to four points."""

import cv2
import numpy as np

from facepin.classic.debevec.log_polar import Correlator, standardised
from facepin.classic.keypoint_cnns.landmarker import GreyView
from facepin.engine.model_file import ModelFile
from facepin.engine.protocols import Located
from facepin.errors import FacepinError
from facepin.geometry import Floats, Pixels, Similarity
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture
from facepin.schemes import Scheme

PORTRAIT = GreyView(width=96, height=128, span=1.6, y=-0.15)
_SURE = 0.5
_SEARCHED = 0.3  # face sizes from its usual place in a frame, within which a feature is sought


class DebevecLandmarker:
    """The file's outputs are the responses, then the weights and biases of each layer."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self._mean_shape = np.array(file.metadata["mean_shape"], np.float32)
        parameters = file.run(np.zeros((1, file.metadata["cells"] ** 2), np.float32))[1:]
        self._weights, self._biases = parameters[::2], parameters[1::2]
        self._correlate = Correlator(self._weights[0], PORTRAIT.height, PORTRAIT.width)
        unit = Similarity(np.zeros(1, np.complex64), np.ones(1, np.complex64))
        pixels = np.indices((PORTRAIT.height, PORTRAIT.width))[::-1].reshape(2, -1).T
        gaps = PORTRAIT.to_picture(unit).apply(pixels) - self._mean_shape[:, None]
        self._searched = (np.linalg.norm(gaps, axis=2) < _SEARCHED).reshape(4, PORTRAIT.height, -1)

    def portrait(self, image: ImageLike, box: Floats | None = None) -> Pixels:
        """The (128, 96) grey portrait of the face in `box`, or the whole picture made to fit."""
        picture = load(image)
        frames = PORTRAIT.covering(picture)
        if box is not None:
            frames = Similarity.from_boxes(np.array(box, np.float32).reshape(1, 4))
        grey: Pixels = PORTRAIT.cut(picture, frames)[0]
        return grey

    def response_maps(self, portrait: Pixels) -> Floats:
        """(4, 128, 96): how much each pixel looks like each feature, from 0 to 1."""
        if portrait.shape != (PORTRAIT.height, PORTRAIT.width) or portrait.dtype != np.uint8:
            raise FacepinError(
                f"expected a (128, 96) uint8 portrait, such as `portrait(image)` makes; "
                f"got shape {portrait.shape}, {portrait.dtype}"
            )
        sums = self._correlate(standardised(portrait)).reshape(-1, portrait.size)
        for bias, weights in zip(self._biases, self._weights[1:], strict=False):
            sums = weights @ _sigmoid(sums + bias[:, None])
        return _sigmoid(sums + self._biases[-1][:, None]).reshape(-1, *portrait.shape)

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        blobs = np.empty((len(frames), len(self.scheme), 3), np.float32)
        for i in range(len(frames)):
            maps = self.response_maps(PORTRAIT.cut(picture, frames[i : i + 1])[0])
            blobs[i] = [largest_blob(response) for response in maps * self._searched]
        points, confidence = PORTRAIT.to_picture(frames).apply(blobs[..., :2]), blobs[..., 2].copy()
        # One stray blob would throw the frame far off, so all four must be sure and face-shaped.
        fitted = Similarity.fit(self._mean_shape, points)
        strays = np.linalg.norm(fitted.apply(self._mean_shape) - points, axis=2).max(axis=1)
        sound = (confidence.min(axis=1) > _SURE) & (strays < 0.12 * fitted.sizes)
        centres = np.where(sound, fitted.centres, frames.centres)
        axes = np.where(sound, fitted.axes, frames.axes)
        return Located(points, confidence, Similarity(centres, axes))


def largest_blob(response: Floats) -> tuple[float, float, float]:
    """The x and y of the centre of the largest region above half the peak, and a confidence.

    The confidence is the region's own peak times its share of all that lies above that level.
    """
    above = response >= response.max() / 2
    _, regions = cv2.connectedComponents(above.view(np.uint8))
    y, x = np.nonzero(above)
    members = regions[y, x]
    inside = members == np.bincount(members).argmax()
    x, y = x[inside], y[inside]
    strength = response[y, x] + 1e-9
    total = strength.sum()
    return x @ strength / total, y @ strength / total, strength.max() * inside.mean()


def _sigmoid(sums: Floats) -> Floats:
    levels: Floats = 1 / (1 + np.exp(-np.maximum(sums, -30)))
    return levels
