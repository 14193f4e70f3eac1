"""Average precision of found boxes, by WIDER FACE's rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facepin.geometry import box_iou

LEAST_OVERLAP = 0.5
_LAST_PIXEL = np.array([0, 0, 1, 1])  # WIDER FACE's toolkit counts both edges as inside a box


class Matches(NamedTuple):
    """One picture's N found boxes, best first."""

    scores: NDArray[np.float64]
    targets: NDArray[np.intp]
    """(N,): the labelled box that each lies on, or -1."""


def match(found: ArrayLike, scores: ArrayLike, truth: ArrayLike) -> Matches:
    """Tie each of (N, 4) found boxes to the one of (M, 4) labelled boxes that it overlaps most."""
    scores = np.asarray(scores, np.float64)
    order = np.argsort(-scores, kind="stable")
    found, truth = (np.reshape(boxes, (-1, 4)) + _LAST_PIXEL for boxes in (found, truth))
    targets = np.full(len(order), -1)
    if len(truth):
        shared = box_iou(found[order], truth)
        targets = np.where(shared.max(axis=1) >= LEAST_OVERLAP, shared.argmax(axis=1), -1)
    return Matches(scores[order], targets)


@dataclass(frozen=True)
class BoxScore:
    right: NDArray[np.bool_]
    """For each found box of a whole set, best first: is it the first on a face that counts?"""
    faces: int

    @property
    def precision(self) -> NDArray[np.float64]:
        return np.cumsum(self.right, dtype=np.float64) / np.arange(1.0, len(self.right) + 1)

    @property
    def recall(self) -> NDArray[np.float64]:
        return np.cumsum(self.right, dtype=np.float64) / max(self.faces, 1)

    @property
    def ap(self) -> float:
        """From 0 to 1. Each face found adds the best precision at its recall or beyond."""
        best_from_here = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(best_from_here @ self.right / max(self.faces, 1))


def score_boxes(pictures: Iterable[tuple[Matches, ArrayLike]]) -> BoxScore:
    """Each picture gives its matches and (M,) flags: which labelled faces count.

    A box on a face that does not count is neither right nor wrong.
    """
    scores, right, faces = [np.empty(0)], [np.empty(0, bool)], 0
    for matches, counted in pictures:
        faces += int(np.sum(counted))
        judged = np.append(np.asarray(counted, bool), True)[matches.targets]  # -1 takes the True
        first = np.zeros(len(judged), bool)
        first[np.unique(matches.targets, return_index=True)[1]] = True
        scores.append(matches.scores[judged])
        right.append((first & (matches.targets >= 0))[judged])
    order = np.argsort(-np.concatenate(scores), kind="stable")
    return BoxScore(np.concatenate(right)[order], faces)


def average_precision(
    pictures: Iterable[tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike]],
) -> float:
    """From each picture's (N, 4) found boxes, (N,) scores, (M, 4) labelled boxes and (M,) flags."""
    return score_boxes((match(*boxes), counted) for *boxes, counted in pictures).ap
