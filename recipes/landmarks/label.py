"""Join the public labels and the teachers' answers into one set of labels for each face.

A morphable model is fitted to all of them, each weighed by how far it can be trusted. It gives the
depth and the hidden side; the lids are then set by the eye classifier.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from facepin.geometry import Similarity, to_complex, to_points
from facepin.pose import average_head, fit_rotations
from facepin.training.landmarks.framing import frames_of
from facepin.training.landmarks.mesh_layout import EYES, IRISES, MESH, SURFACE
from recipes import arrays
from recipes.landmarks.blendshapes import Blendshapes
from recipes.landmarks.eye_states import COVERED, SHUT
from recipes.landmarks.eyes import aspect_ratios, with_opening
from recipes.landmarks.morphable import (
    IBUG,
    JAW,
    Evidence,
    Fitter,
    MorphableModel,
    aligned,
    nearest_rotation,
)
from recipes.parallel import for_each_row

NOSE_TIP = IBUG.points.index("nose_tip")
IBUG_EYES = IBUG.groups["right_eye"], IBUG.groups["left_eye"]
# How far off a public label is, in face sizes. AFLW's points were moved onto the crops by a fit.
GIVEN_ERRORS = {"300w-train": 0.005, "aflw-train": 0.025}
WORST_MISS, WORST_FIVE_MISS, WORST_POSE_GAP = 0.06, 0.09, np.radians(18)

# The teacher all but ignores these, so its zeros count for little against the synthetic faces.
_OVERLOOKED = "cheek", "noseSneer", "jawForward", "mouthFrown", "mouthClose"
TEACHER_SEES = np.array([0.25 if name.startswith(_OVERLOOKED) else 1 for name in MESH.expressions])


def ramp(value, start: float, end: float):
    """0 at `start`, 1 at `end`, and level beyond."""
    return np.clip((value - start) / (end - start), 0, 1)


def degrees_turned(rotation: np.ndarray) -> np.ndarray:
    """How far the head faces away from the camera."""
    return np.degrees(np.arccos(rotation[..., 2, 2].clip(-1, 1)))


def roll_matrices(frames: Similarity) -> np.ndarray:
    return Rotation.from_rotvec(np.angle(frames.axes)[:, None] * (0, 0, 1)).as_matrix()


def pitch_between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The constant nod of the head that brings (N, 3, 3) rotations nearest to others."""
    turn = Rotation.from_matrix(nearest_rotation((source.mT @ target).sum(axis=0)))
    return Rotation.from_rotvec(turn.as_rotvec() * (1, 0, 0)).as_matrix()


def upright(faces: arrays.Table) -> arrays.Table:
    """The collected points and rotations in face coordinates."""
    frames = Similarity(*to_complex(faces["frame"]).T)
    to_face, sizes = frames.inverse(), frames.sizes
    meshes = faces["mediapipe_meshes"]
    flat = to_face.apply(meshes[..., :2].reshape(len(meshes), -1, 2)).reshape(*meshes.shape[:3], 2)
    points = "accurate_68", "given_68", "given_five", "iris_centres"
    return {
        **faces,
        **{name: to_face.apply(faces[name]) for name in points},
        "size": sizes,
        "mediapipe_meshes": np.concatenate([flat, meshes[..., 2:] / sizes[:, None, None, None]], 3),
        "opentrack_rotations": roll_matrices(frames).mT[:, None] @ faces["opentrack_rotations"],
    }


class Labeller:
    def __init__(self, head: arrays.Table, faces: arrays.Table, teachers: Path) -> None:
        """`faces` are a mixed sample, from which the model and the teachers' biases are learnt."""
        meshes = faces["mediapipe_meshes"].mean(axis=1)[:, :SURFACE]
        rotations = aligned(meshes, head["canonical"])[1]
        clear = (faces["accurate_confidence"].mean(axis=1) > 0.8) & (faces["size"] > 70)
        clear &= (degrees_turned(rotations) < 32) & (faces["mediapipe_presence"].min(axis=1) > 3)
        # Each system has its own idea of a level head. Ours is that of `facepin.pose`.
        ours = fit_rotations(*average_head("ibug68"), faces["accurate_68"][clear].astype(float))
        opentrack = nearest_rotation(faces["opentrack_rotations"][clear].sum(axis=1))
        self._from_opentrack = pitch_between(opentrack, ours)
        levelling = pitch_between(rotations[clear], ours)
        head = {name: vectors @ levelling for name, vectors in head.items()}
        self.model = MorphableModel.learn(head, meshes[clear], faces["accurate_68"][clear])
        self._blendshapes = Blendshapes(teachers)

        # MediaPipe only guesses at depth, which turned faces show: so the mean moves to their fits.
        turned = np.flatnonzero(degrees_turned(faces["opentrack_rotations"][:, 0]) > 30)[:600]
        sample = np.concatenate([turned, np.flatnonzero(clear)[:200]])
        for _ in range(3):
            self._fitter = Fitter(self.model)
            fits = [
                self._fitter.fit(self._evidence(arrays.rows_of(faces, i), 0.02)) for i in sample
            ]
            change = self.model.modes @ np.mean([weights for _, _, weights in fits], axis=0)
            self.model.mean[:, 2] += change[:, 2] + change[list(MESH.mirror[:SURFACE]), 2]
        self._fitter = Fitter(self.model)

    def __call__(self, faces: arrays.Table, given_error: float, row: int) -> dict | None:
        """The labels in face coordinates, or None if the evidence disagrees too much."""
        face = arrays.rows_of(faces, row)
        evidence = self._evidence(face, given_error)
        surface, rotation, _ = self._fitter.fit(evidence)
        fitted = self.model.ibug_points(surface, rotation)
        facing = self.model.mix @ self.model.facing(rotation)
        misses = np.linalg.norm(fitted - evidence.ibug, axis=1)
        five = np.array([fitted[list(group)].mean(axis=0) for group in IBUG.five])
        five_seen = np.array([facing[list(group)].mean() for group in IBUG.five]) > -0.1
        five_miss = np.average(
            np.linalg.norm(five - evidence.five, axis=1), weights=five_seen + 0.01
        )
        miss = np.average(misses, weights=(facing > 0.1) + 0.01)
        if np.isfinite(five_miss) and degrees_turned(rotation) > 60:
            miss = min(miss, five_miss)  # in profile, people's five points outweigh a teacher's 68
        pose_gap = Rotation.from_matrix(rotation @ evidence.rotation.T).magnitude()
        if miss > WORST_MISS or five_miss > WORST_FIVE_MISS or pose_gap > WORST_POSE_GAP:
            return None
        rotation = nearest_rotation(rotation + evidence.rotation)

        # The 68-point teacher is the more exact on a face that it sees well, the fit in profile.
        exact = given_error < 0.01
        profile = 0 if exact else ramp(degrees_turned(rotation), 35, 55)
        share = profile * np.maximum(ramp(degrees_turned(rotation), 30, 70), ramp(facing, 0.3, 0))
        ibug = evidence.ibug + (fitted - evidence.ibug) * share[:, None]
        surface = self.model.laid_on(ibug, surface, rotation)
        trust = ramp(evidence.mesh_error, 0.1, 0.045)
        mesh = np.vstack([surface, self._irises(face, surface, trust)])
        ratios, shut = self._openings(face, ibug, trust)
        if exact:
            ratios = aspect_ratios(ibug)
        for eye in range(2):
            ibug = with_opening(ibug, IBUG_EYES[eye], ratios[eye] / aspect_ratios(ibug)[eye])
            factor = np.clip(ratios[eye] / aspect_ratios(self.model.mix @ surface)[eye], -2, 2)
            mesh = with_opening(mesh, EYES[eye], abs(factor))
            lids = mesh[list(EYES[eye])].mean(axis=0)
            mesh[list(IRISES[eye])] += shut[eye] * (lids - mesh[IRISES[eye][0]])
        return {
            "ibug": ibug,
            "ibug_slack": (not exact) * (0.12 * evidence.ibug_errors + 0.03 * share * (facing < 0)),
            "five": evidence.five,
            "mesh": mesh,
            "mesh_slack": 0.002 + 0.3 * max(miss - 0.01, 0),
            "rotation": rotation,
            "expressions": self._expressions(face, mesh, rotation, ratios, shut, trust),
            "expression_weight": (0.15 + 0.85 * trust * ramp(face["size"], 25, 60)) * TEACHER_SEES,
            "uncovered": self._uncovered(face, facing, given_error),
            "shut": shut,
        }

    def _evidence(self, face: dict, given_error: float) -> Evidence:
        looks = face["mediapipe_meshes"][:, :SURFACE]
        mesh = looks.mean(axis=0)
        rotations = face["opentrack_rotations"] @ self._from_opentrack
        opentrack = nearest_rotation(rotations.sum(axis=0))
        spread = Rotation.from_matrix(rotations @ opentrack.T).magnitude().mean()
        turned = degrees_turned(opentrack)

        ibug = face["accurate_68"]
        errors = 0.035 * np.sqrt(1 / face["accurate_confidence"].clip(1e-3, 0.99) - 1)
        given = np.isfinite(face["given_68"][:, 0])
        share = given * (1.0 if given_error < 0.01 else errors**2 / (errors**2 + given_error**2))
        ibug = ibug + share[:, None] * np.nan_to_num(face["given_68"] - ibug)
        errors += 0.03 * ramp(turned, 55, 85)  # it has seen few profiles, and is too sure of them
        errors = np.where(given, np.minimum(errors, given_error), errors)
        errors[:JAW] += 0.003

        # Its 468 errors go together, so each counts for much less than it would alone.
        disagreement = np.linalg.norm(self.model.mix @ mesh[:, :2] - ibug, axis=1)[JAW:].mean()
        mirror_gap = np.linalg.norm(looks[0, :, :2] - looks[1, :, :2], axis=1).mean()
        mesh_error = 0.025 + mirror_gap + 2 * max(disagreement - 0.02, 0)
        mesh_error += 0.5 * ramp(turned, 40, 80) ** 2 + 0.3 * (face["mediapipe_presence"].min() < 0)
        say = 0.45 * ramp(mesh_error, 0.12, 0.045) * ramp(turned, 60, 30)
        mediapipe = aligned(mesh[None], self.model.mean)[1][0]
        return Evidence(
            mesh=mesh[:, :2],
            mesh_error=mesh_error,
            ibug=ibug,
            ibug_errors=errors,
            five=face["given_five"],
            five_error=0.015 + 0.5 / face["size"],
            rotation=nearest_rotation((1 - say) * opentrack + say * mediapipe),
            rotation_error=np.radians(0.7) + 0.4 * spread,
        )

    def _irises(self, face: dict, surface: np.ndarray, trust: float) -> np.ndarray:
        """(10, 3). Without a trusted teacher, each is in the middle of its eye."""
        teacher = face["mediapipe_meshes"].mean(axis=0)
        irises = teacher.copy()
        closer_say = 0.5 * ramp(face["size"], 50, 100)
        for eye, iris, closer in zip(EYES, IRISES, face["iris_centres"], strict=True):
            middle, seen = surface[list(eye)].mean(axis=0), teacher[iris[0], :2]
            seen = seen + closer_say * np.clip(closer - seen, -0.015, 0.015)
            centre = np.append(middle[:2] + trust * (seen - middle[:2]), middle[2])
            irises[list(iris)] += centre - teacher[iris[0]]
        return irises[SURFACE:]

    @staticmethod
    def _openings(face: dict, ibug: np.ndarray, trust: float) -> tuple[np.ndarray, np.ndarray]:
        """Each eye's aspect ratio, and how surely it is shut. Both teachers leave lids ajar."""
        ours = aspect_ratios(ibug)
        theirs = 1.25 * aspect_ratios(face["mediapipe_meshes"].mean(axis=0)) - 0.05
        ratios = np.maximum(ours + 0.5 * trust * (theirs - ours), 0.01)
        shut = ramp(face["eye_states"][:, SHUT], 0.65, 0.93) * ramp(ratios, 0.18, 0.1)
        return ratios * (1 - 0.9 * shut), shut

    def _expressions(self, face, mesh, rotation, ratios, shut, trust) -> np.ndarray:
        frontal_fit = mesh @ rotation
        points = face["mediapipe_meshes"].mean(axis=0) if trust > 0.3 else frontal_fit
        scores = self._blendshapes(100 * points[:, :2] + 128)
        frontal = ramp(degrees_turned(rotation), 40, 20)
        for eye, side in enumerate(("Right", "Left")):
            blink, wide = (MESH.expressions.index(name + side) for name in ("eyeBlink", "eyeWide"))
            scores[blink] = max(scores[blink], 0.95 * shut[eye])
            scores[wide] = max(scores[wide], frontal * ramp(ratios[eye], 0.38, 0.6))
        return scores

    @staticmethod
    def _uncovered(face: dict, facing: np.ndarray, given_error: float) -> np.ndarray:
        """(68,): 1 where nothing covers a point, 0 where something does, and NaN in doubt."""
        uncovered = np.where(face["accurate_confidence"] > 0.7, 1.0, np.nan)
        uncovered[:JAW] = np.where(face["accurate_confidence"][:JAW] > 0.4, 1.0, np.nan)
        if given_error == GIVEN_ERRORS["aflw-train"]:
            uncovered = 1.0 - face["given_occluded"]
        for eye, covered in zip(IBUG_EYES, face["eye_states"][:, COVERED], strict=True):
            judged = 1.0 if covered < 0.1 else 0.0 if covered > 0.7 else np.nan
            in_view = (
                face["size"] > 35 and facing[list(eye)].mean() > 0.3 and facing[NOSE_TIP] > 0.7
            )
            uncovered[list(eye)] = judged if in_view or judged == 1 else np.nan
        return uncovered


def in_pixels(labels: arrays.Table, faces: arrays.Table) -> arrays.Table:
    frames = Similarity(*to_complex(faces["frame"]).T)
    mesh, ibug = labels["mesh"], frames.apply(labels["ibug"])
    depth = mesh[..., 2:] * frames.sizes[:, None, None]
    own_frames = frames_of(ibug)
    table = {
        **labels,
        "frame": to_points(np.column_stack([own_frames.centres, own_frames.axes])),
        "ibug": ibug,
        "five": frames.apply(labels["five"]),
        "mesh": np.concatenate([frames.apply(mesh[..., :2]), depth], axis=2),
        "rotation": roll_matrices(frames) @ labels["rotation"],
        "box": faces["box"],
    }
    return {name: np.float32(values) for name, values in table.items()} | {"jpeg": faces["jpeg"]}


def collected_sets(pack: Path) -> dict[str, arrays.Table]:
    paths = sorted(pack.glob("collected/*.npz"))
    return {
        path.stem: upright(arrays.load(path) | arrays.load(pack / "eye_states" / path.name))
        for path in paths
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teachers", type=Path, help="the folder of teachers")
    parser.add_argument("pack", type=Path, help="the folder that collect.py wrote")
    options = parser.parse_args()
    sets = collected_sets(options.pack)
    sample = arrays.joined([arrays.rows_of(faces, slice(2500)) for faces in sets.values()])
    sample = arrays.rows_of(sample, np.random.default_rng(0).permutation(len(sample["size"])))
    labeller = Labeller(arrays.load(options.pack / "head.npz"), sample, options.teachers)
    arrays.save(options.pack / "model.npz", vars(labeller.model))
    for name, faces in sets.items():
        labels = for_each_row(
            partial(labeller, faces, GIVEN_ERRORS.get(name, 1)), len(faces["size"])
        )
        kept = [i for i, label in enumerate(labels) if label]
        table = in_pixels(arrays.stacked([labels[i] for i in kept]), arrays.rows_of(faces, kept))
        arrays.save(options.pack / "faces" / f"{name}.npz", table)
        print(f"{name}: {len(kept)} of {len(labels)} faces", flush=True)


if __name__ == "__main__":
    main()
