"""The `fast` and `accurate` landmarkers, and those that users train."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.engine.model_file import ModelFile
from facepin.engine.protocols import Located
from facepin.geometry import Pixels, Similarity, to_complex
from facepin.media.picture import Picture
from facepin.schemes import Scheme

_BATCH = 16  # more crops at once fall out of the cache
_FLIP = np.array([-1, 1], np.float32)


class VoteLandmarker:
    """Its network answers in face coordinates: points, confidence, a better frame, face score."""

    calibrated = True

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self._side, self._margin = file.metadata["side"], file.metadata["margin"]

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        run = self._run_both_ways if self.file.metadata.get("both_ways") else self.file.run
        answers = [
            run(picture.crops(frames[i : i + _BATCH], self._side, self._margin))
            for i in range(0, len(frames), _BATCH)
        ]
        points, confidence, corrections, face_scores = (
            answers[0] if len(answers) == 1 else map(np.concatenate, zip(*answers, strict=True))
        )
        better = frames @ Similarity(*to_complex(corrections).T)
        return Located(frames.apply(points), confidence, better, face_scores)

    def _run_both_ways(self, crops: Pixels) -> list[NDArray[Any]]:
        """The mean of the answers for each crop and its mirror image, whose errors differ."""
        plain = self.file.run(crops)
        points, confidence, frames, scores = self.file.run(np.ascontiguousarray(crops[:, :, ::-1]))
        order = self.scheme.mirror
        back = points[:, order] * _FLIP, confidence[:, order], frames * [_FLIP, -_FLIP], scores
        return [(a + b) / 2 for a, b in zip(plain, back, strict=True)]
