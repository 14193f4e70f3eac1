"""Head pose, memory on long videos, and what the benchmarks of footage share."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import arguments, publish

import facepin
from facepin import datasets
from facepin.media.video_reader import VideoReader

RATE = 25

FACEPIN = """
import atexit, re, facepin.cli
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
facepin.cli.main()
"""


def use_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # children inherit it
    cv2.setNumThreads(1)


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
    parser.add_argument("--only", choices=["pose", "memory"])
    options = parser.parse_args()
    use_one_core()
    if options.only != "memory":
        pose(facepin.Finder(threads=1), options.data)
    if options.only != "pose":
        with tempfile.TemporaryDirectory() as folder:
            memory(talking_heads(options.data), Path(folder))


if __name__ == "__main__":
    main()
