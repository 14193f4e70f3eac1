"""The peers, each used as a careful user would use it, on one thread."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np

_OVERLAP, _STRIDES = 0.45, (8, 16, 32)


def one_thread_session(model: Path | str | bytes):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options)


class YuNet:
    """YuNet-n on ONNX Runtime, where it is quicker than on OpenCV."""

    def __init__(self, model: Path | str, threshold: float = 0.5) -> None:
        self._session, self._threshold = one_thread_session(model), threshold
        self._names = [
            f"{k}_{stride}" for stride in _STRIDES for k in ("cls", "obj", "bbox", "kps")
        ]

    def __call__(self, bgr: np.ndarray) -> np.ndarray:
        """Rows as OpenCV gives them: x, y, width, height, five points, score."""
        bgr = cv2.copyMakeBorder(bgr, 0, -bgr.shape[0] % 32, 0, -bgr.shape[1] % 32, 0)
        outputs, found = self._session.run(self._names, {"input": cv2.dnn.blobFromImage(bgr)}), []
        for level, stride in enumerate(_STRIDES):
            kind, presence, box, points = (out[0] for out in outputs[4 * level : 4 * level + 4])
            scores = (kind * presence)[:, 0]
            kept = np.flatnonzero(scores >= self._threshold**2)
            cells = np.stack(divmod(kept, bgr.shape[1] // stride)[::-1], axis=1)
            sizes = np.exp(box[kept, 2:])
            shapes = [cells + box[kept, :2] - sizes / 2, sizes, points[kept] + np.tile(cells, 5)]
            found.append(np.column_stack([np.hstack(shapes) * stride, np.sqrt(scores[kept])]))
        rows = np.concatenate(found)
        return rows[np.asarray(cv2.dnn.NMSBoxes(rows[:, :4], rows[:, 14], 0, _OVERLAP), int)]

    def boxes(self, bgr: np.ndarray, scale: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        rows = self(bgr if scale == 1 else cv2.resize(bgr, None, fx=scale, fy=scale))
        return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]) / scale, rows[:, 14]


class Scrfd:
    """SCRFD with five points. Its file takes 640 x 640; `model` may be an edited copy's content."""

    def __init__(self, model: Path | bytes, threshold: float, overlap: float = _OVERLAP) -> None:
        self._session = one_thread_session(model)
        self._threshold, self._overlap = threshold, overlap

    def __call__(self, bgr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, 7, 2): each box's two corners, then its five points; and (N,) scores."""
        blob = cv2.dnn.blobFromImage(bgr, 1 / 128, mean=(127.5,) * 3, swapRB=True)
        outputs, shapes, scores = self._session.run(None, {"images": blob}), [], []
        for level, stride in enumerate(_STRIDES):
            score, edges, points = (output[0] for output in outputs[level::3])
            kept = np.flatnonzero(score > self._threshold)
            cells = np.stack(divmod(kept // 2, bgr.shape[1] // stride)[::-1], axis=1)  # 2 anchors
            offsets = np.hstack([edges[kept] * (-1, -1, 1, 1), points[kept]]).reshape(-1, 7, 2)
            shapes.append((offsets + cells[:, None]) * stride)
            scores.append(score[kept, 0])
        shapes, scores = np.concatenate(shapes), np.concatenate(scores)
        rectangles = np.hstack([shapes[:, 0], shapes[:, 1] - shapes[:, 0]])
        best = np.asarray(cv2.dnn.NMSBoxes(rectangles, scores, 0, self._overlap), int)
        return shapes[best], scores[best]

    def boxes(self, bgr: np.ndarray, side: int = 640) -> tuple[np.ndarray, np.ndarray]:
        scale = side / max(bgr.shape)
        small = cv2.resize(bgr, None, fx=scale, fy=scale)
        below, right = side - small.shape[0], side - small.shape[1]
        shapes, scores = self(cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT))
        return shapes[:, :2].reshape(-1, 4) / scale, scores


class MediaPipe:
    """`mediapipe_worker.py`, run by another Python with these `arguments`."""

    def __init__(self, python: Path, *arguments: Path | str) -> None:
        command = [python, Path(__file__).with_name("mediapipe_worker.py"), *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._worker = subprocess.Popen(command, text=True, **pipes)

    def __call__(self, request: object = ""):
        print(request, file=self._worker.stdin, flush=True)
        return json.loads(self._worker.stdout.readline())


class Dlib:
    """The HOG detector, without upsampling, and the 68-point predictor."""

    def __init__(self) -> None:
        import dlib

        folder = Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
        self.detect = dlib.get_frontal_face_detector()
        self.predict = dlib.shape_predictor(str(folder / "shape_predictor_68_face_landmarks.dat"))

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        shapes = [self.predict(rgb, box).parts() for box in self.detect(rgb, 0)]
        return np.reshape(
            [[(point.x, point.y) for point in shape] for shape in shapes], (-1, 68, 2)
        )
