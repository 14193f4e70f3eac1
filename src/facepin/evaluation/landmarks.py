"""How far found points lie from labelled ones. Errors are fractions of a length on the face."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facepin.errors import LabelError
from facepin.schemes import Scheme

Doubles = NDArray[np.float64]

FAILURE = 0.10
MISS = 1.0  # a face this far off is another face
_EYES = (("right_eye_outer", "left_eye_outer"), ("right_eye", "left_eye"))


def face_sizes(truth: ArrayLike) -> Doubles:
    """(...) from (..., K, 2): the square root of the area that the points span."""
    points = np.asarray(truth, np.float64)
    sides = np.fmax.reduce(points, axis=-2) - np.fmin.reduce(points, axis=-2)
    sizes: Doubles = np.sqrt(sides.prod(axis=-1))
    return sizes


def eye_distances(truth: ArrayLike, scheme: Scheme) -> Doubles:
    """(...) from (..., K, 2): between the eyes' outer corners, or else their centres."""
    points = np.asarray(truth, np.float64)
    named = (pair for pair in _EYES if set(pair) <= set(scheme.points))
    groups: Sequence[Sequence[int]] = [[scheme.points.index(name)] for name in next(named, ())]
    groups = groups or (scheme.five or ())[:2]
    if not groups:
        raise LabelError(f"the scheme {scheme.name!r} does not say where the eyes are")
    right, left = (points[..., list(group), :].mean(axis=-2) for group in groups)
    distances: Doubles = np.linalg.norm(right - left, axis=-1)
    return distances


def point_errors(found: ArrayLike, truth: ArrayLike, scales: ArrayLike = 1.0) -> Doubles:
    """(..., K) distances between (..., K, 2) points over (...) scales; NaN where one is missing."""
    distances = np.linalg.norm(np.subtract(found, truth, dtype=np.float64), axis=-1)
    errors: Doubles = distances / np.asarray(scales)[..., None]
    return errors


def nme(found: ArrayLike, truth: ArrayLike, scales: ArrayLike = 1.0) -> Doubles:
    """(...): each face's mean error over its labelled points."""
    return mean_known(point_errors(found, truth, scales))


def nearest(found: ArrayLike, truth: ArrayLike) -> int | None:
    """Which of (N, K, 2) found faces lies nearest to (K, 2) labelled points; None if N is 0."""
    gaps = nme(found, truth)
    return int(np.nan_to_num(gaps, nan=np.inf).argmin()) if len(gaps) else None


def mean_known(values: Doubles, axis: int = -1) -> Doubles:
    """The mean of what is not NaN; NaN, and no warning, where all is."""
    with np.errstate(invalid="ignore"):
        means: Doubles = np.nansum(values, axis) / (~np.isnan(values)).sum(axis)
    return means


@dataclass(frozen=True)
class LandmarkScore:
    errors: Doubles
    """(N, K) for N labelled faces: NaN for a missing label, infinite where no face was found."""

    @property
    def face_errors(self) -> Doubles:
        return mean_known(self.errors)

    @property
    def missed(self) -> int:
        return int((self.face_errors >= MISS).sum())

    @property
    def nme(self) -> float:
        """Over the faces that were found."""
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
