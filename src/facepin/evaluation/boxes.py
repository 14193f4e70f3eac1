"""Average precision of found boxes, by WIDER FACE's rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facepin.geometry import box_iou

LEAST_OVERLAP = 0.5
"""The intersection over union from which a detection is on a face."""
_LAST_PIXEL = np.array([0, 0, 1, 1])  # WIDER FACE's toolkit counts both edges as inside a box


class Matches(NamedTuple):
    """One picture's N found boxes, best first."""

    scores: NDArray[np.float64]
    targets: NDArray[np.intp]
    """(N,): the labelled box that each lies on, or -1."""


def match(found: ArrayLike, scores: ArrayLike, truth: ArrayLike) -> Matches:
    """Tie each detection in a picture to the labelled box that it overlaps most.

    Args:
        found: (N, 4) boxes, as x0, y0, x1, y1.
        scores: (N,).
        truth: (M, 4) labelled boxes.

    Example:
        >>> match([[50, 50, 60, 60], [0, 0, 9, 9]], [0.6, 0.9], [[0, 0, 10, 10]]).targets.tolist()
        [0, -1]
    """
    scores = np.asarray(scores, np.float64)
    order = np.argsort(-scores, kind="stable")
    found, truth = (np.reshape(boxes, (-1, 4)) + _LAST_PIXEL for boxes in (found, truth))
    targets = np.full(len(order), -1)
    if len(truth):
        iou = box_iou(found[order], truth)
        targets = np.where(iou.max(axis=1) >= LEAST_OVERLAP, iou.argmax(axis=1), -1)
    return Matches(scores[order], targets)


@dataclass(frozen=True)
class BoxScore:
    """A set's precision-recall curve, from `score_boxes`."""

    right: NDArray[np.bool_]
    """For each found box of a whole set, best first: is it a true positive?"""
    faces: int
    """How many labelled faces count."""

    @property
    def precision(self) -> NDArray[np.float64]:
        """After each found box, the share of those so far that are right."""
        return np.cumsum(self.right, dtype=np.float64) / np.arange(1.0, len(self.right) + 1)

    @property
    def recall(self) -> NDArray[np.float64]:
        """After each found box, the share of the faces that have been found."""
        return np.cumsum(self.right, dtype=np.float64) / max(self.faces, 1)

    @property
    def ap(self) -> float:
        """Average precision, from 0 to 1, with each precision raised to the best after it."""
        best_from_here = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(best_from_here @ self.right / max(self.faces, 1))


def score_boxes(pictures: Iterable[tuple[Matches, ArrayLike]]) -> BoxScore:
    """Rank the detections of a whole set.

    Args:
        pictures: for each, its matches and (M,) flags that say which labelled faces count. A box
            on a face that does not count is neither right nor wrong.

    Example:
        >>> score_boxes([(match([[0, 0, 9, 9]], [0.9], [[0, 0, 10, 10]]), [True])]).recall.tolist()
        [1.0]
    """
    scores, right, faces = [np.empty(0)], [np.empty(0, bool)], 0
    for matches, counted in pictures:
        faces += int(np.sum(counted))
        on_ignored_face = np.isin(matches.targets, np.flatnonzero(~np.asarray(counted, bool)))
        first_on_target = np.zeros(len(matches.targets), bool)
        first_on_target[np.unique(matches.targets, return_index=True)[1]] = True
        is_right = first_on_target & (matches.targets >= 0)
        scores.append(matches.scores[~on_ignored_face])
        right.append(is_right[~on_ignored_face])
    order = np.argsort(-np.concatenate(scores), kind="stable")
    return BoxScore(np.concatenate(right)[order], faces)


def average_precision(
    pictures: Iterable[tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike]],
) -> float:
    """A set's average precision, from 0 to 1.

    Args:
        pictures: for each, the three arguments of `match`, and the flags that `score_boxes` takes.

    Example:
        >>> truth = [[0, 0, 10, 10], [50, 50, 60, 60]]
        >>> average_precision([([[0, 0, 9, 9]], [0.9], truth, [True, True])])
        0.5
    """
    matched = ((match(found, scores, truth), flags) for found, scores, truth, flags in pictures)
    return score_boxes(matched).ap
