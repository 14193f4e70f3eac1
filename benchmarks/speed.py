"""Time on one thread beside the peers, and the plot of accuracy against time."""

import itertools
import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
from accuracy import LEVELS, PAGE, detectors, precisions
from common import DOCS, arguments, processor, processor_kind, publish, side_by_side
from matplotlib.figure import Figure
from peers import Dlib, MediaPipe

from facepin import Finder, Tracker, datasets
from facepin.media.images import load
from facepin.media.video_reader import VideoReader


def row(work: str, times: dict[str, float], ours: str, peer: str) -> list[str]:
    ratio = f"{times[peer] / times[ours]:.1f}x"
    return [f"{work}, {ours}", f"{times[ours]:.2f} ms", peer, f"{times[peer]:.2f} ms", ratio]


def detection(data: Path, peers: Path) -> list[list[str]]:
    photos = [cv2.imread(str(i.path)) for i in datasets.read(data / "wider-val-sample").images]
    small = [cv2.resize(photo, (640, 480), interpolation=cv2.INTER_AREA) for photo in photos]
    systems = detectors(peers)
    fast, yunet, accurate, scrfd = systems
    whole = side_by_side(systems, photos)
    shrunk = side_by_side({name: systems[name] for name in (fast, yunet)}, small, 5)
    return [
        row("Detection in WIDER FACE's photos", whole, fast, yunet),
        row("The same at 640 x 480", shrunk, fast, yunet),
        row("Detection in WIDER FACE's photos", whole, accurate, scrfd),
    ]


def landmarks(data: Path) -> list[list[str]]:
    dlib, cases = Dlib(), []
    fast, accurate = Finder(threads=1), Finder(landmarker="accurate", threads=1)
    for image in datasets.read(data / "300w-common").images[:300]:
        rgb = load(image.path).rgb
        if (theirs := dlib.detect(rgb, 0)) and len(ours := fast.find(rgb)):
            cases.append((rgb, ours.boxes[:1], theirs[0]))
    calls = {
        "`fast`": lambda case: fast.find(case[0], boxes=case[1]),
        "`accurate`": lambda case: accurate.find(case[0], boxes=case[1]),
        "dlib's predictor": lambda case: dlib.predict(case[0], case[2]),
    }
    times, (*ours, peer) = side_by_side(calls, cases, 7), calls
    return [row("68 points for a box", times, name, peer) for name in ours]


def time_each(calls: dict, pictures: np.ndarray) -> dict[str, float]:
    """Milliseconds a picture, of calls that each go through all `pictures`."""
    return {name: time / len(pictures) for name, time in side_by_side(calls, [""], 5).items()}


def portraits(data: Path, python: Path | None, stack: Path) -> list[list[str]]:
    photos = np.array([load(path).rgb for path in sorted((data / "imm").glob("*.jpg"))[::2]])
    np.save(stack, photos)
    finder, dlib = Finder(threads=1), Dlib()
    calls = {
        "`fast`": lambda _: [finder.find(rgb) for rgb in photos],
        "dlib": lambda _: [dlib(rgb) for rgb in photos],
    }
    if python:
        calls["MediaPipe Face Mesh"] = MediaPipe(python, "still", stack)
    times, (ours, *others) = time_each(calls, photos), calls
    return [row("A 640 x 480 portrait", times, ours, peer) for peer in others]


def tracked_mesh(data: Path, peers: Path, python: Path, stack: Path) -> list[str]:
    with VideoReader(min((data / "videos").glob("*.mpg"))) as clip:
        frames = np.array([cv2.resize(frame.pixels, (640, 480)) for frame in clip.frames()])
    frames = np.concatenate([frames, frames[::-1]])  # so that one round runs on into the next
    np.save(stack, frames)
    tracker, seconds = Tracker(Finder(landmarker="mesh", threads=1)), itertools.count(0, 0.04)
    calls = {
        "`mesh`": lambda _: [tracker.update(rgb, next(seconds)).pose for rgb in frames],
        "MediaPipe Face Landmarker": MediaPipe(
            python, "tracked", stack, peers / "face_landmarker.task"
        ),
    }
    return row("A tracked 640 x 480 frame", time_each(calls, frames), *calls)


def plot(data: Path, peers: Path) -> None:
    images = datasets.read(data / "wider-val-sample").images
    photos = [cv2.imread(str(image.path)) for image in images[::3]]
    curves, sizes = {}, (8, 12, 20, 32)
    for min_face in sizes:
        systems = dict(itertools.islice(detectors(peers, min_face).items(), 3))
        for name, time in side_by_side(systems, photos).items():
            curves.setdefault(name, []).append([time, *precisions(systems[name], images)])
    figure = Figure(figsize=(9, 3), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 3, sharex=True), start=1):
        for name, curve in curves.items():
            axes.semilogx(*np.array(curve).T[[0, column]], marker="o", label=name.strip("`"))
        axes.set(title=f"WIDER FACE {LEVELS[column - 1]}", xlabel="ms a photo, one thread")
        axes.set_xticks([2, 5, 10, 20], ["2", "5", "10", "20"])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("average precision")
    figure.axes[0].legend()
    figure.savefig(DOCS / "accuracy-against-time.png", dpi=110)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    cv2.setNumThreads(1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # MediaPipe has no option for threads
    table = detection(options.data, options.peers) + landmarks(options.data)
    with tempfile.TemporaryDirectory() as scratch:
        stack, python = Path(scratch) / "pictures.npy", options.mediapipe_python
        table += portraits(options.data, python, stack)
        if python:
            table.append(tracked_mesh(options.data, options.peers, python, stack))
    header = [f"Work, on {processor()}", "facepin", "Peer", "Its time", "Ratio"]
    publish(PAGE, f"speed-{processor_kind()}", header, table)
    plot(options.data, options.peers)
