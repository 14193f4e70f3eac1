"""The `fast`, `accurate` and `mesh` landmarkers, and those that users train."""

import numpy as np
from numpy.typing import NDArray

from facepin.engine.batching import Outputs, run_in_batches
from facepin.engine.model_file import ModelFile
from facepin.engine.protocols import Located
from facepin.faces import OPTIONAL_OUTPUTS
from facepin.geometry import Floats, Pixels, Similarity, to_complex, to_points
from facepin.media.picture import Picture
from facepin.pose import nearest_rotations
from facepin.schemes import Scheme

_BATCH_SIZE = 16  # more crops at once fall out of the cache
_FLIP_X = np.array([-1, 1], np.float32)
# In a mirror, a frame's centre changes the sign of its x, and its axis that of its y.
_FLIP_FRAME = np.array([[-1, 1], [1, -1]], np.float32)
_FLIP_ROTATION = np.outer([-1, 1, 1], [-1, 1, 1]).astype(np.float32)


class VoteLandmarker:
    """A `Landmarker` for files of the kind `votes`.

    The network's outputs, in face coordinates, are (N, K, 2) points, (N, K) confidence, the
    (N, 2, 2) centre and axis of a better frame, and (N,) face scores. Any further ones are named
    as the optional fields of `Located`.
    """

    calibrated = True

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self.optional_outputs = [name for name in file.output_names if name in OPTIONAL_OUTPUTS]
        self._side, self._margin = file.metadata["side"], file.metadata["margin"]
        self._flip_averaging = bool(file.metadata.get("both_ways"))

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        """See `Landmarker.locate`."""
        points, confidence, corrections, face_scores, *rest = run_in_batches(
            lambda batch: self._run(picture.crops(batch, self._side, self._margin)),
            frames,
            _BATCH_SIZE,
        )
        centres, axes = to_complex(corrections).T
        landmarks = frames.apply(points)
        optional = dict(zip(self.optional_outputs, rest, strict=True))
        if "depth" in optional:
            optional["depth"] *= frames.sizes[:, None]
        if "visibility" in optional:
            optional["visibility"] *= _inside(landmarks, picture)
        if "rotation" in optional:
            _roll(optional["rotation"], frames)
        corrected = frames @ Similarity(centres, axes)
        return Located(landmarks, confidence, corrected, face_scores, **optional)

    def _run(self, crops: Pixels) -> Outputs:
        outputs = self.file.run(crops)
        if not self._flip_averaging:
            return outputs
        # The errors on a crop and on its mirror image differ, so their mean is better.
        mirrored = np.ascontiguousarray(crops[:, :, ::-1])
        points, confidence, corrections, face_scores, *rotations = self.file.run(mirrored)
        flipped_back = (
            points[:, self.scheme.mirror] * _FLIP_X,
            confidence[:, self.scheme.mirror],
            corrections * _FLIP_FRAME,
            face_scores,
            *(rotation * _FLIP_ROTATION for rotation in rotations),
        )
        means = [(a + b) / 2 for a, b in zip(outputs, flipped_back, strict=True)]
        if rotations:  # the mean of two rotations is not quite one
            means[-1] = nearest_rotations(means[-1][:, :2]).astype(np.float32)
        return means


def _inside(points: Floats, picture: Picture) -> NDArray[np.bool_]:
    """(N, K): whether each of (N, K, 2) points lies in the picture."""
    x, y = points[..., 0], points[..., 1]
    right, bottom = picture.width - 0.5, picture.height - 0.5
    inside: NDArray[np.bool_] = (x >= -0.5) & (y >= -0.5) & (x <= right) & (y <= bottom)
    return inside


def _roll(rotations: Floats, frames: Similarity) -> None:
    """Turn (N, 3, 3) rotations, in place, from the axes of the crops to the picture's."""
    columns = to_complex(rotations[:, :2].mT) * np.sign(frames.axes)[:, None]
    rotations[:, :2] = to_points(columns).mT
