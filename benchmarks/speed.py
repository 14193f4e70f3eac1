"""Time on one thread beside YuNet, dlib and MediaPipe, and the plot of accuracy against time."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from accuracy import LEVELS, PAGE, detectors, precisions
from common import DOCS, arguments, processor, publish, side_by_side
from matplotlib.figure import Figure
from peers import Dlib

from facepin import Finder, datasets
from facepin.media.images import load

# Each line on standard input asks for one pass over the portraits.
MEDIAPIPE = """
import sys, numpy, mediapipe
portraits = numpy.load(sys.argv[1])
mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True)
for _ in sys.stdin:
    print(sum(bool(mesh.process(rgb).multi_face_landmarks) for rgb in portraits), flush=True)
"""


def rows_against(work: str, times: dict[str, float], ours: str = "facepin") -> list[list[str]]:
    return [
        [work, f"{times[ours]:.2f} ms", peer, f"{time:.2f} ms", f"{time / times[ours]:.1f}x"]
        for peer, time in times.items()
        if not peer.startswith("facepin")
    ]


def detection(data: Path, peers: Path) -> list[list[str]]:
    photos = [cv2.imread(str(i.path)) for i in datasets.read(data / "wider-val-sample").images]
    small = [cv2.resize(photo, (640, 480), interpolation=cv2.INTER_AREA) for photo in photos]
    return [
        *rows_against("Detection, WIDER FACE's photos", side_by_side(detectors(peers), photos)),
        *rows_against("Detection, the same at 640 x 480", side_by_side(detectors(peers), small, 5)),
    ]


def landmarks(data: Path) -> list[list[str]]:
    dlib, cases = Dlib(), []
    fast, accurate = Finder(threads=1), Finder(landmarker="accurate", threads=1)
    for image in datasets.read(data / "300w-common").images[:300]:
        rgb = load(image.path).rgb
        if (theirs := dlib.detect(rgb, 0)) and len(ours := fast.find(rgb)):
            cases.append((rgb, ours.boxes[:1], theirs[0]))
    calls = {
        "facepin": lambda case: fast.find(case[0], boxes=case[1]),
        "facepin accurate": lambda case: accurate.find(case[0], boxes=case[1]),
        "dlib's predictor": lambda case: dlib.predict(case[0], case[2]),
    }
    times = side_by_side(calls, cases, 7)
    return [
        *rows_against("68 points for a box, `fast`", times),
        *rows_against("68 points for a box, `accurate`", times, "facepin accurate"),
    ]


def portraits(data: Path, python: Path | None) -> list[list[str]]:
    photos = np.array([load(path).rgb for path in sorted((data / "imm").glob("*.jpg"))[::2]])
    finder, dlib = Finder(threads=1), Dlib()
    calls = {
        "facepin": lambda _: [finder.find(rgb) for rgb in photos],
        "dlib": lambda _: [dlib(rgb) for rgb in photos],
    }
    with tempfile.TemporaryDirectory() as scratch:
        if python:
            np.save(stack := Path(scratch) / "portraits.npy", photos)
            pipes = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.DEVNULL,
            }
            worker = subprocess.Popen([python, "-c", MEDIAPIPE, stack], bufsize=0, **pipes)
            calls["MediaPipe Face Mesh"] = partial(ask, worker)
        times = side_by_side(calls, [None], 5)
    work = "A 640 x 480 portrait, default settings"
    return rows_against(work, {name: time / len(photos) for name, time in times.items()})


def ask(worker: subprocess.Popen, _: None) -> int:
    worker.stdin.write(b"\n")
    return int(worker.stdout.readline())


def plot(data: Path, peers: Path) -> None:
    images = datasets.read(data / "wider-val-sample").images
    photos = [cv2.imread(str(image.path)) for image in images[::3]]
    curves, sizes = {}, (8, 12, 20, 32)
    for min_face in sizes:
        systems = detectors(peers, min_face)
        for name, time in side_by_side(systems, photos).items():
            curves.setdefault(name, []).append([time, *precisions(systems[name], images)])
    figure = Figure(figsize=(9, 3), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 3, sharex=True), start=1):
        for name, curve in curves.items():
            axes.semilogx(*np.array(curve).T[[0, column]], marker="o", label=name)
        axes.set(title=f"WIDER FACE {LEVELS[column - 1]}", xlabel="ms a photo, one thread")
        axes.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("average precision")
    figure.axes[0].legend()
    figure.savefig(DOCS / "accuracy-against-time.png", dpi=110)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    cv2.setNumThreads(1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # MediaPipe has no option for threads
    table = detection(options.data, options.peers) + landmarks(options.data)
    table += portraits(options.data, options.mediapipe_python)
    publish(
        PAGE, "speed", [f"Work, on {processor()}", "facepin", "Peer", "Its time", "Ratio"], table
    )
    plot(options.data, options.peers)
