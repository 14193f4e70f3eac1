"""The `fast` and `accurate` landmarkers, and those that users train."""

import numpy as np

from facepin.engine.model_file import ModelFile
from facepin.engine.protocols import Located
from facepin.geometry import Frames, to_complex
from facepin.media.picture import Picture
from facepin.schemes import Scheme

_BATCH = 16  # more crops at once fall out of the cache


class VoteLandmarker:
    """Its network answers in face coordinates: points, confidence, a better frame, face score."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.scheme = Scheme.from_dict(file.metadata["scheme"])
        self._side, self._margin = file.metadata["side"], file.metadata["margin"]

    def locate(self, picture: Picture, frames: Frames) -> Located:
        answers = [
            self.file.run(picture.crops(frames[i : i + _BATCH], self._side, self._margin))
            for i in range(0, len(frames), _BATCH)
        ]
        points, confidence, corrections, face_scores = (
            answers[0] if len(answers) == 1 else map(np.concatenate, zip(*answers, strict=True))
        )
        better = frames @ Frames(*to_complex(corrections).T)
        return Located(frames.apply(points), confidence, better, face_scores)
