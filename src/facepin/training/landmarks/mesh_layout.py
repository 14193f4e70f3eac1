"""Which of the mesh's points play which part."""

from facepin.schemes import Scheme

MESH = Scheme.load("mesh")
SURFACE = 468
"""The number of points on the skin; the irises follow."""


def _other_side(name: str) -> str:
    return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")


EXPRESSION_MIRROR = tuple(MESH.expressions.index(_other_side(name)) for name in MESH.expressions)
"""The expression that each becomes in a flipped picture."""

EYES = MESH.groups["right_eye"], MESH.groups["left_eye"]
"""Each from its outer corner, along the upper lid to its inner corner, and back along the lower."""
IRISES = tuple(
    (*MESH.groups[f"{side}_pupil"], *MESH.groups[f"{side}_iris"]) for side in ("right", "left")
)
"""Each centre, then its rim; the left one's in the order of the right one's mirror image."""

INNER_68 = (
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 81, 13, 311, 308, 402, 14, 178),
)
"""The points nearest to iBUG's, from the brows on."""
JAW_68 = (127, 234, 132, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 361, 454, 356)
"""And those nearest to its jaw's."""
_RIGHT_SKIN = (104, 223, 230, 143, 117, 123, 205, 192, 216, 211, 48, 217, 55, 46)
ANCHORS = (
    *INNER_68,
    *MESH.groups["face"][::2],
    *_RIGHT_SKIN,
    *(MESH.mirror[point] for point in _RIGHT_SKIN if MESH.mirror),
    *(151, 200),
    *(iris[0] for iris in IRISES),
)
"""The points that the network locates. The rest are weighted sums of these."""
