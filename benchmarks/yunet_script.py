"""The peer of benchmarks/archives.py: YuNet over a folder, as a careful OpenCV user would run it.

python yunet_script.py MODEL FOLDER OUT.jsonl SCALE opencv|onnxruntime
"""

import json
import multiprocessing
import sys
from pathlib import Path

import cv2
import numpy as np
from peers import YuNet

MODEL, FOLDER, OUT, SCALE, ENGINE = sys.argv[1:]
THRESHOLD, OVERLAP = 0.5, 0.45


def start():
    global detect
    cv2.setNumThreads(1)
    detect = with_opencv() if ENGINE == "opencv" else YuNet(MODEL, THRESHOLD)


def with_opencv():
    detector = cv2.FaceDetectorYN.create(MODEL, "", (320, 320), THRESHOLD, OVERLAP)

    def run(image):
        detector.setInputSize(image.shape[1::-1])
        rows = detector.detect(image)[1]
        return np.empty((0, 15)) if rows is None else rows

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
