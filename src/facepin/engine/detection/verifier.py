"""Re-scoring: a closer look at the detections that the search leaves in doubt.

A detector's file holds its verifier's file, in base64, under the metadata key `VERIFIER_KEY`. The
verifier's settings are repeated under "verifier" in the detector's own metadata, so that it need
not be opened for a picture that raises no doubt.
"""

from base64 import b64decode
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facepin.engine.batching import run_in_batches
from facepin.engine.catalogue import model_path
from facepin.engine.model_file import ModelFile
from facepin.errors import ModelError
from facepin.faces import Faces
from facepin.geometry import Floats, Similarity, box_centres, box_sides, to_complex
from facepin.media.picture import Picture

VERIFIER_KEY = "facepin.verifier"

_MAX_UPRIGHT_ROLL = 0.6  # radians; within it the crop is not turned, so it lines up with the box
_BATCH_SIZE = 64


class VerifierSettings(NamedTuple):
    """A verifier's metadata.

    A doubtful detection's new log odds are `bias` plus a weighted sum of the search's log odds,
    the verifier's logit and the box's log size.
    """

    side: int
    """Of its square input, in pixels."""
    margin: float
    """The crop's side in box sizes: hair and shoulders tell a small face from a blob."""
    min_score: float
    """With `max_score`, the search's scores that are in doubt."""
    max_score: float
    search_weight: float
    verifier_weight: float
    size_weight: float
    bias: float
    reference_size: float
    """The box size, in pixels, whose log size is 0."""
    min_log_size: float
    max_log_size: float
    box_weight: float
    """The share of the way to the verifier's box that the search's is moved."""


class Verifier:
    """A small network that judges one detection at a time, with its surroundings."""

    def __init__(self, detector_file: ModelFile) -> None:
        self._detector_file = detector_file
        try:
            self.settings = VerifierSettings(**detector_file.metadata["verifier"])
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

    def rescore(self, found: Faces, picture: Picture) -> Faces:
        """`found`, in the same order, with new scores and boxes for those in doubt.

        No score falls below `min_score`, so a lower threshold keeps all that the search found.
        """
        settings = self.settings
        in_doubt = (found.scores >= settings.min_score) & (found.scores < settings.max_score)
        if not in_doubt.any():
            return found
        frames = crop_frames(found.boxes[in_doubt], found.landmarks[in_doubt])
        at_hand = picture.as_decoded()
        (outputs,) = run_in_batches(
            lambda batch: self.network.run(at_hand.crops(batch, settings.side, settings.margin)),
            frames,
            _BATCH_SIZE,
        )
        logits, edge_moves = outputs[:, 0], outputs[:, 1:]
        scores, boxes = found.scores.copy(), found.boxes.copy()
        fused = fuse_scores(scores[in_doubt], logits, frames.sizes, settings)
        scores[in_doubt] = np.maximum(fused, settings.min_score)
        upright = frames.axes.imag == 0  # the edges of a turned crop are not the box's
        steps = np.where(upright, settings.box_weight * frames.sizes, 0)
        boxes[in_doubt] += edge_moves * steps[:, None]
        confidence = scores[:, None].repeat(len(found.scheme), axis=1)
        return replace(found, boxes=boxes, scores=scores, confidence=confidence)


def crop_frames(boxes: Floats, five_points: Floats) -> Similarity:
    """The frames of the verifier's crops: as large as the boxes, and turned only if need be."""
    rolls = Similarity.from_detections(boxes, five_points).rolls
    rolls = np.where(abs(rolls) > _MAX_UPRIGHT_ROLL, rolls, 0)
    sizes = np.sqrt(box_sides(boxes).prod(axis=1))
    return Similarity(to_complex(box_centres(boxes)), sizes * np.exp(1j * rolls))


def fuse_scores(
    search_scores: Floats, logits: Floats, sizes: Floats, settings: VerifierSettings
) -> Floats:
    """One probability from the search's score, the verifier's logit and the box's size."""
    log_sizes = np.log(sizes / settings.reference_size)
    log_sizes = log_sizes.clip(settings.min_log_size, settings.max_log_size)
    evidence = settings.verifier_weight * logits + settings.size_weight * log_sizes + settings.bias
    odds = (search_scores / (1 - search_scores)) ** settings.search_weight * np.exp(evidence)
    scores: Floats = odds / (1 + odds)
    return scores
