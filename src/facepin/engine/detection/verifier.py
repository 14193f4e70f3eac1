"""Re-scoring: a closer look at the detections that the search leaves in doubt.

A detector's file holds its verifier's file, in base64, under the metadata key `VERIFIER_KEY`. The
verifier's settings are repeated under "verifier" in the detector's own metadata, so that it need
not be opened for a picture that raises no doubt.
"""

from base64 import b64decode
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facepin.engine.batching import run_in_batches
from facepin.engine.catalogue import model_path
from facepin.engine.model_file import ModelFile
from facepin.errors import ModelError
from facepin.faces import Faces
from facepin.geometry import Floats, Similarity, box_sizes
from facepin.media.picture import Picture

VERIFIER_KEY = "facepin.verifier"

_BATCH_SIZE = 32
_TELLING_SIZES = 8, 64  # in pixels; outside them a size says no more


class Fusion(NamedTuple):
    """A logistic model: the weights that add up to a detection's log odds."""

    search: float
    """On the search's log odds."""
    verifier: float
    """On the verifier's logit."""
    size: float
    """On the box's `log_sizes`."""
    bias: float


class VerifierSettings(NamedTuple):
    """A verifier's metadata."""

    side: int
    """Of its square input, in pixels."""
    margin: float
    """The crop's side in box sizes: hair and shoulders tell a small face from a blob."""
    min_score: float
    """With `max_score`, the search's scores that are in doubt."""
    max_score: float
    in_doubt: Fusion
    beyond_doubt: Fusion
    """For the other detections, so that all scores are on one scale."""
    refit_weight: float
    """The share of the way to the verifier's box and points that the search's are moved."""


class Verdicts(NamedTuple):
    """What a verifier makes of N detections, in the picture's coordinates."""

    logits: Floats
    boxes: Floats
    keypoints: Floats


class Verifier:
    """A small network that judges one detection at a time, with its surroundings."""

    def __init__(self, detector_file: ModelFile) -> None:
        self._detector_file = detector_file
        try:
            stated = VerifierSettings(**detector_file.metadata["verifier"])
            self.settings = stated._replace(
                in_doubt=Fusion(*stated.in_doubt), beyond_doubt=Fusion(*stated.beyond_doubt)
            )
        except TypeError as error:
            raise ModelError(f"{detector_file.path} has a faulty verifier: {error}") from None

    @classmethod
    def of(cls, detector_file: ModelFile) -> "Verifier | None":
        """The verifier of a detector, if it has one."""
        entry = detector_file.metadata.get("verifier")
        if isinstance(entry, str):  # model format 1 borrows that of a shipped detector, by name
            return cls.of(ModelFile(model_path("detector", entry), threads=1))
        return None if entry is None else cls(detector_file)

    @property
    def content(self) -> bytes:
        """Its own ONNX file."""
        return b64decode(self._detector_file.attachment(VERIFIER_KEY))

    @cached_property
    def network(self) -> ModelFile:
        """Opened on first use, as most portraits raise no doubt. It is too small for threads."""
        return ModelFile(self._detector_file.path, threads=1, one_size=True, content=self.content)

    def judge(self, boxes: Floats, picture: Picture) -> Verdicts:
        """Look at one or more (N, 4) boxes."""
        frames = Similarity.squares_on(boxes)
        at_hand, side, margin = picture.as_decoded(), self.settings.side, self.settings.margin
        logits, corners, keypoints = run_in_batches(
            lambda batch: self.network.run(at_hand.crops(batch, side, margin)), frames, _BATCH_SIZE
        )
        refitted = frames.apply(corners.reshape(-1, 2, 2)).reshape(-1, 4)
        return Verdicts(logits, refitted, frames.apply(keypoints))

    def rescore(self, found: Faces, picture: Picture) -> Faces:
        """`found`, in the same order, with new scores, and new boxes for those in doubt."""
        settings = self.settings
        boxes, keypoints, searched = found.boxes, found.landmarks, found.scores
        scores = fuse_scores(searched, 0, boxes, settings.beyond_doubt)
        too_weak = searched < settings.min_score  # to be verified, and so to be raised
        np.minimum(scores, searched, out=scores, where=too_weak)
        (rows,) = (~too_weak & (searched < settings.max_score)).nonzero()
        if len(rows):
            verdicts, weight = self.judge(boxes[rows], picture), settings.refit_weight
            boxes, keypoints = boxes.copy(), keypoints.copy()
            boxes[rows] += weight * (verdicts.boxes - boxes[rows])
            keypoints[rows] += weight * (verdicts.keypoints - keypoints[rows])
            scores[rows] = fuse_scores(
                searched[rows], verdicts.logits, boxes[rows], settings.in_doubt
            )
        confidence = scores[:, None].repeat(len(found.scheme), axis=1)
        return Faces(boxes, scores, keypoints, confidence, found.scheme)


def log_sizes(boxes: Floats) -> Floats:
    """(N,): 0 for a box that is large, falling to -2.1 for one that can hardly be seen."""
    least, most = _TELLING_SIZES
    sizes = np.minimum(np.maximum(box_sizes(boxes), least), most)  # `clip` is slower
    logs: Floats = np.log(sizes / most)
    return logs


def log_odds(scores: Floats) -> Floats:
    return np.log(scores / (1 + 1e-6 - scores))


def fuse_scores(scores: Floats, logits: Floats | float, boxes: Floats, fusion: Fusion) -> Floats:
    """One probability from the search's score, the verifier's logit and the box's size."""
    evidence = fusion.search * log_odds(scores) + fusion.verifier * logits
    fused: Floats = 1 / (1 + np.exp(-evidence - fusion.size * log_sizes(boxes) - fusion.bias))
    return fused
