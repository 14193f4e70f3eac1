"""Tracking: ids on real footage, steadiness, the range of lips and lids, and speed."""

import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from common import arguments, processor, publish
from video import RATE, talking_heads, use_one_core

import facepin
from facepin.media.video_reader import VideoReader

ROUNDS = 7
# For each clip, what happens in it and the frames that count.
CLIPS = {
    "turning": ("One man, with quick turns", range(318)),
    "driver": ("One driver from the side, backlit", range(421)),
    "stage": ("A singer between two cuts", range(82, 211)),
    "street": ("About eleven people who walk and cross", range(105)),
}

# Each line on standard input asks for one timed round.
MEDIAPIPE = """
import sys, time, numpy, mediapipe
for _ in sys.stdin:
    spent = []
    for clip in numpy.load(sys.argv[1]):
        with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1) as mesh:
            mesh.process(clip[0])
            started = time.process_time()
            found = [mesh.process(frame).multi_face_landmarks for frame in clip[1:]]
            spent.append((time.process_time() - started) / len(found))
        assert all(found)
    print(1000 * sum(spent) / len(spent), flush=True)
"""


def tracked(finder: facepin.Finder, frames: Iterable[np.ndarray], smooth=True) -> np.ndarray:
    tracker = facepin.Tracker(finder, smooth=smooth)
    return np.array([tracker.update(f, i / RATE).landmarks[0] for i, f in enumerate(frames)])


def nme(points: np.ndarray, truth: np.ndarray) -> float:
    eyes = np.linalg.norm(truth[..., 36, :] - truth[..., 45, :], axis=-1)
    return float(100 * (np.linalg.norm(points - truth, axis=-1).mean(axis=-1) / eyes).mean())


def ids(finder: facepin.Finder, data: Path) -> None:
    rows = []
    for name, (content, counted) in CLIPS.items():
        steps = {step: (facepin.Tracker(finder), Counter()) for step in (1, 2)}
        with VideoReader(data / "clips" / f"{name}.mp4") as clip:
            for i, frame in enumerate(clip.frames()):
                for step, (tracker, seen) in steps.items():
                    if i % step == 0:
                        faces = tracker.update(frame.pixels, frame.time)
                        seen.update(faces.ids.tolist() if i in counted else [])
        rows.append([f"`{name}`", content, *(len(seen) for _, seen in steps.values())])
    publish("tracking.md", "ids", ["Clip", "Shows", "Ids", "With every second frame"], rows)


def steadiness(finder: facepin.Finder, clips: np.ndarray) -> None:
    random, rows = np.random.default_rng(0), []
    for zoom, noise in [(1, 3), (1, 8), (0.3, 3), (0.3, 8)]:
        figures = []
        for clip in clips:
            shifts = ([[zoom, 0, x], [0, zoom, 0]] for x in (0, 40))
            still, moved = (
                cv2.warpAffine(clip[0], np.float32(m), (640, 480), borderMode=cv2.BORDER_REPLICATE)
                for m in shifts
            )
            frames = [
                cv2.add(base, noise * random.standard_normal(base.shape, "f"), dtype=cv2.CV_8U)
                for base in [still] * 60 + [moved] * 3
            ]
            ours = tracked(finder, frames)
            each = np.array([finder.find(frame).landmarks[0] for frame in frames[:60]])
            shakes = [
                np.linalg.norm(np.diff(p[10:60], axis=0), axis=-1).mean() for p in (each, ours)
            ]
            truth = each.mean(axis=0) + np.array([40, 0])
            figures.append([np.ptp(truth[:, 0]), *shakes, nme(ours[-1], truth)])
        width, before, after, lag = np.mean(figures, axis=0)
        shakes = [f"{before:.3f} px", f"{after:.3f} px", f"{before / after:.1f}x"]
        rows.append([f"{width:.0f} px", noise, *shakes, f"{lag:.2f}"])
    header = ["Face", "Noise", "Shake, `find`", "Shake, `Tracker`", "Less by", "NME after a jump"]
    publish("tracking.md", "steadiness", header, rows)


def travel(finder: facepin.Finder, clips: np.ndarray, data: Path) -> None:
    def gaps(points: np.ndarray, upper: list[int], lower: list[int]) -> np.ndarray:
        return np.linalg.norm(points[:, upper] - points[:, lower], axis=-1).mean(axis=1)

    def row(name: str, runs: list[list[np.ndarray]]) -> list[str]:
        kept = min(np.ptp(smooth) / np.ptp(raw) for raw, smooth in runs)
        off = max(np.abs(smooth - raw).max() / np.ptp(raw) for raw, smooth in runs)
        return [name, f"{kept:.0%}", f"{off:.0%}"]

    def lids(name: str, smooth: bool) -> np.ndarray:
        frames = facepin.track_video(data / "clips" / f"{name}.mp4", finder, smooth=smooth)
        points = np.array([frame.faces.landmarks[0] for frame in frames])
        return gaps(points, [37, 38, 43, 44], [41, 40, 47, 46])

    speech = [[gaps(tracked(finder, c, on), [62], [66]) for on in (False, True)] for c in clips]
    blinks = [[lids(name, on) for on in (False, True)] for name in ("blinks", "expressions")]
    rows = [row("Lips, in the GRID clips", speech), row("Lids, in `blinks`, `expressions`", blinks)]
    publish("tracking.md", "travel", ["Gap between", "Range kept", "Largest difference"], rows)


def tracking_milliseconds(finder: facepin.Finder, clips: np.ndarray) -> float:
    spent = []
    for clip in clips:
        tracker = facepin.Tracker(finder)
        tracker.update(clip[0], 0)
        started = time.process_time()
        counts = [len(tracker.update(frame, i / RATE)) for i, frame in enumerate(clip[1:], 1)]
        spent.append((time.process_time() - started) / len(counts))
        assert set(counts) == {1}
    return 1000 * statistics.mean(spent)


def speed(finder: facepin.Finder, clips: np.ndarray, python: Path) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    rounds = []
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, clips)
        with subprocess.Popen([python, "-c", MEDIAPIPE, file.name], text=True, **pipes) as peer:
            for _ in range(ROUNDS):
                print(file=peer.stdin, flush=True)
                rounds.append((float(peer.stdout.readline()), tracking_milliseconds(finder, clips)))
    theirs, ours = np.median(rounds, axis=0)
    row = [processor(), f"{ours:.2f} ms", f"{theirs:.2f} ms", f"{theirs / ours:.1f}x"]
    publish("tracking.md", "speed", ["Processor", "`Tracker`", "MediaPipe", "Faster by"], [row])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["ids", "steadiness", "travel", "speed"])
    options = parser.parse_args()
    use_one_core()
    finder, clips = facepin.Finder(threads=1), talking_heads(options.data)
    python = options.mediapipe_python
    parts = {
        "ids": lambda: ids(finder, options.data),
        "steadiness": lambda: steadiness(finder, clips),
        "travel": lambda: travel(finder, clips, options.data),
        "speed": lambda: python and speed(finder, clips, python),
    }
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
