"""The peer of benchmarks/archives.py: YuNet over a folder, as a careful OpenCV user would run it.

python yunet_script.py MODEL FOLDER OUT.jsonl SCALE opencv|onnxruntime
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import cv2
import numpy as np

MODEL, FOLDER, OUT, SCALE, ENGINE = sys.argv[1:]
THRESHOLD, OVERLAP, STRIDES = 0.5, 0.3, (8, 16, 32)


def start():
    global detect
    cv2.setNumThreads(1)
    detect = with_opencv() if ENGINE == "opencv" else with_onnxruntime()


def with_opencv():
    detector = cv2.FaceDetectorYN.create(MODEL, "", (320, 320), THRESHOLD, OVERLAP)

    def run(image):
        detector.setInputSize(image.shape[1::-1])
        rows = detector.detect(image)[1]
        return np.empty((0, 15)) if rows is None else rows

    return run


def with_onnxruntime():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(MODEL, options)
    names = [f"{kind}_{stride}" for stride in STRIDES for kind in ("cls", "obj", "bbox", "kps")]

    def run(image):
        image = cv2.copyMakeBorder(image, 0, -image.shape[0] % 32, 0, -image.shape[1] % 32, 0)
        outputs, found = session.run(names, {"input": cv2.dnn.blobFromImage(image)}), []
        for level, stride in enumerate(STRIDES):
            kind, presence, box, points = (out[0] for out in outputs[4 * level : 4 * level + 4])
            scores = np.sqrt(kind * presence)[:, 0]
            kept = np.flatnonzero(scores >= THRESHOLD)
            cells = np.stack(divmod(kept, image.shape[1] // stride)[::-1], axis=1)
            sizes = np.exp(box[kept, 2:])
            shapes = [cells + box[kept, :2] - sizes / 2, sizes, points[kept] + np.tile(cells, 5)]
            found.append(np.column_stack([np.hstack(shapes) * stride, scores[kept]]))
        rows = np.concatenate(found)
        return rows[np.asarray(cv2.dnn.NMSBoxes(rows[:, :4], rows[:, 14], 0, OVERLAP), int)]

    return run


def line(path):
    scale = float(SCALE)
    reduction = 2 if scale <= 0.5 else 1
    image = cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2 if reduction == 2 else cv2.IMREAD_COLOR)
    rows = detect(cv2.resize(image, None, fx=scale * reduction, fy=scale * reduction)).astype(float)
    rows[:, 2:4] += rows[:, :2]
    rows[:, :14] /= scale
    faces = [{"box": r[:4], "landmarks": r[4:14], "score": r[14]} for r in rows.round(2).tolist()]
    return json.dumps({"image": path, "faces": faces}) + "\n"


if __name__ == "__main__":
    paths = sorted(map(str, Path(FOLDER).rglob("*.jpg")))
    with multiprocessing.Pool(2, start) as pool, Path(OUT).open("w") as out:
        out.writelines(pool.imap(line, paths, chunksize=16))
