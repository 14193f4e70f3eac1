"""Other projects' networks, asked about one face. Each looks at a crop and at its mirror image."""

from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.peers import one_thread_session
from facepin import Scheme
from facepin.geometry import Similarity, to_complex
from facepin.media.picture import Picture

MESH = Scheme.load("mesh")
MIRROR = list(MESH.mirror)
EYE_CORNERS = (33, 133), (362, 263)  # the subject's right eye, then left, each from the left


def square(centre: complex, axis: complex) -> Similarity:
    return Similarity(np.array([centre], np.complex64), np.array([axis], np.complex64))


class LiteModel:
    """A MediaPipe network from a square of RGB to 3D points in its pixels."""

    def __init__(self, path: Path) -> None:
        self._interpreter = Interpreter(str(path), num_threads=1)
        self._interpreter.allocate_tensors()
        (self._input,) = self._interpreter.get_input_details()
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, picture: Picture, region: Similarity, output: int, flip: bool) -> np.ndarray:
        """(K, 3) points in the picture's pixels."""
        side = int(self._input["shape"][1])
        crop = picture.crops(region, side)[:, :, :: -1 if flip else 1]
        self._interpreter.set_tensor(self._input["index"], crop / np.float32(255))
        self._interpreter.invoke()
        points = self.last_output(output).reshape(-1, 3) / side
        flat = (points[:, :2] - 0.5) * (-1 if flip else 1, 1)
        return np.column_stack([region.apply(flat)[0], points[:, 2] * region.sizes[0]])

    def last_output(self, output: int) -> np.ndarray:
        return self._interpreter.get_tensor(self._outputs[output])


class Teachers:
    def __init__(self, folder: Path) -> None:
        self._mesh = LiteModel(folder / "face_landmarks_detector.tflite")
        self._iris = LiteModel(folder / "iris_landmark.tflite")
        self._pose = one_thread_session(folder / "head-pose-0.4-small-int8.onnx")

    def __call__(self, picture: Picture, frame: Similarity) -> dict[str, np.ndarray]:
        meshes, presence = self.meshes(picture, frame)
        return {
            "mediapipe_meshes": meshes,
            "mediapipe_presence": presence,
            "iris_centres": self.iris_centres(picture, meshes.mean(axis=0)),
            "opentrack_rotations": self.rotations(picture, frame),
        }

    def meshes(self, picture: Picture, frame: Similarity) -> tuple[np.ndarray, np.ndarray]:
        """(2, 478, 3) points and (2,) presence logits, after a first look that places the crop."""
        rough = self._mesh(picture, frame @ square(-0.08j, 1.75), 0, flip=False)
        upright = frame.inverse().apply(rough[:, :2])[0]
        low, high = upright.min(axis=0), upright.max(axis=0)
        region = frame @ square(complex(*(low + high) / 2), 1.5 * (high - low).max())
        meshes, presence = [], []
        for flip in (False, True):
            mesh = self._mesh(picture, region, 0, flip)
            meshes.append(mesh[MIRROR] if flip else mesh)
            presence.append(self._mesh.last_output(1).item())
        return np.float32(meshes), np.float32(presence)

    def iris_centres(self, picture: Picture, mesh: np.ndarray) -> np.ndarray:
        """(2, 2), from a closer look at each eye, which the network wants to see as a right one."""
        centres = []
        for corners, flip in zip(EYE_CORNERS, (False, True), strict=True):
            start, end = to_complex(mesh[list(corners), :2])
            region = square((start + end) / 2, 2.3 * (end - start) + 1e-3)
            centres.append(self._iris(picture, region, 1, flip)[0, :2])
        return np.float32(centres)

    def rotations(self, picture: Picture, frame: Similarity) -> np.ndarray:
        """(4, 3, 3), in the picture's axes: both ways at two sizes of the head's own box."""
        box = self._ask_pose(picture, frame @ square(-0.2j, 1.7), flip=False)[1]
        low, high = box.reshape(2, 2) / 2
        head = frame @ square(-0.2j, 1.7) @ square(complex(*(low + high) / 2), (high - low).max())
        roll = cv2.Rodrigues(np.array([0.0, 0.0, np.angle(frame.axes[0])]))[0]
        looks = [(zoom, flip) for zoom in (1.05, 1.2) for flip in (False, True)]
        found = [self._ask_pose(picture, head @ square(0, zoom), flip)[0] for zoom, flip in looks]
        return np.float32(roll @ np.array(found))

    def _ask_pose(self, picture: Picture, region: Similarity, flip: bool):
        grey = cv2.cvtColor(picture.crops(region, 129)[0], cv2.COLOR_RGB2GRAY)
        scaled = grey[None, None, :, :: -1 if flip else 1] / np.float32(255) - 0.5
        (quaternion,), (box,) = self._pose.run(["quat", "box"], {"x": scaled})
        axis, cosine = quaternion[:3].astype(float), quaternion[3]
        sine = np.linalg.norm(axis) + 1e-9
        turn = axis / sine * 2 * np.arctan2(sine, cosine)
        return cv2.Rodrigues(turn * (1, -1, -1) if flip else turn)[0], box
