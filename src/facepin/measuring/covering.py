"""Which of the mesh's points something covers."""

import numpy as np
from numpy.typing import NDArray

from facepin.faces import Faces
from facepin.geometry import to_complex
from facepin.schemes import Scheme

_MESH = Scheme.load("mesh")
_PARTS = [list(_MESH.groups[name]) for name in ("right_eye", "left_eye", "inner_lips")]
_PUPILS = [*_MESH.groups["right_pupil"], *_MESH.groups["left_pupil"]]
_LIP_MIDDLES = list(_MESH.groups["inner_lips"][::10])
_TEXTURE = to_complex(_MESH.uv)
_ROUND_THE_MOUTH = np.flatnonzero(abs(_TEXTURE - _TEXTURE[_LIP_MIDDLES].mean()) < 0.2)

_LEAST_VISIBILITY = 0.85  # clear points have over 0.99, and many covered ones over 0.5
# The lips' expected error over the eyes'. Among training faces, most masked ones are above this
# and most others below. Blur and small size raise both errors alike.
_MASKED_ERROR_RATIO = 1.8
_PLAINLY_OPEN = 0.3  # in eye distances: such a mouth is uncertain too, but was evidently seen


def hidden_points(faces: Faces) -> NDArray[np.bool_]:
    """(N, 478): whether each point is covered or behind the head.

    The mesh takes many a mask for skin, but is then unsure where the lips are.
    """
    assert faces.visibility is not None
    confidence = np.array([faces.confidence[:, part].mean(axis=1) for part in _PARTS])
    right, left, lips = np.sqrt(1 / confidence.clip(1e-3, 0.999) - 1)
    points = to_complex(faces.landmarks)
    gap, eye_distance = (abs(points[:, a] - points[:, b]) for a, b in (_LIP_MIDDLES, _PUPILS))
    lips_in_doubt = lips > _MASKED_ERROR_RATIO * np.minimum(right, left)
    masked = lips_in_doubt & (gap < _PLAINLY_OPEN * eye_distance)
    hidden: NDArray[np.bool_] = faces.visibility < _LEAST_VISIBILITY
    hidden[:, _ROUND_THE_MOUTH] |= masked[:, None]
    return hidden
