"""The `fast` and `accurate` landmarkers, and those that users train."""

import numpy as np

from facepin.engine.batching import Outputs, run_in_batches
from facepin.engine.model_file import ModelFile
from facepin.engine.protocols import Located
from facepin.geometry import Pixels, Similarity, to_complex
from facepin.media.picture import Picture
from facepin.schemes import Scheme

_BATCH_SIZE = 16  # more crops at once fall out of the cache
_FLIP_X = np.array([-1, 1], np.float32)
# In a mirror, a frame's centre changes the sign of its x, and its axis that of its y.
_FLIP_FRAME = np.array([[-1, 1], [1, -1]], np.float32)


class VoteLandmarker:
    """A `Landmarker` for files of the kind `votes`.

    The network's outputs, in face coordinates, are (N, K, 2) points, (N, K) confidence, the
    (N, 2, 2) centre and axis of a better frame, and (N,) face scores.
    """

    calibrated = True

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self._side, self._margin = file.metadata["side"], file.metadata["margin"]
        self._flip_averaging = bool(file.metadata.get("both_ways"))

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        """See `Landmarker.locate`."""
        points, confidence, corrections, face_scores = run_in_batches(
            lambda batch: self._run(picture.crops(batch, self._side, self._margin)),
            frames,
            _BATCH_SIZE,
        )
        centres, axes = to_complex(corrections).T
        corrected = frames @ Similarity(centres, axes)
        return Located(frames.apply(points), confidence, corrected, face_scores)

    def _run(self, crops: Pixels) -> Outputs:
        outputs = self.file.run(crops)
        if not self._flip_averaging:
            return outputs
        # The errors on a crop and on its mirror image differ, so their mean is better.
        mirrored = np.ascontiguousarray(crops[:, :, ::-1])
        points, confidence, corrections, face_scores = self.file.run(mirrored)
        flipped_back = (
            points[:, self.scheme.mirror] * _FLIP_X,
            confidence[:, self.scheme.mirror],
            corrections * _FLIP_FRAME,
            face_scores,
        )
        return [(a + b) / 2 for a, b in zip(outputs, flipped_back, strict=True)]
