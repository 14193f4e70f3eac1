"""Rebuild src/facepin/pose.json: an average 3D head for the 68 points, the five and the mesh.

The first is recovered from labelled 2D points. Many views of one shape make a matrix of rank three
(Tomasi and Kanade's factorisation), and the shape's true proportions are those under which every
view is a scaled rotation.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from facepin import Scheme, datasets
from facepin.pose import HEADS, fit_rotations
from facepin.training.landmarks.mesh_layout import MESH
from recipes import arrays
from recipes.landmarks.morphable import aligned, with_mirror_images

SETS = ("300w-train", "aflw-train")
SCHEME = Scheme.load("ibug68")
MIRROR = list(SCHEME.mirror)
# The jaw's points follow the outline, which slides over the head as it turns.
FIXED = np.array(["jaw" not in name for name in SCHEME.points])
NOSE_TIP = SCHEME.five[2][0]
EYE_DISTANCE = 6.3  # centimetres, in an average adult


def labelled_views(data: Path) -> np.ndarray:
    """(N, 68, 2) points of unit size, with their mirror images."""
    images = [
        image for name in SETS for image in datasets.read(data / name / "labels.jsonl").images
    ]
    views = np.array([face.landmarks for image in images for face in image.faces], float)
    views = views[np.isfinite(views[:, FIXED]).all(axis=(1, 2))]
    views = np.concatenate([views, views[:, MIRROR] * (-1, 1)])
    views -= views[:, FIXED].mean(axis=1, keepdims=True)
    views[:, ~FIXED] = 0
    return views / np.linalg.norm(views, axis=(1, 2), keepdims=True)


def factorised(views: np.ndarray) -> np.ndarray:
    """The (68, 3) shape, facing any way."""
    rows = views.mT.reshape(-1, len(SCHEME))
    basis = np.linalg.svd(rows, full_matrices=False)[2][:3]
    across, down = (views.mT @ basis.T).transpose(1, 0, 2)

    def outer(a, b):
        return (a[:, :, None] * b[:, None] + b[:, :, None] * a[:, None]).reshape(-1, 9)

    # A camera's two axes are equally long and at right angles; their mean length sets the scale.
    equations = np.vstack([outer(across, across) - outer(down, down), 2 * outer(across, down)])
    length = (outer(across, across) + outer(down, down)).mean(axis=0)
    metric = (np.linalg.pinv(equations.T @ equations) @ length).reshape(3, 3)
    return np.linalg.solve(np.linalg.cholesky(metric), basis).T


def facing_the_camera(shape: np.ndarray, weights: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Turned to the median pitch of the photos, which thereby becomes zero."""
    across = np.linalg.svd(shape - shape[MIRROR])[2][0]
    across *= np.sign(across @ shape[SCHEME.five[1][0]])
    towards_camera = fit_rotations(shape, weights, views)[:, 2]
    depth = np.median(towards_camera, axis=0)
    depth -= across * (across @ depth)
    depth *= -np.sign(depth @ shape[NOSE_TIP]) / np.linalg.norm(depth)
    down = np.cross(depth, across)
    down *= np.sign(down @ shape[SCHEME.points.index("chin")])
    return shape @ np.stack([across, down, depth], axis=1)


def firmness(shape: np.ndarray, weights: np.ndarray, views: np.ndarray) -> np.ndarray:
    """One over each point's mean squared distance from the fitted head."""
    shares = weights / weights.sum()
    shadows = (shape - shares @ shape) @ fit_rotations(shape, weights, views)[:, :2].mT
    views = views - (shares @ views)[:, None]
    scales = (shadows * views).sum(axis=2) @ shares / ((shadows**2).sum(axis=2) @ shares)
    errors = ((views - scales[:, None, None] * shadows) ** 2).sum(axis=2).mean(axis=0)
    return FIXED * errors[FIXED].min() / errors


def average_mesh(pack: Path) -> np.ndarray:
    """(478, 4): the mean of the labelled meshes, facing the camera, and each point's firmness."""
    faces = arrays.load(pack / "faces/300w-train.npz")
    meshes = with_mirror_images(faces["mesh"] @ faces["rotation"], MESH).astype(float)
    shapes = aligned(meshes, meshes.mean(axis=0))[0]
    variances = shapes.var(axis=0).sum(axis=1)
    return np.column_stack([shapes.mean(axis=0), variances.min() / variances])


def five_of(head: np.ndarray, scheme: Scheme) -> np.ndarray:
    return np.array([head[list(group)].mean(axis=0) for group in scheme.five])


def in_centimetres(head: np.ndarray, scheme: Scheme) -> np.ndarray:
    right_eye, left_eye = five_of(head, scheme)[:2, :3]
    scale = EYE_DISTANCE / np.linalg.norm(left_eye - right_eye)
    return np.column_stack([(head[:, :3] - (left_eye + right_eye) / 2) * scale, head[:, 3]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("pack", type=Path, help="the folder of labelled faces")
    options = parser.parse_args()
    views = labelled_views(options.data)
    shape = factorised(views)
    weights = firmness(shape, FIXED.astype(float), views)
    shape = facing_the_camera(shape, weights, views)
    head = in_centimetres(np.column_stack([shape, weights]), SCHEME)
    mesh = in_centimetres(average_mesh(options.pack), MESH)
    heads = {"ibug68": head, "five": five_of(head, SCHEME), "mesh": mesh}
    HEADS.write_text(json.dumps({k: rows.round(4).tolist() for k, rows in heads.items()}) + "\n")
    print(f"{len(views) // 2} faces gave {HEADS}")


if __name__ == "__main__":
    main()
