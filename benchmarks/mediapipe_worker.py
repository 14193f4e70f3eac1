"""MediaPipe, in an environment of its own. Each line on standard input asks for one pass.

    mediapipe_worker.py still PICTURES.npy
    mediapipe_worker.py tracked PICTURES.npy face_landmarker.task
    mediapipe_worker.py results face_landmarker.task    (each line is then a photo's path)

`still` is Face Mesh. The others are Face Landmarker, with expressions and the head's matrix.
"""

import itertools
import json
import sys

import cv2
import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

FLIP_Y_AND_Z = np.outer([1, -1, -1], [1, -1, -1])


def face_landmarker(task: str, **options):
    outputs = {"output_face_blendshapes": True, "output_facial_transformation_matrixes": True}
    settings = vision.FaceLandmarkerOptions(BaseOptions(task), **outputs, **options)
    return vision.FaceLandmarker.create_from_options(settings)


def image(rgb: np.ndarray):
    return mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)


def still(pictures: str):
    mesh, stack = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True), np.load(pictures)
    return lambda _: sum(bool(mesh.process(rgb).multi_face_landmarks) for rgb in stack)


def tracked(pictures: str, task: str):
    landmarker = face_landmarker(task, running_mode=vision.RunningMode.VIDEO)
    stack, milliseconds = np.load(pictures), itertools.count(0, 40)
    return lambda _: sum(
        len(landmarker.detect_for_video(image(rgb), next(milliseconds)).face_landmarks)
        for rgb in stack
    )


def results(task: str):
    landmarker = face_landmarker(task, num_faces=3)

    def faces_in(path: str) -> dict:
        rgb = np.ascontiguousarray(cv2.imread(path)[..., ::-1])
        found, (height, width) = landmarker.detect(image(rgb)), rgb.shape[:2]
        shares = [(point.x, point.y) for mesh in found.face_landmarks for point in mesh]
        matrices = np.reshape(found.facial_transformation_matrixes, (-1, 4, 4))
        return {
            "landmarks": (np.reshape(shares, (-1, 478, 2)) * (width, height) - 0.5).tolist(),
            "rotations": (matrices[:, :3, :3] * FLIP_Y_AND_Z).tolist(),
        }

    return faces_in


if __name__ == "__main__":
    answer = {"still": still, "tracked": tracked, "results": results}[sys.argv[1]](*sys.argv[2:])
    for line in sys.stdin:
        print(json.dumps(answer(line.rstrip("\n"))), flush=True)
