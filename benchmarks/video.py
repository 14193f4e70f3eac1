"""Tracking against MediaPipe, steadiness, head pose, and anonymising against deface."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import arguments, processor, publish

import facepin
from facepin import datasets
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.geometry import bounding_boxes
from facepin.media.images import load
from facepin.media.video_reader import VideoReader

RATE = 25
ROUNDS = 7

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
# deface has no option for threads, and several on one core would slow it unfairly.
DEFACE = """
import functools, onnxruntime, deface.deface
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
onnxruntime.InferenceSession = functools.partial(onnxruntime.InferenceSession, sess_options=options)
deface.deface.main()
"""
FACEPIN = """
import atexit, re, facepin.cli
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
facepin.cli.main()
"""


def talking_heads(data: Path) -> np.ndarray:
    """(3, 75, 480, 640, 3): the GRID clips, enlarged."""
    clips = []
    for path in sorted((data / "videos").glob("*.mpg")):
        with VideoReader(path) as clip:
            clips.append([cv2.resize(frame.pixels[9:279], (640, 480)) for frame in clip.frames()])
    return np.array(clips)


def tracked(finder: facepin.Finder, frames: Iterable[np.ndarray]) -> np.ndarray:
    tracker = facepin.Tracker(finder)
    return np.array([tracker.update(f, i / RATE).landmarks[0] for i, f in enumerate(frames)])


def nme(points: np.ndarray, truth: np.ndarray) -> float:
    eyes = np.linalg.norm(truth[..., 36, :] - truth[..., 45, :], axis=-1)
    return float(100 * (np.linalg.norm(points - truth, axis=-1).mean(axis=-1) / eyes).mean())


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


def speed(finder: facepin.Finder, clips: np.ndarray, python: Path, scratch: Path) -> None:
    np.save(scratch / "clips.npy", clips)
    command = [python, "-c", MEDIAPIPE, scratch / "clips.npy"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    rounds = []
    with subprocess.Popen(command, text=True, **pipes) as peer:
        for _ in range(ROUNDS):
            print(file=peer.stdin, flush=True)
            rounds.append((float(peer.stdout.readline()), tracking_milliseconds(finder, clips)))
    theirs, ours = np.median(rounds, axis=0)
    row = [processor(), f"{ours:.2f} ms", f"{theirs:.2f} ms", f"{theirs / ours:.1f}x"]
    publish("video.md", "speed", ["Processor", "`Tracker`", "MediaPipe", "Faster by"], [row])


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
    publish("video.md", "steadiness", header, rows)


def pose(finder: facepin.Finder, data: Path) -> None:
    truth, found = [], []
    for image in datasets.read(data / "pointing04" / "labels.jsonl").images:
        # Pointing'04 counts a turn towards the picture's left as positive.
        truth.append([-image.faces[0].extra["pan"], image.faces[0].extra["tilt"]])
        faces = finder.find(image.path)
        found.append(faces.pose[0, :2] if len(faces) else [np.nan] * 2)
    truth, rows = np.array(truth), []
    errors = abs(np.array(found) - truth)
    for name, chosen in {
        "Yaw and pitch within 45°": abs(truth).max(axis=1) <= 45,
        "Yaw within 45°, level": (abs(truth[:, 0]) <= 45) & (truth[:, 1] == 0),
        "Yaw within 45°, any pitch": abs(truth[:, 0]) <= 45,
        "All, to 90°": np.full(len(truth), True),
    }.items():
        missed = np.isnan(errors[chosen, 0]).sum()
        yaw, pitch = np.nanmean(errors[chosen], axis=0)
        rows.append([name, chosen.sum(), missed, f"{yaw:.1f}°", f"{pitch:.1f}°"])
    publish(
        "pose.md", "pose", ["Poses", "Photos", "No face found", "Yaw error", "Pitch error"], rows
    )


def street(finder: facepin.Finder, clips: np.ndarray) -> Iterator[tuple[np.ndarray, list]]:
    """720p frames, and for each face the visible pixels between its brows and mouth."""
    features = [bounding_boxes(finder.find(clip[0]).landmarks[0, 17:]) for clip in clips]
    for i in range(clips.shape[1]):
        frame, owners = np.full((720, 1280, 3), 150, np.uint8), np.zeros((720, 1280), np.uint8)
        # Who, how large, where: one stands, one walks in, one walks out, and one is far away.
        cast = [(0, 0.7, 420, 20), (1, 0.6, 7 * i - 290, 420), (2, 0.5, 800 + 6 * i, 440)]
        cast.append((1, 0.08, 100 + i, 100))
        for number, (who, zoom, x, y) in enumerate(cast, 1):
            person = cv2.resize(clips[who, i], None, None, zoom, zoom, cv2.INTER_AREA)
            shift = np.float32([[1, 0, x], [0, 1, y]])
            cv2.warpAffine(person, shift, (1280, 720), frame, borderMode=cv2.BORDER_TRANSPARENT)
            corners = (features[who].reshape(2, 2) * zoom + (x, y)).astype(int).tolist()
            cv2.rectangle(owners, *corners, number, cv2.FILLED)
        post = np.s_[:400, 18 * i : 18 * i + 80]  # it passes before the upper two
        frame[post], owners[post] = 200, 0
        if i in (60, 61):  # the camera is knocked
            frame = cv2.blur(frame, (31, 1))
        yield frame, [np.nonzero(owners == number) for number in range(1, len(cast) + 1)]


def write(path: Path, frames: Iterable[np.ndarray], width: int, height: int) -> Path:
    with av.open(str(path), "w") as file:
        stream = file.add_stream(
            "libx264", RATE, {"preset": "veryfast"}, width=width, height=height
        )
        for pixels in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
    return path


def run(*command: object) -> tuple[float, str]:
    """A process's CPU seconds, its children's included, and its output."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output.stdout


def anonymising(finder: facepin.Finder, clips: np.ndarray, deface: Path, scratch: Path) -> None:
    frames, faces = zip(*street(finder, clips), strict=True)
    source, rows = write(scratch / "street.mp4", frames, 1280, 720), []
    commands = {
        "facepin": [sys.executable, "-m", "facepin", "anonymize"],
        "deface 1.5": [deface / "bin" / "python", "-c", DEFACE, "--replacewith", "solid"],
    }
    for name, command in commands.items():
        seconds, _ = run(*command, source, "-o", target := scratch / f"{name}.mp4")
        exposed, covered = 0, []
        with VideoReader(target) as result:
            for frame, visible in zip(result.frames(), faces, strict=True):
                clear = frame.pixels.max(axis=2) > 24
                exposed += any(clear[face].mean() > 0.1 for face in visible if len(face[0]))
                covered.append(1 - clear.mean())
        rows.append([name, seconds, f"{exposed} of {len(frames)}", f"{np.mean(covered):.1%}"])
    slowest = rows[-1][1]
    rows = [[name, f"{s:.1f} s", f"{slowest / s:.1f}x", *rest] for name, s, *rest in rows]
    header = ["", "Time", "Speed", "Similarity exposed", "Picture masked"]
    publish("anonymize.md", "deface", header, rows)


def photos(finder: facepin.Finder, data: Path) -> None:
    finders = {"`anonymize`": facepin.Finder(threads=1, **RECALL_SETTINGS), "`find`": finder}
    sizes, hidden, areas = [], {name: [] for name in finders}, {name: [] for name in finders}
    for image in datasets.read(data / "wider-val-sample" / "labels.jsonl").images:
        picture = load(image.path)
        boxes = np.array([face.box for face in image.faces if not face.ignored]).reshape(-1, 4)
        sizes += (boxes[:, 3] - boxes[:, 1]).tolist()
        for name, each in finders.items():
            white = np.full_like(picture.rgb, 255)
            mask = facepin.anonymize(white, each.find(picture))[..., 0] == 0
            hidden[name] += [
                mask[b:d, a:c].mean() >= 0.9 for a, b, c, d in boxes.clip(0).astype(int)
            ]
            areas[name].append(mask.mean())
    bands = np.digitize(sizes, [20, 50])
    rows = [
        [
            name,
            *(f"{np.mean(hidden[name], where=bands == b):.1%}" for b in range(3)),
            f"{np.mean(areas[name]):.1%}",
        ]
        for name in finders
    ]
    header = ["Settings of", "Under 20 px", "20 to 50 px", "Larger", "Picture masked"]
    publish("anonymize.md", "photos", header, rows)


def memory(clips: np.ndarray, scratch: Path) -> None:
    rows = []
    for count in (150, 1500):
        frames = islice(cycle(clips.reshape(-1, *clips.shape[2:])), count)
        source = write(scratch / f"{count}.mp4", frames, 640, 480)
        rows.append([f"{count:,}"])
        for command, suffix in (("find", "jsonl"), ("anonymize", "mp4")):
            target = scratch / f"{command}-{count}.{suffix}"
            _, output = run(sys.executable, "-c", FACEPIN, command, source, "-o", target)
            rows[-1].append(f"{int(output.split()[-1]) / 1024:.0f} MiB")
    publish("video.md", "memory", ["Frames", "`facepin find`", "`facepin anonymize`"], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--only", choices=["speed", "steadiness", "pose", "deface", "photos", "memory"]
    )
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # children inherit the one core
    cv2.setNumThreads(1)
    finder, clips = facepin.Finder(threads=1), talking_heads(options.data)
    with tempfile.TemporaryDirectory() as folder:
        scratch, python, deface = Path(folder), options.mediapipe_python, options.deface
        parts = {
            "speed": lambda: python and speed(finder, clips, python, scratch),
            "steadiness": lambda: steadiness(finder, clips),
            "pose": lambda: pose(finder, options.data),
            "deface": lambda: deface and anonymising(finder, clips, deface, scratch),
            "photos": lambda: photos(finder, options.data),
            "memory": lambda: memory(clips, scratch),
        }
        for name in [options.only] if options.only else parts:
            parts[name]()


if __name__ == "__main__":
    main()
