"""Make the faces that photographs rarely show out of those that they do.

Heads are turned further by their own mesh, eyes are swapped for shut or open ones, and one side of
a face is warped by ICT-FaceKit's expressions. The labels change with the pixels.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from facepin.geometry import Similarity, similarity_matrix, to_complex, to_points
from facepin.pose import euler_angles
from facepin.training.landmarks.framing import frames_of
from facepin.training.landmarks.mesh_layout import EXPRESSION_MIRROR, EYES, IRISES, MESH, SURFACE
from recipes import arrays
from recipes.landmarks.head import HEAD_CENTRE, unit
from recipes.landmarks.morphable import IBUG, JAW, MorphableModel
from recipes.landmarks.sets import labelled_faces
from recipes.parallel import for_each_row

_MOST_TURN = 52  # degrees; past it the near cheek is stretched beyond belief
_EYE_RADII = 2.3, 1.45  # in centimetres, of the part that is swapped
_NO_WARP = "eyeBlink", "eyeLook", "jawOpen"  # these uncover what the photo does not show
_SIDEWAYS = "jawLeft", "jawRight", "mouthLeft", "mouthRight"
_FAVOURED = "mouthSmile", "browOuterUp", "browDown"


def interpolated(points: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(H, W, ...) values, linear between (N, 2) points and 0 outside their hull."""
    x, y = np.meshgrid(*(np.arange(0.5, side, 2) for side in shape[::-1]))
    coarse = LinearNDInterpolator(points, values, fill_value=0)(x, y).astype(np.float32)
    return cv2.resize(coarse, None, fx=2, fy=2)[: shape[0], : shape[1]]


def remapped(pixels: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(pixels, np.float32(x), np.float32(y), cv2.INTER_CUBIC)


class Synthesiser:
    def __init__(self, model: MorphableModel, faces: arrays.Table) -> None:
        self._model, self._faces = model, faces
        self._angles = euler_angles(faces["rotation"])
        sizes = np.linalg.norm(faces["frame"][:, 1], axis=1)
        yaws, sound = abs(self._angles[:, 0]), faces["mesh_slack"] < 0.006
        eyes_seen = (faces["uncovered"][:, 36:48] == 1).all(axis=1) & (yaws < 35) & sound
        exact = 1 + 3 * (faces["ibug_slack"].max(axis=1) == 0)
        turnable = np.interp(yaws, (5, 20, 35, 50, 65), (0.03, 0.4, 1, 1, 0))
        self._chances = {
            "turned": turnable * sound * np.interp(sizes, (45, 90), (0, 1)) * exact,
            "eyes": eyes_seen * (sizes > 55) * exact * (1 + 4 * (faces["shut"].min(axis=1) > 0.8)),
            "expressions": (yaws < 35) * sound * (sizes > 75) * exact,
        }
        donors = eyes_seen & (sizes > 80)
        self._shut_donors = np.flatnonzero(donors & (faces["shut"].min(axis=1) > 0.85))
        self._open_donors = np.flatnonzero(donors & (faces["shut"].max(axis=1) == 0))
        eye = model.mean[list(EYES[0]), :2].mean(axis=0)
        self._from_eye = np.linalg.norm((model.mean[:, :2] - eye) / _EYE_RADII, axis=1)

    def made(self, kind: str, seed: int) -> dict:
        random = np.random.default_rng([seed, *kind.encode()])
        chances = self._chances[kind]
        row = random.choice(len(chances), p=chances / chances.sum())
        face = {
            name: np.copy(values[row]) for name, values in self._faces.items() if name != "jpeg"
        }
        change = {"turned": self._turn, "eyes": self._swap_eyes, "expressions": self._express}[kind]
        pixels = change(arrays.decoded(self._faces["jpeg"][row]), face, random)
        frame = frames_of(face["ibug"][None])
        face["frame"] = to_points([frame.centres[0], frame.axes[0]])
        face["five"][:] = np.nan
        return {name: np.float32(v) for name, v in face.items()} | {
            "jpeg": arrays.encoded(pixels, 92)
        }

    def _in_picture(self, face: dict, points: np.ndarray) -> np.ndarray:
        """Points of the model's head, placed as the mean face best fits this one."""
        mean, mesh = self._model.mean, face["mesh"][:SURFACE]
        turned = (mean - mean.mean(axis=0)) @ face["rotation"].T
        scale = (turned * (mesh - mesh.mean(axis=0))).sum() / (turned**2).sum()
        return scale * (points - mean.mean(axis=0)) @ face["rotation"].T + mesh.mean(axis=0)

    def _turn(self, pixels: np.ndarray, face: dict, random) -> np.ndarray:
        yaw, _, roll = euler_angles(face["rotation"][None])[0]
        if random.random() < 0.2:
            bearing, turn = roll + random.choice([-90, 90]), random.uniform(12, 30)
        else:
            bearing = roll + 180 * (yaw < 0)
            turn = np.clip(random.triangular(45, 85, 92) - abs(yaw), 15, _MOST_TURN)
        pixels = self._facing_right(pixels, face, np.radians(bearing + random.normal(0, 10)))
        rotation = Rotation.from_euler("y", -turn, degrees=True).as_matrix()
        centre = self._in_picture(face, HEAD_CENTRE)

        # Each row of pixels slides by its depth, and what has been overtaken is hidden.
        skull_facing = -unit(self._model.skull - HEAD_CENTRE) @ face["rotation"][2]
        skin = face["mesh"][:SURFACE][self._model.facing(face["rotation"]) > -0.1]
        skull = self._in_picture(face, self._model.skull[skull_facing > 0.05])
        skull = skull[~_inside(skull[:, :2], skin[:, :2], 3)]
        head = np.vstack([skin, skull])
        side = len(pixels)
        grid = np.stack(np.meshgrid(*[np.linspace(-1, side, 25)] * 2), axis=2).reshape(-1, 2)
        backdrop = grid[~_inside(grid, head[:, :2], 0.015 * side)]
        slides = ((head - centre) @ rotation.T + centre - head)[:, 0]
        anchors = np.vstack([head[:, :2], backdrop])
        columns = np.arange(side)
        moved = columns + interpolated(anchors, np.pad(slides, (0, len(backdrop))), (side, side))
        in_sight = moved >= np.maximum.accumulate(moved, axis=1)
        x = [
            np.interp(columns, row[seen], columns[seen])
            for row, seen in zip(moved, in_sight, strict=True)
        ]

        mesh = (face["mesh"] - centre) @ rotation.T + centre
        mesh[:, 2] -= mesh[:SURFACE, 2].mean()
        face["mesh"], face["rotation"] = mesh, rotation @ face["rotation"]
        face["ibug"] = self._model.ibug_points(mesh, face["rotation"])
        hidden = self._model.mix @ self._model.facing(face["rotation"]) < 0
        face["ibug_slack"] = 0.003 + 0.02 * hidden + 0.012 * (np.arange(len(IBUG)) < JAW)
        return remapped(pixels, np.array(x), columns[:, None].repeat(side, axis=1))

    @staticmethod
    def _facing_right(pixels: np.ndarray, face: dict, bearing: float) -> np.ndarray:
        """A square round the face, rolled so that the way that it is to turn points right."""
        centre, axis = to_complex(face["frame"])
        side, spin = 2 * round(1.1 * abs(axis)), np.exp(-1j * bearing)
        shift = side / 2 * (1 + 1j) - spin * centre
        move = Similarity(np.complex64([shift]), np.complex64([spin]))
        face["mesh"][:, :2] = move.apply(face["mesh"][:, :2])[0]
        face["rotation"] = Rotation.from_euler("z", -bearing).as_matrix() @ face["rotation"]
        matrix = similarity_matrix(spin, shift)
        return cv2.warpAffine(
            pixels, matrix, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
        )

    def _swap_eyes(self, pixels: np.ndarray, face: dict, random) -> np.ndarray:
        """Open eyes are swapped for open ones too, so that a seam says nothing about the lids."""
        shutting = face["shut"].min() < 0.5 and random.random() < 0.8
        one_eye = random.random() < (0.75 if shutting or face["shut"].min() >= 0.5 else 0)
        mirrored = random.random() < 0.5
        yaw, pitch, _ = euler_angles(face["rotation"][None])[0]
        donors = random.choice(self._shut_donors if shutting else self._open_donors, 12)
        gaps = abs(self._angles[donors, :2] - (-yaw if mirrored else yaw, pitch)) @ (1, 0.5)
        donor = arrays.rows_of(self._faces, donors[gaps.argmin()])
        donor_pixels = arrays.decoded(donor["jpeg"])
        if mirrored:
            donor["mesh"] = donor["mesh"][list(MESH.mirror)]
            donor["expressions"] = donor["expressions"][list(EXPRESSION_MIRROR)]
        for eye in [random.integers(2)] if one_eye else range(2):
            pixels = self._pasted_eye(pixels, face, donor_pixels, donor, eye)
        return pixels

    def _pasted_eye(self, pixels, face: dict, donor_pixels, donor: dict, eye: int) -> np.ndarray:
        distances = self._from_eye[list(MESH.mirror[:SURFACE])] if eye else self._from_eye
        corners = [EYES[eye][0], EYES[eye][8]]
        fixed = [*np.flatnonzero((distances > 0.8) & (distances < 1.3)), *corners * 8]
        source = np.column_stack([donor["mesh"][:, :2], np.ones(len(MESH))])
        matrix = np.linalg.lstsq(source[fixed], face["mesh"][fixed, :2])[0].T
        laid = cv2.warpAffine(donor_pixels, matrix, pixels.shape[1::-1], flags=cv2.INTER_CUBIC)
        mask = np.zeros(pixels.shape[:2], np.float32)
        hull = cv2.convexHull(np.int32(face["mesh"][:SURFACE][distances < 1, :2].round()))
        cv2.fillConvexPoly(mask, hull, 1)
        mask = cv2.GaussianBlur(mask, (0, 0), 0.014 * np.linalg.norm(face["frame"][1]))[..., None]
        seam = mask * (1 - mask)
        gain = ((seam * pixels).sum(axis=(0, 1)) + 1) / ((seam * laid).sum(axis=(0, 1)) + 1)

        shares = np.pad(np.interp(distances, (0.7, 1), (1, 0)), (0, len(MESH) - SURFACE))
        shares[[*EYES[eye], *IRISES[eye]]] = 1
        face["mesh"][:, :2] += shares[:, None] * (source @ matrix.T - face["mesh"][:, :2])
        lids = list(IBUG.five[eye])
        face["ibug"][lids] = self._model.mix[lids] @ face["mesh"][:SURFACE, :2]
        side = ("Right", "Left")[eye]
        own = [name.startswith("eye") and name.endswith(side) for name in MESH.expressions]
        face["expressions"][own] = donor["expressions"][own]
        return (pixels + mask * (laid * gain - pixels)).clip(0, 255).astype(np.uint8)

    def _express(self, pixels: np.ndarray, face: dict, random) -> np.ndarray:
        names, scores = MESH.expressions, face["expressions"]
        chances = np.array(
            [(not n.startswith(_NO_WARP)) + 3 * n.startswith(_FAVOURED) for n in names]
        )
        change = np.zeros(len(names))
        for chosen in random.choice(len(names), random.integers(1, 4), p=chances / chances.sum()):
            undone = scores[chosen] > 0.4
            change[chosen] = (
                -0.7 * scores[chosen] if undone else random.uniform(0.3, 1 - scores[chosen])
            )
            if random.random() < 0.3 and names[chosen] not in _SIDEWAYS:
                change[EXPRESSION_MIRROR[chosen]] = change[chosen]
        # The lips can only be held closed against a jaw that opens.
        change[names.index("mouthClose")] *= 0.5
        change[names.index("jawOpen")] = change[names.index("mouthClose")]
        moves = np.tensordot(change, self._model.expressions, 1)
        moves = self._in_picture(face, moves) - self._in_picture(face, 0 * moves)
        face["expressions"] = (scores + change).clip(0, 1)
        face["expression_weight"] = np.where(change != 0, 4, face["expression_weight"])
        face["mesh"][:SURFACE] += moves
        face["ibug"] += self._model.mix @ moves[:, :2]

        in_sight = self._model.facing(face["rotation"]) > -0.1
        skin, centre = face["mesh"][:SURFACE][in_sight, :2], face["frame"][0]
        still = centre + 1.35 * (cv2.convexHull(np.float32(skin))[:, 0] - centre)
        flow = np.pad(moves[in_sight, :2], ((0, len(still)), (0, 0)))
        flow = interpolated(np.vstack([skin, still]), flow, pixels.shape[:2])
        y, x = np.indices(pixels.shape[:2])
        return remapped(pixels, x - flow[..., 0], y - flow[..., 1])


def _inside(points: np.ndarray, cloud: np.ndarray, margin: float) -> np.ndarray:
    """Whether each point is within `margin` of the convex hull of `cloud`."""
    planes = ConvexHull(cloud).equations
    return (points @ planes[:, :2].T + planes[:, 2]).max(axis=1) < margin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path, help="the folder that label.py wrote")
    parser.add_argument("--count", type=int, default=25_000, help="faces of each kind")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    model = MorphableModel(**arrays.load(options.pack / "model.npz"))
    taught, _ = labelled_faces(options.pack)
    synthesiser = Synthesiser(model, arrays.joined(list(taught.values())))
    for kind in ("turned", "eyes", "expressions"):
        faces = for_each_row(partial(synthesiser.made, kind), options.count)
        arrays.save(options.pack / "synthetic" / f"{kind}.npz", arrays.stacked(faces))


if __name__ == "__main__":
    main()
