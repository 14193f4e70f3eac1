"""The two stages joined: detect, then locate points."""

import math
import os
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from facepin.cores import usable_cores
from facepin.engine import judging
from facepin.engine.loading import load_model
from facepin.engine.protocols import Calibrated, Detector, Landmarker, WithOptionalOutputs
from facepin.errors import FacepinError
from facepin.faces import Faces, best_first
from facepin.files import StrPath
from facepin.geometry import Floats, Similarity, box_sizes
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture
from facepin.schemes import Scheme

SMALLEST_MIN_FACE = 4
_NUMBER = (int, float, np.integer, np.floating)
_MAX_COORDINATE = 1e7  # past it, float32 has no fractions of a pixel

# Below this many pixels, decoding a JPEG again for its small faces loses more than reducing gains.
_MIN_PIXELS_TO_REDUCE = 3_000_000
# As shares of the threshold.
_CANDIDATE_SHARE = 0.6  # a detection that the landmarker's face score may lift over it
_FULL_DECODE_SHARE = 0.8  # a score on reduced pixels that full ones may lift over it
# Up to this score, a detection of this many times `min_face` is judged on reduced pixels first.
_SURE_DETECTION, _CLEAR_WHEN_REDUCED = 0.75, 4


class Finder:
    """Finds faces and their landmarks. One may be shared by threads, forked and pickled.

    Args:
        detector: a shipped model's name, the path of an `.onnx` file, or a `Detector`.
        landmarker: likewise, or a `Landmarker`; None leaves the detector's own points.
        min_face: the smallest face wanted, in pixels, from 4 up. Time falls with its square.
        threshold: the lowest score kept, from 0 to 1.
        threads: for each network; None takes up to four cores.
        device: "cpu" or "cuda".

    Raises:
        FacepinError: a setting is out of range, or a model cannot be loaded on the device.

    Example:
        ```python
        finder = facepin.Finder(landmarker="accurate", min_face=40)
        faces = finder.find("photo.jpg")
        ```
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
        _check_count("threads", threads)
        self.min_face, self.threshold, self.device = min_face, threshold, device
        self.detector: Detector = load_model("detector", detector, threads, device)
        self.landmarker: Landmarker | None = None
        if landmarker not in (None, "none"):
            self.landmarker = load_model("landmarker", landmarker, threads, device)
        self._model_names = _model_name(detector), _model_name(landmarker)
        self._both_calibrated = all(
            isinstance(model, Calibrated) and model.calibrated
            for model in (self.detector, self.landmarker)
        )
        self._optional_outputs: tuple[str, ...] = ()
        if isinstance(self.landmarker, WithOptionalOutputs):
            self._optional_outputs = tuple(self.landmarker.optional_outputs)

    def __repr__(self) -> str:
        detector, landmarker = self._model_names
        return (
            f"Finder(detector={detector}, landmarker={landmarker}, "
            f"min_face={self.min_face:g}, threshold={self.threshold:g})"
        )

    def find(self, image: ImageLike, *, bgr: bool = False, boxes: ArrayLike | None = None) -> Faces:
        """Find the faces in one image.

        Args:
            image: a path, a file's bytes, a PIL image or an array.
            bgr: an array is in OpenCV's channel order, not RGB.
            boxes: (N, 4) as x0, y0, x1, y1, from any detector. Nothing is then detected: each box
                gets points, and a score that says whether it holds a face.

        Returns:
            The faces, best first, or in the order of `boxes`.

        Raises:
            FacepinError: the image cannot be read, or `boxes` are faulty.

        Example:
            ```python
            faces = finder.find(cv2.imread("photo.jpg"), bgr=True)
            ```
        """
        picture = self.load(image, bgr=bgr)
        if boxes is not None:
            return self._locate_in_boxes(picture, _checked_boxes(boxes))
        return self.find_with_frames(picture)[0]

    @overload
    def find_many(
        self,
        images: Iterable[ImageLike],
        *,
        jobs: int | None = None,
        bgr: bool = False,
        return_errors: Literal[False] = False,
    ) -> Iterator[Faces]: ...
    @overload
    def find_many(
        self,
        images: Iterable[ImageLike],
        *,
        jobs: int | None = None,
        bgr: bool = False,
        return_errors: bool,
    ) -> Iterator[Faces | FacepinError]: ...
    def find_many(
        self,
        images: Iterable[ImageLike],
        *,
        jobs: int | None = None,
        bgr: bool = False,
        return_errors: bool = False,
    ) -> Iterator[Faces | FacepinError]:
        """Find the faces in many images, on several cores.

        Args:
            images: any iterable of what `find` takes. It is read only a little ahead.
            jobs: how many processes work, each on one thread; None takes every core.
            bgr: arrays are in OpenCV's channel order.
            return_errors: yield a bad image's error in its place and go on.

        Returns:
            An iterator over each image's faces, in order.

        Raises:
            FacepinError: at once if `images` is one image; when its turn comes if one is bad.

        Example:
            ```python
            for path, faces in zip(paths, finder.find_many(paths)):
                print(path, len(faces))
            ```
        """
        # Imported here, since multiprocessing would slow every start.
        from facepin.engine.many import check_several, find_in_workers

        check_several(images)
        _check_count("jobs", jobs)
        return find_in_workers(
            self.find,
            images,
            jobs=jobs or usable_cores(),
            bgr=bgr,
            return_errors=return_errors,
            fork=self.device == "cpu",
        )

    def load(self, image: ImageLike, *, bgr: bool = False) -> Picture:
        """Decode what `find` takes, no larger than these settings need. `find` takes the result."""
        scale = self.detector.smallest_face / self.min_face
        whole_below = 0 if self.landmarker is None else _MIN_PIXELS_TO_REDUCE
        return load(image, bgr=bgr, scale=scale, whole_below=whole_below)

    def find_with_frames(self, picture: Picture) -> tuple[Faces, Similarity]:
        """Both stages: `locate` on what `detect` gives."""
        return self.locate(picture, self.detect(picture))

    def detect(self, picture: Picture) -> Faces:
        """The first stage: the candidates in a picture from `load`, best first.

        Some may score under the threshold, if the second stage could lift them over it.
        """
        share = _CANDIDATE_SHARE if self._both_calibrated else 1
        return self.detector.detect(picture, self.min_face, share * self.threshold)

    def locate(self, picture: Picture, detections: Faces) -> tuple[Faces, Similarity]:
        """The second stage: locate the points of candidates from `detect`, and re-score them.

        Returns:
            The faces that reach the threshold, best first, and the frames from which a landmarker
            can follow them.
        """
        if self.landmarker is None:
            return detections, judging.first_frames(detections)
        reduced = picture.as_decoded()
        if reduced is not picture and self._both_calibrated:
            # A false detection must not be the reason that a JPEG is decoded again in full.
            is_clear = box_sizes(detections.boxes) >= _CLEAR_WHEN_REDUCED * self.min_face
            trusted_from = np.where(is_clear, _SURE_DETECTION, judging.LIKELY_DETECTION)
            unlikely = detections.scores < trusted_from
            if unlikely.any():
                scores = judging.judge_each(self.landmarker, reduced, detections[unlikely]).scores
                promising = np.ones(len(detections), bool)
                promising[unlikely] = scores >= _FULL_DECODE_SHARE * self.threshold
                detections = detections[promising]
        if not len(detections):
            no_faces = Faces.empty(self.landmarker.scheme, self._optional_outputs)
            return no_faces, Similarity(np.empty(0, np.complex64), np.empty(0, np.complex64))
        judged = judging.judge_together(
            self.landmarker, picture, detections, self.threshold, self.detect
        )
        kept = best_first(judged.scores, self.threshold)
        return _faces(judged, self.landmarker.scheme)[kept], judged.located.frames[kept]

    def _locate_in_boxes(self, picture: Picture, boxes: Floats) -> Faces:
        if self.landmarker is None:
            raise FacepinError("points for given boxes need a landmarker; this Finder has none")
        if not len(boxes):
            return Faces.empty(self.landmarker.scheme, self._optional_outputs)
        return _faces(judging.judge_boxes(self.landmarker, picture, boxes), self.landmarker.scheme)


shared_finder = lru_cache(maxsize=4)(Finder)
"""As `Finder`, but the same arguments give the same object."""


def find(
    image: ImageLike,
    *,
    bgr: bool = False,
    boxes: ArrayLike | None = None,
    detector: StrPath | Detector = "fast",
    landmarker: StrPath | Landmarker | None = "fast",
    min_face: float = 20,
    threshold: float = 0.5,
    threads: int | None = None,
    device: str = "cpu",
) -> Faces:
    """Find the faces in one image. The models stay loaded between calls.

    Args:
        image: a path, a file's bytes, a PIL image or an array.
        bgr: an array is in OpenCV's channel order, not RGB.
        boxes: (N, 4) as x0, y0, x1, y1, to get points for these in place of detecting.
        detector: a shipped model's name, the path of an `.onnx` file, or a `Detector`.
        landmarker: likewise, or a `Landmarker`; None leaves the detector's own points.
        min_face: the smallest face wanted, in pixels, from 4 up. Time falls with its square.
        threshold: the lowest score kept, from 0 to 1.
        threads: for each network; None takes up to four cores.
        device: "cpu" or "cuda".

    Returns:
        The faces, best first, or in the order of `boxes`.

    Raises:
        FacepinError: the image cannot be read, or a setting or model is faulty.

    Example:
        ```python
        faces = facepin.find("photo.jpg")
        print(faces.boxes, faces.landmarks)
        ```
    """
    settings: tuple[Any, ...] = detector, landmarker, min_face, threshold, threads, device
    cacheable = all(isinstance(setting, Hashable) for setting in settings)
    finder = shared_finder(*settings) if cacheable else Finder(*settings)
    return finder.find(image, bgr=bgr, boxes=boxes)


def _faces(judged: judging.Judged, scheme: Scheme) -> Faces:
    boxes, scores, located = judged
    outputs = located.optional_outputs
    return Faces(boxes, scores, located.landmarks, located.confidence, scheme, ids=None, **outputs)


def _model_name(model: object) -> str:
    if isinstance(model, str | os.PathLike):
        return repr(os.fspath(model))
    return "None" if model is None else f"<{type(model).__name__}>"


def _check_count(name: str, count: object) -> None:
    if count is not None and not (isinstance(count, int) and count > 0):
        raise FacepinError(f"{name} must be None or 1 or more; got {count!r}")


def _checked_boxes(boxes: ArrayLike) -> Floats:
    expected = "expected boxes of shape (N, 4) as x0, y0, x1, y1"
    try:
        array = np.array(boxes, np.float32, ndmin=2, order="C")
    except (TypeError, ValueError) as error:
        raise FacepinError(f"{expected}: {error}") from None
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise FacepinError(f"{expected}; got shape {array.shape}")
    array = array.reshape(-1, 4)
    limit = _MAX_COORDINATE
    for x0, y0, x1, y1 in array.tolist():
        if not (-limit < x0 < x1 < limit and -limit < y0 < y1 < limit):
            raise FacepinError(f"{expected}, with x0 < x1 and y0 < y1; got {[x0, y0, x1, y1]}")
    return array
