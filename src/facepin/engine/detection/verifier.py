"""A closer look at the detections that the search leaves in doubt."""

from functools import cache

import numpy as np

from facepin.engine.catalogue import WEIGHTS
from facepin.engine.model_file import ModelFile
from facepin.faces import Faces
from facepin.geometry import Floats, Pixels, Similarity
from facepin.media.picture import Picture

LEAST_DOUBTED, SURE = 0.15, 0.85
_SIDE = 40
_MARGIN = 2.0  # hair and shoulders tell a small face from a blob
_UPRIGHT = 0.6  # radians; within this the crop is not turned, so that it lines up with the box
_BATCH = 64

# Chosen on held-out photos. The log odds add up the search's, the verifier's and the box's size.
_SEARCH, _VERIFIER, _SIZE, _OFFSET = 0.55, 0.33, 0.55, 0.05
_PLAIN_SIZE, _LOG_SIZES = 20, (-1.0, 0.5)
_MOVE = 0.5  # of the way to the verifier's box, as the search's is about as good


def verified(found: Faces, picture: Picture, name: str) -> tuple[Floats, Floats]:
    """The scores and boxes of one or more doubted faces after a look by the verifier `name`.

    No score falls below `LEAST_DOUBTED`, so a lower threshold keeps all that the search found.
    """
    crops, frames = views(picture, found.boxes, found.landmarks)
    batches = (crops[i : i + _BATCH] for i in range(0, len(crops), _BATCH))
    answers = np.concatenate([_network(name).run(batch)[0] for batch in batches])
    size = np.log(frames.sizes / _PLAIN_SIZE).clip(*_LOG_SIZES)
    odds = (found.scores / (1 - found.scores)) ** _SEARCH
    odds *= np.exp(_VERIFIER * answers[:, 0] + _SIZE * size + _OFFSET)
    moves = answers[:, 1:] * (_MOVE * frames.axes.real * (frames.axes.imag == 0))[:, None]
    return np.maximum(odds / (1 + odds), LEAST_DOUBTED), found.boxes + moves


def views(picture: Picture, boxes: Floats, five_points: Floats) -> tuple[Pixels, Similarity]:
    """The crops that the verifier judges, and their frames, sized as the boxes."""
    rolls = np.angle(Similarity.from_detections(boxes, five_points).axes)
    low, high = boxes.view(np.complex64).T
    sizes = np.sqrt((high - low).real * (high - low).imag)
    frames = Similarity((low + high) / 2, sizes * np.exp(1j * rolls * (abs(rolls) > _UPRIGHT)))
    return picture.as_decoded().crops(frames, _SIDE, _MARGIN), frames


@cache
def _network(name: str) -> ModelFile:
    """Opened on first use, as most portraits raise no doubt. It is too small for threads."""
    return ModelFile(WEIGHTS / f"verifier-{name}.onnx", threads=1, one_size=True)
