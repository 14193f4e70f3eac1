"""Which of a model's points to compare with which of the labels', when their schemes differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facepin.datasets.naming import is_numbered
from facepin.geometry import Floats
from facepin.schemes import Scheme
from facepin.schemes.features import FEATURES, feature_groups

Groups = Sequence[Sequence[int]]


class Pairing(NamedTuple):
    """The points that are scored: each is a mean of labelled points, and one of found points."""

    scheme: Scheme
    labelled: Groups
    found: Groups


def pair_schemes(labelled: Scheme, found: Scheme) -> Pairing | None:
    """None if the two have no points in common."""
    if not is_numbered(labelled) and set(labelled.points) <= set(found.points):
        by_name = [(found.points.index(name),) for name in labelled.points]
        return Pairing(labelled, _each(labelled), by_name)
    if labelled == Scheme.load("five") and found.five:
        return Pairing(labelled, _each(labelled), found.five)
    if len(labelled) == len(found) and (is_numbered(labelled) or is_numbered(found)):
        named = found if is_numbered(labelled) else labelled
        return Pairing(named, _each(labelled), _each(found))
    features = dict(zip(FEATURES.points, feature_groups(labelled), strict=True))
    if len(found) and all(features.get(name) for name in found.points):
        return Pairing(found, [features[name] for name in found.points], _each(found))
    return None


def group_means(points: Floats, groups: Groups) -> Floats:
    """(..., K, 2) to (..., len(groups), 2)."""
    if all(len(group) == 1 for group in groups):
        return points[..., [group[0] for group in groups], :]
    return np.stack([points[..., list(group), :].mean(axis=-2) for group in groups], axis=-2)


def _each(scheme: Scheme) -> Groups:
    return [(i,) for i in range(len(scheme))]
