"""How far found points lie from labelled ones. Errors are fractions of a length on the face."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facepin.errors import LabelError
from facepin.geometry import Doubles
from facepin.schemes import Scheme

FAILURE = 0.10
"""The error over which a face counts as failed."""
MISS = 1.0
"""The error from which the nearest found face is taken for another face."""
_EYES = (("right_eye_outer", "left_eye_outer"), ("right_eye", "left_eye"))


def face_sizes(truth: ArrayLike) -> Doubles:
    """The square root of the area that each face's points span.

    Args:
        truth: (..., K, 2), NaN where a point is missing.

    Example:
        >>> float(face_sizes([[0, 0], [40, 90]]))
        60.0
    """
    points = np.asarray(truth, np.float64)
    sides = np.fmax.reduce(points, axis=-2) - np.fmin.reduce(points, axis=-2)
    sizes: Doubles = np.sqrt(sides.prod(axis=-1))
    return sizes


def eye_distances(truth: ArrayLike, scheme: Scheme) -> Doubles:
    """The inter-ocular distance: between the eyes' outer corners, or else their centres.

    Args:
        truth: (..., K, 2).
        scheme: that of the K points.

    Raises:
        LabelError: the scheme does not say where the eyes are.

    Example:
        >>> five = [[30, 30], [70, 30], [50, 50], [35, 70], [65, 70]]
        >>> float(eye_distances(five, Scheme.load("five")))
        40.0
    """
    points = np.asarray(truth, np.float64)
    right, left = (points[..., list(eye), :].mean(axis=-2) for eye in eye_points(scheme))
    distances: Doubles = np.linalg.norm(right - left, axis=-1)
    return distances


def eye_points(scheme: Scheme) -> Sequence[Sequence[int]]:
    """For the right and the left eye, the numbers of the points whose mean stands for it.

    Raises:
        LabelError: the scheme does not say where the eyes are.
    """
    for names in _EYES:
        if set(names) <= set(scheme.points):
            return [[scheme.points.index(name)] for name in names]
    if scheme.five is None:
        raise LabelError(f"the scheme {scheme.name!r} does not say where the eyes are")
    return scheme.five[:2]


def point_errors(found: ArrayLike, truth: ArrayLike, scales: ArrayLike = 1.0) -> Doubles:
    """How far each point is off.

    Args:
        found: (..., K, 2).
        truth: (..., K, 2), NaN where a point is missing.
        scales: (...), the length by which each face's distances are divided.

    Returns:
        (..., K), NaN where a point is missing.

    Example:
        >>> point_errors([[3, 4], [0, 0]], [[0, 0], [0, 1]], 100).tolist()
        [0.05, 0.01]
    """
    distances = np.linalg.norm(np.subtract(found, truth, dtype=np.float64), axis=-1)
    errors: Doubles = distances / np.asarray(scales)[..., None]
    return errors


def nme(found: ArrayLike, truth: ArrayLike, scales: ArrayLike = 1.0) -> Doubles:
    """The normalised mean error: each face's mean of `point_errors`, over its labelled points.

    Example:
        >>> float(nme([[3, 4], [0, 0]], [[0, 0], [np.nan, np.nan]], 100))
        0.05
    """
    return mean_known(point_errors(found, truth, scales))


def nearest(found: ArrayLike, truth: ArrayLike) -> int | None:
    """Which of (N, K, 2) found faces lies nearest to (K, 2) labelled points; None if N is 0.

    Example:
        >>> nearest([[[50, 50]], [[1, 1]]], [[0, 0]])
        1
    """
    errors = nme(found, truth)
    return int(np.nan_to_num(errors, nan=np.inf).argmin()) if len(errors) else None


def mean_known(values: Doubles, axis: int = -1) -> Doubles:
    """The mean of what is not NaN; NaN, and no warning, where all is."""
    with np.errstate(invalid="ignore"):
        means: Doubles = np.nansum(values, axis) / (~np.isnan(values)).sum(axis)
    return means


@dataclass(frozen=True)
class LandmarkScore:
    """The usual figures for a set of faces, from their `point_errors`.

    Example:
        >>> score = LandmarkScore(np.array([[0.02, 0.04], [np.inf, np.inf]]))
        >>> score.nme, score.missed, score.failure_rate
        (0.03, 1, 0.5)
    """

    errors: Doubles
    """(N, K) for N labelled faces: NaN for a missing label, infinite where no face was found."""

    @property
    def face_errors(self) -> Doubles:
        """(N,): the mean over each face's labelled points."""
        return mean_known(self.errors)

    @property
    def missed(self) -> int:
        """How many faces have an error of `MISS` or more."""
        return int((self.face_errors >= MISS).sum())

    @property
    def nme(self) -> float:
        """The mean error of the faces that were found."""
        errors = self.face_errors
        return float(mean_known(errors[errors < MISS]))

    @property
    def failure_rate(self) -> float:
        """The share of faces, missed ones included, whose error is over `FAILURE`."""
        return float((self.face_errors > FAILURE).mean())

    @property
    def auc(self) -> float:
        """The area under the cumulative error curve up to `FAILURE`, from 0 to 1."""
        return float(np.maximum(1 - self.face_errors / FAILURE, 0).mean())

    @property
    def by_point(self) -> Doubles:
        """(K,), over the faces that were found."""
        return mean_known(self.errors[self.face_errors < MISS], axis=0)
