"""How far the eyes and the mouth are open, whichever way the head is turned."""

import numpy as np
from numpy.typing import NDArray

from facepin.faces import Faces
from facepin.geometry import Floats
from facepin.schemes import Scheme

_MESH = Scheme.load("mesh")
# An eye runs from its outer corner along the upper lid, and back along the lower.
_EYES = np.array([_MESH.groups["right_eye"], _MESH.groups["left_eye"]])
_LIPS = np.array(_MESH.groups["inner_lips"])
_CORNERS = _EYES[:, [0, 8]]
# (3, 3): for each eye and then the mouth, the middle points above the gap, and those below it.
_ABOVE = np.vstack([_EYES[:, [3, 4, 5]], _LIPS[[1, 0, -1]]])
_BELOW = np.vstack([_EYES[:, [13, 12, 11]], _LIPS[[9, 10, 11]]])
_MIDDLES = np.hstack([_ABOVE, _BELOW])

# For the eyes, an expected error of half the gap between open lids. Lips part much further.
_LEAST_CONFIDENCE = np.array([0.8, 0.8, 0.6])
# An eye's width in pixels, below which the lids or the lips cannot be told apart.
_LEAST_WIDTH = np.array([8, 8, 5])
# In degrees. Past the first, the nose hides the far eye; past the second, every gap is edge on.
_FAR_EYE_YAW, _STEEPEST_PITCH = 45, 50


def openings(faces: Faces, pose: Floats, in_view: NDArray[np.bool_]) -> Floats:
    """(N, 3): the right eye's, the left eye's and the mouth's opening; NaN for what is unseen.

    An eye's is the gap between its lids over its width, the "eye aspect ratio". The mouth's is the
    gap between the lips over the distance between the eyes, which a smile does not change.

    Args:
        faces: from the mesh.
        pose: their (N, 3) angles.
        in_view: (N, 478), whether each point is in the picture and not hidden.
    """
    assert faces.depth is not None
    assert faces.rotation is not None
    corners = np.concatenate([faces.landmarks[:, _CORNERS], faces.depth[:, _CORNERS, None]], axis=3)
    eye_width = np.linalg.norm(corners[:, :, 0] - corners[:, :, 1], axis=2).mean(axis=1)
    eye_centres = corners.mean(axis=2)
    eye_distance = np.linalg.norm(eye_centres[:, 0] - eye_centres[:, 1], axis=1)

    # Gaps are read in the picture, where shut lids meet, and along the head's own downward axis.
    gaps = (faces.landmarks[:, _BELOW] - faces.landmarks[:, _ABOVE]).mean(axis=2)
    down = faces.rotation[:, None, :2, 1]
    heights = np.vecdot(gaps, down) / np.maximum(np.vecdot(down, down), 1e-6)
    ratios = heights.clip(min=0) / np.stack([eye_width, eye_width, eye_distance], axis=1)

    seen = _seen(faces, pose, in_view) & (eye_width[:, None] >= _LEAST_WIDTH)
    return np.where(seen, ratios, np.nan).astype(np.float32)


def _seen(faces: Faces, pose: Floats, in_view: NDArray[np.bool_]) -> NDArray[np.bool_]:
    seen: NDArray[np.bool_] = in_view[:, _MIDDLES].mean(axis=2) > 0.5
    seen &= faces.confidence[:, _MIDDLES].mean(axis=2) >= _LEAST_CONFIDENCE
    yaw, pitch = pose[:, :1], pose[:, 1:2]
    seen[:, :2] &= yaw * [-1, 1] < _FAR_EYE_YAW
    seen &= abs(pitch) < _STEEPEST_PITCH
    return seen
