"""ICT-FaceKit's head, carried over to the mesh's 468 points.

    python -m recipes.landmarks.head ICT-FaceKit/FaceXModel canonical_face_model.obj PACK

Lengths are in centimetres, on the picture's axes for a head that faces the camera.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from facepin.training.landmarks.mesh_layout import INNER_68, MESH, SURFACE
from recipes import arrays
from recipes.landmarks.obj import read_vertices

CHIN = 152
ICT_FACE, ICT_HEAD = 9409, 11248  # its vertices start with the face's, then the rest of the head's
HEAD_CENTRE = np.array([0, -1.5, 3.0])


def ict_names(expression: str) -> list[str]:
    """ICT-FaceKit's shapes that make one of the mesh's expressions."""
    if expression in ("browInnerUp", "cheekPuff"):
        return [f"{expression}_L", f"{expression}_R"]
    if expression.removesuffix("Left").removesuffix("Right") in ("jaw", "mouth"):
        return [expression]
    return [expression.replace("Left", "_L").replace("Right", "_R")]


def geodesic_distances(vertices: np.ndarray) -> np.ndarray:
    """Along the skin, so that the two lips, and the two lids, lie far apart."""
    holes = [set(MESH.groups[name]) for name in ("right_eye", "left_eye", "inner_lips")]
    linked = np.zeros((SURFACE, SURFACE), bool)
    for triangle in MESH.triangles:
        if not any(hole.issuperset(triangle) for hole in holes):
            linked[np.ix_(triangle, triangle)] = True
    return shortest_path(cdist(vertices, vertices) * linked, directed=False)


def smooth_normals(vertices: np.ndarray) -> np.ndarray:
    """Which way each point's neighbourhood faces: it is out of sight once this turns away."""
    corners = vertices[np.array(MESH.triangles)]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    local = np.exp(-cdist(vertices, corners.mean(axis=1), "sqeuclidean") / 1.5) @ areas
    return unit(unit(local) + unit(vertices - HEAD_CENTRE))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def spread_out(points: np.ndarray, count: int) -> list[int]:
    """Farthest-point sampling."""
    chosen = [0]
    while len(chosen) < count:
        chosen.append(int(cdist(points, points[chosen]).min(axis=1).argmax()))
    return chosen


def registered(folder: Path, canonical: np.ndarray) -> arrays.Table:
    neutral = read_vertices(folder / "generic_neutral_mesh.obj")[:ICT_HEAD]

    def change(name: str) -> np.ndarray:
        return read_vertices(folder / f"{name}.obj")[:ICT_HEAD] - neutral

    marks = json.loads((folder / "vertex_indices.json").read_bytes())["idx_to_landmark_verts"]
    far = neutral[np.linalg.norm(neutral - neutral[marks[30]], axis=1) > 14][::40]
    source, target = neutral[[*marks[17:], marks[8]]], canonical[[*INNER_68, CHIN]]
    shift = (target - source).mean(axis=0)
    moves = np.vstack([target - source, np.tile(shift, (len(far), 1))])
    warp = RBFInterpolator(np.vstack([source, far]), moves, kernel="linear", smoothing=0.02)
    warped = neutral + warp(neutral)

    # Closed lips touch, so each point is matched with the jaw open, on the lip that it belongs to.
    drop = change("jawOpen")[:ICT_FACE, 1]
    along_skin = geodesic_distances(canonical)
    lower_lip = along_skin[:, 14] < along_skin[:, 13]
    mid_lips = (along_skin[:, [13, 14]].min(axis=1) < 2.2) & (abs(canonical[:, 0]) < 1.9)
    parting = drop[[marks[62], marks[66]]].mean()
    wrong_lip = mid_lips[:, None] & (lower_lip[:, None] != (drop > parting))
    nearest = (cdist(canonical, warped[:ICT_FACE]) + 10 * wrong_lip).argmin(axis=1)

    outside = warped[(cdist(warped, canonical).min(axis=1) > 1.8) & (warped[:, 1] < 12)]
    skull = outside[abs(outside[:, 0]) < 7.9]  # without the ears, which stick out
    expressions = [sum(map(change, ict_names(name)))[nearest] for name in MESH.expressions]
    return {
        "canonical": canonical,
        "normals": smooth_normals(canonical),
        "identities": np.array([change(f"identity{i:03}")[nearest] for i in range(100)]),
        "expressions": np.array(expressions),
        "skull": skull[spread_out(skull, 160)],
    }


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    ict, canonical_model, pack = map(Path, sys.argv[1:])
    arrays.save(pack / "head.npz", registered(ict, read_vertices(canonical_model)))
