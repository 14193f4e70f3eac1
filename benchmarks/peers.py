"""The peers, each used as a careful user would use it, on one thread."""

import importlib.util
import os
from pathlib import Path

import cv2
import numpy as np

_OVERLAP, _STRIDES = 0.45, (8, 16, 32)


class YuNet:
    """YuNet-n on ONNX Runtime, where it is quicker than on OpenCV."""

    def __init__(self, model: Path | str, threshold: float = 0.5) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session, self._threshold = onnxruntime.InferenceSession(model, options), threshold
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
