"""Rebuild the `mesh` scheme from MediaPipe's canonical face model, whose order it keeps.

python -m recipes.landmarks.scheme canonical_face_model.obj src/facepin/schemes/mesh.json
"""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from facepin import Scheme
from recipes.landmarks.obj import read_rows, read_vertices

IRIS_MIRROR = [473, 476, 475, 474, 477, 468, 471, 470, 469, 472]
# Each is in the order of a polygon. A left outline is the mirror image of the right one.
RIGHT_OUTLINES = {
    "eye": [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7],
    "brow": [70, 63, 105, 66, 107, 55, 65, 52, 53, 46],
    "iris": [469, 470, 471, 472],
}
# The right half of each, from the middle of its top to the middle of its bottom.
HALF_OUTLINES = {
    "face": [
        *(10, 109, 67, 103, 54, 21, 162, 127, 234, 93),
        *(132, 58, 172, 136, 150, 149, 176, 148, 152),
    ],
    "outer_lips": [0, 37, 39, 40, 185, 61, 146, 91, 181, 84, 17],
    "inner_lips": [13, 82, 81, 80, 191, 78, 95, 88, 178, 87, 14],
}
LINES = {"nose_bridge": [168, 6, 197, 195, 5, 4], "nose_base": [64, 98, 97, 2, 326, 327, 294]}
SINGLE = {"nose_tip": [4], "chin": [152], "right_pupil": [468], "left_pupil": [473]}
FIVE = [[33, 160, 158, 133, 153, 144], [362, 385, 387, 263, 373, 380], [4], [61], [291]]
EXPRESSIONS = """browDown* browInnerUp browOuterUp* cheekPuff cheekSquint* eyeBlink* eyeLookDown*
eyeLookIn* eyeLookOut* eyeLookUp* eyeSquint* eyeWide* jawForward jawLeft jawOpen jawRight mouthClose
mouthDimple* mouthFrown* mouthFunnel mouthLeft mouthLowerDown* mouthPress* mouthPucker mouthRight
mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper mouthSmile* mouthStretch*
mouthUpperUp* noseSneer*"""


def expression_names() -> tuple[str, ...]:
    names = []
    for name in EXPRESSIONS.split():
        names += [name[:-1] + "Left", name[:-1] + "Right"] if name.endswith("*") else [name]
    return tuple(names)


def mesh_scheme(canonical: Path) -> Scheme:
    vertices = read_vertices(canonical)
    gaps = np.linalg.norm(vertices[:, None] - vertices * (-1, 1, 1), axis=2)
    mirror = gaps.argmin(axis=1).tolist() + IRIS_MIRROR
    corners = np.array([[c.split("/") for c in row] for row in read_rows(canonical, "f")], int) - 1
    uv = np.empty((len(vertices), 2))
    uv[corners[..., 0]] = np.array(read_rows(canonical, "vt"), float)[corners[..., 1]]
    uv[:, 1] = 1 - uv[:, 1]  # from the top, as in MediaPipe's own geometry data

    outlines = {}
    for name, half in HALF_OUTLINES.items():
        outlines[name] = half + [mirror[i] for i in half[-2:0:-1]]
    for name, right in RIGHT_OUTLINES.items():
        outlines[f"right_{name}"], outlines[f"left_{name}"] = right, [mirror[i] for i in right]
    paths = [[*outline, outline[0]] for outline in outlines.values()] + list(LINES.values())
    return Scheme(
        name="mesh",
        points=tuple(map(str, range(len(mirror)))),
        mirror=tuple(mirror),
        groups={name: tuple(group) for name, group in (outlines | LINES | SINGLE).items()},
        edges=tuple(edge for path in paths for edge in pairwise(path)),
        five=tuple(map(tuple, FIVE)),
        expressions=expression_names(),
        triangles=tuple(map(tuple, corners[..., 0].tolist())),
        uv=tuple(map(tuple, uv.round(6).tolist())),
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    entries = mesh_scheme(Path(sys.argv[1])).to_dict().items()
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries if key != "name")
    Path(sys.argv[2]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
