"""From a portrait to four response maps, and from those to four points."""

import cv2
import numpy as np
from numpy.typing import NDArray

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
_MIN_CONFIDENCE_TO_RECROP = 0.5
_MAX_RESIDUAL = 0.12  # face sizes, from the mean shape fitted to the four points
_SEARCH_RADIUS = 0.3  # face sizes from its usual place in a frame, within which a feature is sought


class DebevecLandmarker:
    """Debevec's locator of eyes, nose and mouth, as a `Landmarker`.

    Example:
        >>> locator = facepin.Finder(landmarker="debevec").landmarker
        >>> locator.response_maps(locator.portrait("photo.jpg")).shape
        (4, 128, 96)
    """

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self._mean_shape = np.array(file.metadata["mean_shape"], np.float32)
        # The graph gives the responses, then the weights and biases of each layer.
        _, *parameters = file.run(np.zeros((1, file.metadata["cells"] ** 2), np.float32))
        self._weights, self._biases = parameters[::2], parameters[1::2]
        self._correlate = Correlator(self._weights[0], PORTRAIT.height, PORTRAIT.width)
        self._search_masks = _search_masks(self._mean_shape)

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
        """See `Landmarker.locate`."""
        in_portraits = np.empty((len(frames), len(self.scheme), 2), np.float32)
        confidence = np.empty((len(frames), len(self.scheme)), np.float32)
        for i in range(len(frames)):
            maps = self.response_maps(PORTRAIT.cut(picture, frames[i : i + 1])[0])
            for feature, response in enumerate(maps * self._search_masks):
                x, y, confidence[i, feature] = largest_blob(response)
                in_portraits[i, feature] = x, y
        points = PORTRAIT.to_picture(frames).apply(in_portraits)
        # One stray blob would throw the frame far off, so all four must be clear and face-shaped.
        fitted = Similarity.fit(self._mean_shape, points)
        residuals = np.linalg.norm(fitted.apply(self._mean_shape) - points, axis=2)
        confident = confidence.min(axis=1) > _MIN_CONFIDENCE_TO_RECROP
        face_shaped = residuals.max(axis=1) < _MAX_RESIDUAL * fitted.sizes
        centres = np.where(confident & face_shaped, fitted.centres, frames.centres)
        axes = np.where(confident & face_shaped, fitted.axes, frames.axes)
        return Located(points, confidence, Similarity(centres, axes))


def largest_blob(response: Floats) -> tuple[float, float, float]:
    """The x and y of the centre of the largest region above half the peak, and a confidence.

    The confidence is the region's own peak times its share of all that lies above that level.

    Example:
        >>> response = np.zeros((128, 96), np.float32)
        >>> response[40:43, 30:33] = 0.9
        >>> np.round(largest_blob(response), 2).tolist()
        [31.0, 41.0, 0.9]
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


def _search_masks(mean_shape: Floats) -> NDArray[np.bool_]:
    """(4, 128, 96): the pixels of a portrait near each feature's usual place."""
    identity = Similarity(np.zeros(1, np.complex64), np.ones(1, np.complex64))
    y, x = np.indices((PORTRAIT.height, PORTRAIT.width))
    in_face_sizes = PORTRAIT.to_picture(identity).apply(np.column_stack([x.ravel(), y.ravel()]))
    distances = np.linalg.norm(in_face_sizes - mean_shape[:, None], axis=2)
    masks: NDArray[np.bool_] = distances.reshape(-1, *x.shape) < _SEARCH_RADIUS
    return masks


def _sigmoid(sums: Floats) -> Floats:
    levels: Floats = 1 / (1 + np.exp(-np.maximum(sums, -30)))
    return levels
