"""Whether each of the mesh's expression scores rises when ICT-FaceKit's head makes that expression.

The head is coloured from portraits that were not trained on, and rendered. Prints a table.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

from facepin import Finder
from facepin.media.images import load
from facepin.training.landmarks.mesh_layout import EXPRESSION_MIRROR, MESH
from recipes.landmarks.head import ICT_HEAD, ict_names
from recipes.landmarks.obj import read_polygons, read_vertices

# Ranges of ICT-FaceKit's vertices. Those after the eyeballs, left and right, are see-through.
TEETH, EYEBALLS = slice(17039, 21451), (slice(21451, 23021), slice(23021, 24591))
MOUTH, IVORY, WHITE, IRIS = (70, 25, 25), (205, 195, 175), (200, 190, 185), (55, 40, 30)
LOOKS = {"Up": (-20, 0), "Down": (20, 0), "In": (0, 30), "Out": (0, -30)}  # degrees, left eye
IRIS_RADIUS = 0.58  # centimetres
SIDE, PIXELS_PER_CENTIMETRE, PORTRAITS = 640, 22, 4


class Head:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.neutral = read_vertices(folder / "generic_neutral_mesh.obj")
        polygons = read_polygons(folder / "generic_neutral_mesh.obj")
        self._quads = np.array([(p * 2)[:4] for p in polygons if max(p) < EYEBALLS[1].stop])
        indices = json.loads((folder / "vertex_indices.json").read_bytes())
        self._landmarks = self.neutral[indices["idx_to_landmark_verts"], :2]

    def making(self, expression: str) -> np.ndarray:
        # Closing the mouth is defined against an open jaw.
        names = ict_names(expression) + ["jawOpen"] * (expression == "mouthClose")
        shapes = (read_vertices(self._folder / f"{name}.obj") for name in names)
        vertices = self.neutral + sum(shape - self.neutral for shape in shapes)
        if expression.startswith("eyeLook"):  # its shapes move only the lids
            is_left, way = expression.endswith("Left"), expression.removeprefix("eyeLook")
            pitch, yaw = next(turn for name, turn in LOOKS.items() if way.startswith(name))
            turn = Rotation.from_euler("xy", [pitch, yaw if is_left else -yaw], degrees=True)
            eyeball = EYEBALLS[0 if is_left else 1]
            centre = (vertices[eyeball].min(axis=0) + vertices[eyeball].max(axis=0)) / 2
            vertices[eyeball] = centre + turn.apply(vertices[eyeball] - centre)
        return vertices

    def colours(self, portrait: np.ndarray, points: np.ndarray) -> np.ndarray:
        """For each vertex, from a frontal portrait and its 68 points."""
        to_portrait = RBFInterpolator(self._landmarks, points, smoothing=0.01)
        places = np.float32(to_portrait(self.neutral[:ICT_HEAD, :2]))[None]
        colours = np.full((len(self.neutral), 3), MOUTH, float)
        colours[:ICT_HEAD] = cv2.remap(portrait, places, None, cv2.INTER_LINEAR)[0]
        colours[TEETH] = IVORY
        for eyeball in EYEBALLS:
            flat = self.neutral[eyeball, :2]
            from_pupil = np.linalg.norm(flat - flat[self.neutral[eyeball, 2].argmin()], axis=1)
            colours[eyeball] = np.where(from_pupil[:, None] < IRIS_RADIUS, IRIS, WHITE)
        return colours

    def rendered(self, vertices: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """By the painter's algorithm."""
        quads = self._quads[np.argsort(-vertices[self._quads, 2].mean(axis=1))]
        corners = np.int32(vertices[quads, :2] * PIXELS_PER_CENTIMETRE + SIDE / 2)
        canvas = np.full((SIDE, SIDE, 3), 120, np.uint8)
        for quad, colour in zip(corners, colours[quads].mean(axis=1).tolist(), strict=True):
            cv2.fillConvexPoly(canvas, quad, colour)
        return cv2.resize(canvas, None, None, 0.5, 0.5, cv2.INTER_AREA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("ict", type=Path, help="ICT-FaceKit's folder FaceXModel")
    options = parser.parse_args()
    head, mesher, finder = Head(options.ict), Finder(landmarker="mesh"), Finder()
    portraits = [load(p).rgb for p in sorted(options.data.glob("imm/*-1[mf].jpg"))[-PORTRAITS:]]
    skins = [head.colours(portrait, finder.find(portrait).landmarks[0]) for portrait in portraits]

    def scores(vertices: np.ndarray) -> np.ndarray:
        pictures = (head.rendered(vertices, colours) for colours in skins)
        return np.mean([mesher.find(picture).expressions[0] for picture in pictures], axis=0)

    at_rest = scores(head.neutral)
    print("| Expression | Its score's rise | The other side's |\n| --- | --- | --- |")
    for own, (name, other) in enumerate(zip(MESH.expressions, EXPRESSION_MIRROR, strict=True)):
        rises = scores(head.making(name)) - at_rest
        print(f"| `{name}` | {rises[own]:.2f} | {f'{rises[other]:.2f}' * (other != own)} |")


if __name__ == "__main__":
    main()
