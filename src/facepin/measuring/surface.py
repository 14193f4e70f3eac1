"""How much of a face is cut off or covered, by the area of the mesh that faces the camera."""

import numpy as np
from numpy.typing import NDArray

from facepin.faces import Faces
from facepin.geometry import Floats, to_complex
from facepin.schemes import Scheme

_TRIANGLES = np.array(Scheme.load("mesh").triangles).T


def hidden_shares(
    faces: Faces, in_picture: NDArray[np.bool_], covered: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The (N,) shares that lie past the picture's edge, and that something in the picture covers.

    Args:
        faces: from the mesh.
        in_picture: (N, 478), for each point.
        covered: likewise.
    """
    a, b, c = to_complex(faces.landmarks).take(_TRIANGLES, axis=1).swapaxes(0, 1)
    areas = ((b - a) * (c - a).conj()).imag.clip(min=0)  # negative for those that face away
    areas /= np.maximum(areas.sum(axis=1, keepdims=True), 1e-6)
    corners = np.stack([~in_picture, covered]).astype(np.float32).take(_TRIANGLES, axis=2)
    cut_off_share, covered_share = np.vecdot(corners.sum(axis=2), areas) / 3
    return cut_off_share, covered_share
