"""The two stages joined: detect, then locate points."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facepin.engine import catalogue
from facepin.engine.landmarks.refinement import settle_at_any_roll
from facepin.engine.protocols import Detector, Landmarker, Located
from facepin.errors import FacepinError
from facepin.faces import Faces, best_first
from facepin.files import StrPath
from facepin.geometry import Floats, Similarity
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture

SMALLEST_MIN_FACE = 4
_NUMBER = (int, float, np.integer, np.floating)
# Below this many pixels, decoding a JPEG again for its small faces loses more than reducing gains.
_REDUCE_FROM = 3_000_000
_CANDIDATE = 0.6  # of the threshold: a detection that the landmarker's face score may lift over it
_NEARLY = 0.8  # of the threshold: a score on reduced pixels that full ones may lift over it
_SURE = 0.5  # a detection that the landmarker should look at from every side before refusing it
# In pixels: from the landmarker having no say in a face's score, as it sees only a blur, to half.
_JUDGED_SIZES = (10, 30)
_SMALLEST_TURNED = 18  # pixels; other rolls are not worth trying on less
# A box shows no roll or turn of the head, so its frame is often off even on an easy face.
_BOX_SLACK = 1.5


class Finder:
    """Finds faces and their landmarks. One may be shared by threads, forked and pickled.

    Args:
        detector: a shipped model's name, the path of an `.onnx` file, or a `Detector`.
        landmarker: likewise; None leaves the detector's own points.
        min_face: the smallest face wanted, in pixels. Time falls with its square.
        threshold: the lowest score kept, from 0 to 1.
        threads: for each network; None takes up to four cores.
        device: "cpu" or "cuda".
    """

    def __init__(
        self,
        detector: StrPath | Detector = "fast",
        landmarker: StrPath | Landmarker | None = "fast",
        min_face: float = 20,
        threshold: float = 0.5,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        if not (isinstance(min_face, _NUMBER) and SMALLEST_MIN_FACE <= min_face < math.inf):
            raise FacepinError(f"min_face must be {SMALLEST_MIN_FACE} or more; got {min_face!r}")
        if not (isinstance(threshold, _NUMBER) and 0 <= threshold <= 1):
            raise FacepinError(f"threshold must be from 0 to 1; got {threshold!r}")
        if threads is not None and not (isinstance(threads, int) and threads > 0):
            raise FacepinError(f"threads must be None or 1 or more; got {threads!r}")
        self.min_face, self.threshold = min_face, threshold
        self.detector: Detector = catalogue.load("detector", detector, threads, device)
        self.landmarker: Landmarker | None = None
        if landmarker not in (None, "none"):
            self.landmarker = catalogue.load("landmarker", landmarker, threads, device)

    @property
    def _second_opinion(self) -> bool:
        """Are both stages' scores probabilities, so that either may outweigh the other?"""
        return all(getattr(m, "calibrated", False) for m in (self.detector, self.landmarker))

    def load(self, image: ImageLike, *, bgr: bool = False) -> Picture:
        """Decode `image` no larger than these settings need. `find` takes the result."""
        scale = self.detector.smallest_face / self.min_face
        return load(image, bgr=bgr, scale=scale, whole_below=_REDUCE_FROM * bool(self.landmarker))

    def find(self, image: ImageLike, *, bgr: bool = False, boxes: ArrayLike | None = None) -> Faces:
        """The faces in a path, bytes, PIL image or RGB array (BGR with `bgr`), best first.

        With (N, 4) `boxes` nothing is detected: each gets points, in the order given.
        """
        picture = self.load(image, bgr=bgr)
        if boxes is not None:
            return self._describe(picture, _checked_boxes(boxes))
        return self.find_with_frames(picture)[0]

    def find_many(self, images: Iterable[ImageLike], **options: Any) -> Iterator[Any]:
        """Yield each image's faces, in order, using several cores: see `engine.many.find_many`."""
        from facepin.engine.many import find_many

        return find_many(self, images, **options)

    def find_with_frames(self, picture: Picture) -> tuple[Faces, Similarity]:
        """The faces, and the frames from which a landmarker can follow them."""
        least = self.threshold * (_CANDIDATE if self._second_opinion else 1)
        found = self.detector.detect(picture, self.min_face, least)
        if found.scheme.name == "five":
            frames = Similarity.from_detections(found.boxes, found.landmarks)
        else:
            frames = Similarity.from_boxes(found.boxes)
        if self.landmarker is None:
            return found, frames
        reduced = picture.as_decoded()
        if (
            reduced is not picture
            and self._second_opinion
            and (doubted := found.scores < _SURE).any()
        ):
            # A false detection must not be the reason that a JPEG is decoded again in full.
            scores = _judged(self.landmarker, reduced, found[doubted], frames[doubted])[1]
            doubted[doubted] = scores < _NEARLY * self.threshold
            found, frames = found[~doubted], frames[~doubted]
        if not len(found):
            return Faces.empty(self.landmarker.scheme), frames
        located, scores = _judged(self.landmarker, picture, found, frames)
        kept = best_first(scores, self.threshold)
        points = located.landmarks[kept], located.confidence[kept]
        faces = Faces(found.boxes[kept], scores[kept], *points, self.landmarker.scheme)
        return faces, located.frames[kept]

    def _describe(self, picture: Picture, boxes: Floats) -> Faces:
        if self.landmarker is None:
            raise FacepinError("points for given boxes need a landmarker; this Finder has none")
        if not len(boxes):
            return Faces.empty(self.landmarker.scheme)
        frames = Similarity.from_boxes(boxes)
        located = settle_at_any_roll(self.landmarker, picture, frames, slack=_BOX_SLACK)
        scores = located.face_scores
        if scores is None:
            scores = np.ones(len(boxes), np.float32)
        return Faces(boxes, scores, located.landmarks, located.confidence, self.landmarker.scheme)


def find(
    image: ImageLike, *, bgr: bool = False, boxes: ArrayLike | None = None, **settings: Any
) -> Faces:
    """`Finder(**settings).find(image)`, keeping the models loaded between calls."""
    return shared_finder(**settings).find(image, bgr=bgr, boxes=boxes)


shared_finder = lru_cache(maxsize=4)(Finder)


def _judged(
    landmarker: Landmarker, picture: Picture, found: Faces, frames: Similarity
) -> tuple[Located, Floats]:
    """The detections' points, and the scores of both stages joined."""
    expected = (found.scores >= _SURE) & (frames.sizes > _SMALLEST_TURNED)
    located = settle_at_any_roll(landmarker, picture, frames, expected)
    if located.face_scores is None:
        return located, found.scores
    return located, joined_scores(found.scores, located.face_scores, frames.sizes)


def joined_scores(detected: Any, located: Any, sizes: Any) -> Any:
    """The detector's and the landmarker's scores as one: arrays, or one face's numbers."""
    say = np.interp(sizes, _JUDGED_SIZES, (0, 0.5))
    return detected ** (1 - say) * located**say


def _checked_boxes(boxes: ArrayLike) -> Floats:
    expected = "expected boxes of shape (N, 4) as x0, y0, x1, y1"
    try:
        array = np.array(boxes, np.float32, ndmin=2, order="C")
    except (TypeError, ValueError) as error:
        raise FacepinError(f"{expected}: {error}") from None
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise FacepinError(f"{expected}; got shape {array.shape}")
    array = array.reshape(-1, 4)
    for x0, y0, x1, y1 in array.tolist():
        if not (-1e7 < x0 < x1 < 1e7 and -1e7 < y0 < y1 < 1e7):
            raise FacepinError(f"{expected}, with x0 < x1 and y0 < y1; got {[x0, y0, x1, y1]}")
    return array
