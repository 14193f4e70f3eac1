"""A morphable model of the mesh, which also says where iBUG's 68 points lie on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from facepin import Scheme
from facepin.training.landmarks.mesh_head import pull_shares
from facepin.training.landmarks.mesh_layout import MESH, SURFACE
from recipes import arrays
from recipes.landmarks.head import geodesic_distances, unit

IBUG = Scheme.load("ibug68")
MODES = 200
JAW = 17
# Reach and size, in centimetres, of the smooth bulges that the model allows beyond its data.
_BULGES = (1.0, 0.05), (3.0, 0.12)
_PULL_REACH = 0.9
_NEIGHBOURS = 4


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def aligned(meshes: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 468, 3) meshes laid over `shape`, and their (N, 3, 3) rotations from it."""
    centred, target = meshes - meshes.mean(axis=1, keepdims=True), shape - shape.mean(axis=0)
    rotations = nearest_rotation(centred.mT @ target)
    turned = centred @ rotations
    scales = (turned * target).sum(axis=(1, 2)) / (target**2).sum()
    return turned / scales[:, None, None] + shape.mean(axis=0), rotations


def with_mirror_images(points: np.ndarray, scheme: Scheme) -> np.ndarray:
    order = list(scheme.mirror[: points.shape[1]])
    return np.concatenate([points, points[:, order] * (-1, 1, 1)[: points.shape[2]]])


@dataclass
class MorphableModel:
    mean: np.ndarray
    """(468, 3), in centimetres."""
    modes: np.ndarray
    """(468, 3, M), each of one standard deviation."""
    normals: np.ndarray
    mix: np.ndarray
    """(68, 468): iBUG's points as weighted sums of the mesh's."""
    pull: np.ndarray
    """(468, 68): how the mesh gives way when each of those is moved."""
    cheek_lines: np.ndarray
    """(17, 468): the points over which each of the jaw's slides as the head turns away."""
    outward: np.ndarray
    """(17, 3): the way out of the face at each point of the jaw."""
    expressions: np.ndarray
    """(51, 468, 3): the move of each point in each full expression."""
    skull: np.ndarray
    """(S, 3): points on the rest of the head and the neck."""

    @classmethod
    def learn(cls, head: arrays.Table, meshes: np.ndarray, points: np.ndarray) -> Self:
        """From MediaPipe's upright meshes of faces that nearly face the camera, and their 68."""
        meshes, points = with_mirror_images(meshes, MESH), with_mirror_images(points, IBUG)
        shapes, rotations = aligned(meshes, head["canonical"])
        mean = shapes.mean(axis=0)
        deviations = (shapes - mean).reshape(len(shapes), -1)
        identities = aligned(mean + head["identities"], mean)[0] - mean
        synthetic = np.concatenate([0.7 * identities, 0.1 * head["expressions"]])
        synthetic = synthetic.reshape(len(synthetic), -1)
        distances = geodesic_distances(head["canonical"])
        bulges = sum(size**2 * np.exp(-((distances / reach) ** 2) / 2) for reach, size in _BULGES)
        covariance = deviations.T @ deviations / len(shapes) + synthetic.T @ synthetic
        variances, directions = np.linalg.eigh(covariance + np.kron(bulges, np.eye(3)))
        modes = (directions[:, -MODES:] * np.sqrt(variances[-MODES:])).reshape(SURFACE, 3, MODES)

        mix = _fitted_mix(meshes[..., :2], points, -(rotations[:, 2] @ head["normals"].T))
        give = np.exp(-((distances / _PULL_REACH) ** 2) / 2) + 0.05 * np.eye(SURFACE)
        pull = give @ mix.T @ np.linalg.inv(mix @ give @ mix.T + 0.03 * np.eye(len(IBUG)))
        jaw = mix[:JAW] @ mean
        along = np.gradient(jaw[:, :2], axis=0)
        outward = unit(np.column_stack([-along[:, 1], along[:, 0], np.zeros(JAW)]))
        offsets = mean - jaw[:, None]
        beside = abs((offsets[..., :2] * unit(along)[:, None]).sum(axis=2)) < 0.9
        lines = beside & ((offsets * outward[:, None]).sum(axis=2) > -3.0)
        rest = head["normals"], mix, pull, lines, outward, head["expressions"], head["skull"]
        return cls(mean, modes.astype(np.float32), *rest)

    def facing(self, rotation: np.ndarray) -> np.ndarray:
        """(468,): 1 for a point that faces the camera, under 0 for one that is out of sight."""
        return -self.normals @ rotation[2]

    def silhouette(self, mesh: np.ndarray, rotation: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each point of the jaw: the mesh's point on the outline, how far it stands out past
        the jaw's own, and the (2,) way out of the face in the picture."""
        ways = unit((self.outward @ rotation.T)[:, :2] + 1e-6)
        past = ways @ mesh[:SURFACE, :2].T
        past -= (past * self.mix[:JAW]).sum(axis=1, keepdims=True)
        past[~self.cheek_lines] = -np.inf
        turned_away = self.mix[:JAW] @ self.facing(rotation) < 0.12
        return past.argmax(axis=1), past.max(axis=1).clip(0) * turned_away, ways

    def laid_on(self, ibug: np.ndarray, surface: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """The (468, 3) `surface`, pulled onto those of the (68, 2) points that are in sight."""
        normals = torch.tensor(unit(self.mix @ self.normals))
        shares = pull_shares(torch.tensor(rotation[None], dtype=normals.dtype), normals).numpy().T
        moves = self.pull @ (shares * (ibug - self.mix @ surface[:, :2]))
        return surface + np.pad(moves, ((0, 0), (0, 1)))

    def ibug_points(self, mesh: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """(68, 2), with the jaw on the visible outline, as people label it."""
        points = self.mix @ mesh[:SURFACE, :2]
        _, past, ways = self.silhouette(mesh, rotation)
        points[:JAW] += ways * past[:, None]
        return points


def _fitted_mix(meshes: np.ndarray, points: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Lids, inner lips and the jaw are read off their own outlines, so that they shut together."""
    allowed = dict.fromkeys(IBUG.groups["jaw"], MESH.groups["face"])
    for name in ("right_eye", "left_eye", "inner_lips"):
        ours, theirs = IBUG.groups[name], np.array(MESH.groups[name])
        heights = np.median(meshes[:, theirs, 1] - meshes[:, theirs, 1].mean(1)[:, None], axis=0)
        for point in ours:
            upper = "top" in IBUG.points[point] or "upper" in IBUG.points[point]
            lower = "bottom" in IBUG.points[point] or "lower" in IBUG.points[point]
            allowed[point] = theirs[heights < 0] if upper else theirs[heights > 0]
            if not (upper or lower):
                allowed[point] = theirs
    mix = np.zeros((len(IBUG), SURFACE))
    for point, row in enumerate(mix):
        candidates = np.array(allowed.get(point, range(SURFACE)))
        offsets = meshes[:, candidates] - points[:, point, None]
        nearest = np.median(np.linalg.norm(offsets, axis=2), axis=0).argsort()[:_NEIGHBOURS]
        in_sight = facing[:, candidates[nearest[0]]] > 0.05
        offsets = offsets[in_sight][:, nearest].mT.reshape(-1, len(nearest))
        spread = offsets.T @ offsets
        ridge = 0.01 * spread.trace() * np.eye(len(nearest))
        weights = np.linalg.solve(spread + ridge, np.ones(len(nearest)))
        row[candidates[nearest]] = weights / weights.sum()
    return mix


@dataclass
class Evidence:
    """What is known of one face, in face coordinates. Errors are standard deviations."""

    mesh: np.ndarray
    """(468, 2)."""
    mesh_error: float
    ibug: np.ndarray
    """(68, 2)."""
    ibug_errors: np.ndarray
    five: np.ndarray
    """(5, 2), or NaN."""
    five_error: float
    rotation: np.ndarray
    rotation_error: float
    """In radians."""


class Fitter:
    """Gauss-Newton on the shape, a rotation, a scale and a shift, with robust weights."""

    def __init__(self, model: MorphableModel) -> None:
        self._model = model
        five = np.array([model.mix[list(group)].mean(axis=0) for group in IBUG.five])
        self._sums = np.vstack([np.eye(SURFACE), model.mix, five]).astype(np.float32)
        self._means = (self._sums @ model.mean).astype(np.float32)
        self._modes = np.tensordot(self._sums, model.modes, 1)
        self._normals = unit(self._sums @ model.normals)

    def fit(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (468, 3) mesh in face coordinates, its rotation, and its weights on the modes."""
        targets = np.vstack([evidence.mesh, evidence.ibug, np.nan_to_num(evidence.five)])
        errors = np.concatenate(
            [
                np.full(SURFACE, evidence.mesh_error),
                evidence.ibug_errors,
                np.where(np.isnan(evidence.five[:, 0]), 1e3, evidence.five_error),
            ]
        )
        weights, rotation, scale = np.zeros(MODES, np.float32), evidence.rotation, 1 / 14.5
        for step in range(4):
            turned = scale * (self._means + self._modes @ weights) @ rotation.T
            if step == 0:
                shift = (targets - turned[:, :2])[SURFACE + JAW : -5].mean(axis=0)
            rows, ways, goals, spreads = self._equations(turned, rotation, targets, errors)
            x, y, z = turned[rows].T
            a, b = ways.T
            misses = goals - a * (x + shift[0]) - b * (y + shift[1])
            trust = 1 / (spreads * np.sqrt(1 + (step > 0) * (misses / (3 * spreads)) ** 2))
            in_head = (scale * ways @ rotation[:2]).astype(np.float32)
            slopes = np.empty((len(rows), MODES + 6), np.float32)
            slopes[:, :MODES] = (in_head[:, None] @ self._modes[rows])[:, 0]
            slopes[:, MODES:] = np.column_stack([-b * z, a * z, b * x - a * y, a * x + b * y, a, b])
            slopes *= trust[:, None]
            prior = np.concatenate([np.ones(MODES), [evidence.rotation_error**-2] * 3, [10, 0, 0]])
            to_prior = Rotation.from_matrix(evidence.rotation @ rotation.T).as_rotvec()
            pull = prior * np.concatenate([-weights, to_prior, [0, 0, 0]])
            change = np.linalg.solve(
                slopes.T @ slopes + np.diag(prior), slopes.T @ np.float32(misses * trust) + pull
            )
            weights += change[:MODES]
            rotation = Rotation.from_rotvec(change[-6:-3]).as_matrix() @ rotation
            scale, shift = scale * np.exp(change[-3]), shift + change[-2:]
        mesh = scale * (self._model.mean + self._model.modes @ weights) @ rotation.T
        return mesh + np.append(shift, -mesh[:, 2].mean()), rotation, weights

    def _equations(self, turned, rotation, targets, errors) -> tuple[np.ndarray, ...]:
        """Two for each point: which point of the model, along which way, where, and how surely.

        Where the cheek hides the jaw, a label says only that the outline passes through it.
        """
        out_of_sight = np.interp(-self._normals @ rotation[2], (-0.35, 0.05), (1, 0))
        rows = np.arange(len(targets))[:, None].repeat(2, axis=1)
        ways = np.tile(np.eye(2), (len(targets), 1, 1))
        guessed = np.interp(rotation[2, 2], (0.4, 0.85), (0.5, 0.03)) * out_of_sight
        spreads = (errors * (1 + 3 * out_of_sight) + guessed)[:, None].repeat(2, axis=1)
        outline, past, outward = self._model.silhouette(turned, rotation)
        jaw = np.arange(SURFACE, SURFACE + JAW)
        rows[jaw, 0] = np.where(past > 0, outline, jaw)
        ways[jaw] = np.stack([outward, outward[:, ::-1] * (-1, 1)], axis=1)
        in_profile = np.maximum(past - 0.12, 0)  # the outline is then the nose's and the lips'
        spreads[jaw] = (errors[jaw] + 2 * in_profile)[:, None] + past[:, None] * (0.03, 0.15)
        goals = (ways @ targets[..., None]).ravel()
        return rows.ravel(), ways.reshape(-1, 2), goals, spreads.ravel()
