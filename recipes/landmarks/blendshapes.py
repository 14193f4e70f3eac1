"""MediaPipe's expression scores for a mesh."""

from pathlib import Path

import numpy as np

from benchmarks.peers import one_thread_session
from facepin.training.landmarks.mesh_layout import EXPRESSION_MIRROR
from recipes.landmarks.teachers import MESH, MIRROR

_OUTLINES = "face outer_lips inner_lips right_eye left_eye right_brow left_brow".split()  # noqa: SIM905
# The network reads the outlines, the irises and the ridge of the nose, in the mesh's order.
_READ = sorted(
    {point for name in _OUTLINES for point in MESH.groups[name]}
    | {1, 4, 5, 6, 8, 168, 195, 197, *range(468, 478)}
)


class Blendshapes:
    def __init__(self, teachers: Path) -> None:
        self._session = one_thread_session(teachers / "face_blendshapes.onnx")
        self._input = self._session.get_inputs()[0].name

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(478, 2) upright points to (51,). The network favours one side, so it sees both."""
        mirrored = self._scores(points[MIRROR] * (-1, 1))[list(EXPRESSION_MIRROR)]
        return (self._scores(points) + mirrored) / 2

    def _scores(self, points: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self._input: np.float32(points[None, _READ])})[0][1:]
