"""Head pose, memory on long videos, and anonymising against deface."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import arguments, publish

import facepin
from facepin import datasets
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.geometry import bounding_boxes
from facepin.media.images import load
from facepin.media.video_reader import VideoReader

RATE = 25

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
    header = ["", "Time", "Speed", "Frames exposed", "Picture masked"]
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
    parser.add_argument("--only", choices=["pose", "deface", "photos", "memory"])
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # children inherit the one core
    cv2.setNumThreads(1)
    finder, clips = facepin.Finder(threads=1), talking_heads(options.data)
    with tempfile.TemporaryDirectory() as folder:
        scratch, deface = Path(folder), options.deface
        parts = {
            "pose": lambda: pose(finder, options.data),
            "deface": lambda: deface and anonymising(finder, clips, deface, scratch),
            "photos": lambda: photos(finder, options.data),
            "memory": lambda: memory(clips, scratch),
        }
        for name in [options.only] if options.only else parts:
            parts[name]()


if __name__ == "__main__":
    main()
