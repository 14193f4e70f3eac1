"""Eyes, nose and mouth: what most schemes can tell, however else they differ."""

from collections.abc import Sequence

import numpy as np

from facepin.geometry import Floats
from facepin.schemes import Scheme

FEATURES = Scheme.load("debevec")


def feature_groups(scheme: Scheme) -> list[Sequence[int]]:
    """For the eyes, nose and mouth, the points whose mean it is; none if the scheme is silent."""
    named = {name: (i,) for i, name in enumerate(scheme.points)} | dict(scheme.groups)
    five = scheme.five or ((),) * 5
    # IMM's nose tip lies where the nose meets the lip, which is 300-W's nose base.
    base = [i for i, name in enumerate(scheme.points) if name == "nose_base"]
    return [
        five[0] or named.get("right_eye", ()),
        five[1] or named.get("left_eye", ()),
        base or five[2] or named.get("nose_tip", ()),
        named.get("mouth") or named.get("outer_lips") or five[3] + five[4],
    ]


def features(points: Floats, scheme: Scheme) -> Floats:
    """(K, 2) points of any scheme as Debevec's four, NaN where the scheme does not tell."""
    groups = feature_groups(scheme)
    means = [points[list(group)].mean(axis=0) if group else (np.nan, np.nan) for group in groups]
    return np.array(means, np.float32)
