"""Whole processes over folders: rate against a YuNet script, cores, Ray, memory and start-up."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from common import arguments, processor, publish

from facepin.engine.detection.detector import CellDetector
from facepin.media.folders import walk

HERE = Path(__file__).parent
PAGE = "archives.md"
MIN_FACE = 20
FEW = 64  # enough to start both of Ray's workers
FIND = [sys.executable, "-m", "facepin", "find"]
FIVE_POINTS = ["--landmarker", "none"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


def cost(*command) -> Cost:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            messages.seek(0)
            sys.exit(f"{command} failed:\n{messages.read()}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def linked(folder: Path, count: int | None, new: Path) -> Path:
    """A flat folder of the first `count` pictures."""
    new.mkdir()
    for i, path in enumerate(islice(walk(folder), count)):
        try:
            (new / f"{i}.jpg").hardlink_to(path)
        except OSError:  # on another disk
            (new / f"{i}.jpg").write_bytes(path.read_bytes())
    return new


def rates(photos: Path, yunet: Path, scratch: Path, with_ray: bool) -> None:
    count = sum(bool(path.read_bytes()) for path in walk(photos))  # and all start from the cache
    out = scratch / "rates.jsonl"

    def rate(*command, start_up: float = 0, included: int = 0) -> float:
        seconds = cost(*command).seconds - start_up
        assert len(out.read_bytes().splitlines()) == count
        return (count - included) / seconds

    def find(folder: Path, jobs: int, *more) -> list:
        settings = ["--min-face", MIN_FACE, "--jobs", jobs, *more]
        return [*FIND, folder, "-o", out, "--overwrite", *settings]

    script = [sys.executable, HERE / "yunet_script.py", yunet, photos, out]
    script.append(CellDetector.smallest_face / MIN_FACE)
    opencv, onnxruntime = rate(*script, "opencv"), rate(*script, "onnxruntime")
    one, two = (rate(*find(photos, jobs, *FIVE_POINTS)) for jobs in (1, 2))
    default = rate(*find(photos, 2))
    peers = f"{two / opencv:.2f}x and {two / onnxruntime:.2f}x the YuNet scripts"
    rows = [
        ("YuNet script, OpenCV's `FaceDetectorYN`", 2, opencv, ""),
        ("YuNet script, ONNX Runtime", 2, onnxruntime, ""),
        ("`--landmarker none --jobs 1`", 1, one, ""),
        ("`--landmarker none --jobs 2`", 2, two, f"{peers}; {two / one:.2f}x `--jobs 1`"),
        ("68 points, `--jobs 2`", 2, default, f"{default / opencv:.2f}x the OpenCV script"),
    ]
    if with_ray:
        start_up = cost(*find(linked(photos, FEW, scratch / "few"), 2, "--ray", "local")).seconds
        ray = rate(*find(photos, 2, "--ray", "local"), start_up=start_up, included=FEW)
        note = f"{ray / default:.2f}x the local rate, after {start_up:.0f} s of start-up"
        rows.append(("68 points, `--ray local --jobs 2`", 2, ray, note))
    header = [f"On {processor()}", "Images a second", "Ratio", "Core-hours for 100 million"]
    cells = [(name, f"{r:.0f}", note, f"{1e8 / r * n / 3600:.0f}") for name, n, r, note in rows]
    publish(PAGE, "rates", header, cells)


def memory(crops: Path, scratch: Path) -> None:
    folders = linked(crops, 4000, scratch / "tenth"), crops
    rows = []
    for suffix in (".jsonl", ".parquet"):
        out = scratch / f"memory{suffix}"
        few, many = (cost(*FIND, f, "-o", out, "--overwrite", "--jobs", 2) for f in folders)
        growth = f"{many.megabytes / few.megabytes - 1:+.1%}"
        rows.append((f"`{suffix}`", f"{few.megabytes:.0f} MB", f"{many.megabytes:.0f} MB", growth))
    sizes = [f"{sum(1 for _ in walk(folder)):,} images" for folder in folders]
    publish(PAGE, "memory", ["Results", *sizes, "Growth"], rows)


def start() -> None:
    photo = HERE.parent / "examples" / "photos" / "grace_hopper.jpg"
    commands = [sys.executable, "-c", "import numpy, cv2, PIL.Image, onnxruntime"], [*FIND, photo]
    turns = [[cost(*command).seconds * 1000 for command in commands] for _ in range(11)]
    imports, find = map(statistics.median, zip(*turns, strict=True))
    header = ["Importing NumPy, OpenCV, Pillow and ONNX Runtime", "`facepin find one.jpg`", "Ratio"]
    publish(
        PAGE, "start", header, [(f"{imports:.0f} ms", f"{find:.0f} ms", f"{find / imports:.2f}x")]
    )


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the bare imports too
    parser = arguments(__doc__)
    parts = ["rates", "ray", "memory", "start"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if {"rates", "ray"} & set(options.only):
            photos, yunet = (
                options.data / "wider-val/images",
                options.peers / "yunet_n_dynamic.onnx",
            )
            rates(photos, yunet, Path(scratch), "ray" in options.only)
        if "memory" in options.only:
            memory(options.data / "fairface/images", Path(scratch))
    if "start" in options.only:
        start()
