"""Each function and command against its floor: decoding, encoding and the networks alone.

Every job runs once, while its calls to those three are timed; the rest is facepin's overhead.
A command's floor also holds the import of NumPy, OpenCV, Pillow, ONNX Runtime and, for video, PyAV.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
from common import arguments, processor, publish
from PIL import Image, ImageFile

import facepin
from facepin.edit.anonymize_files import anonymize_file
from facepin.edit.clips import track_video
from facepin.engine.finder import shared_finder
from facepin.engine.model_file import ModelFile
from facepin.media import images, video_reader, video_writer

PAGE = "overhead.md"
PHOTOS = Path(__file__).parent.parent / "examples" / "photos"
PEAK = """
import atexit, re, sys, facepin.cli
status = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(status(), file=sys.stderr))
facepin.cli.main()
"""


class Meter:
    """Adds up the time spent in the functions that it watches, counting nested calls once."""

    def __init__(self) -> None:
        self.seconds, self._depth = 0.0, 0

    def timed(self, call, *arguments, **options):
        started, self._depth = time.perf_counter(), self._depth + 1
        try:
            return call(*arguments, **options)
        finally:
            self._depth -= 1
            self.seconds += (time.perf_counter() - started) * (not self._depth)

    def watch(self, owner, name: str) -> None:
        plain = getattr(owner, name)
        setattr(owner, name, lambda *a, **o: self.timed(plain, *a, **o))

    def watch_generator(self, owner, name: str) -> None:
        plain = getattr(owner, name)

        def watched(*arguments):
            items = plain(*arguments)
            while (item := self.timed(next, items, None)) is not None:
                yield item

        setattr(owner, name, watched)


def metered() -> Meter:
    meter = Meter()
    meter.watch(ModelFile, "run")
    meter.watch(Image, "open")
    meter.watch(Image.Image, "save")
    meter.watch(ImageFile.ImageFile, "load")
    meter.watch(Image.Image, "tobytes")
    meter.watch_generator(video_reader.VideoReader, "frames")
    meter.watch(video_writer.VideoWriter, "write")
    meter.watch(video_writer.VideoWriter, "finish")
    return meter


def inputs(data: Path, folder: Path) -> dict[str, Path]:
    portrait = images.load(PHOTOS / "grace_hopper.jpg").rgb
    crops = sorted((data / "mtfl/images/lfw_5590").iterdir())[:500]
    heads = [cv2.resize(images.load(path).rgb[50:200, 50:200], (100, 100)) for path in crops]
    crowd = np.vstack([np.hstack(heads[i : i + 25]) for i in range(0, 500, 25)])
    large = cv2.resize(
        np.hstack([portrait[:512], images.load(PHOTOS / "eileen_collins.jpg").rgb]), (6000, 4000)
    )
    large = cv2.add(large, np.random.default_rng(0).integers(0, 8, large.shape, np.uint8))
    pictures = {
        "Thumbnail": cv2.resize(portrait, (128, 150), interpolation=cv2.INTER_AREA),
        "Portrait": cv2.resize(portrait, (1024, 1200)),
        "24 megapixels": large,
        "Crowd of 500": crowd,
    }
    paths = {name: folder / f"{i}.jpg" for i, name in enumerate(pictures)}
    for name, pixels in pictures.items():
        images.save(paths[name], pixels)
    paths["1080p clip"] = folder / "clip.mp4"
    with (
        video_reader.VideoReader(data / "videos/lbbc2a.mpg") as clip,
        av.open(str(paths["1080p clip"]), "w") as file,
    ):
        stream = file.add_stream("libx264", 25, {"preset": "veryfast"}, width=1920, height=1080)
        for frame in clip.frames():
            pixels = cv2.resize(frame.pixels[50:252], (1920, 1080))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
    return paths


def jobs(path: Path, out: Path) -> dict:
    """Each row's call in Python, and the arguments of the command that does the same."""
    finder = shared_finder()
    if path.suffix == ".mp4":
        target = out / "a.mp4"
        return {
            "find": (lambda: list(track_video(path, finder)), ["find", path]),
            "draw": (
                lambda: list(track_video(path, finder, target)),
                ["find", path, "--draw", out],
            ),
            "anonymize": (lambda: anonymize_file(path, target), ["anonymize", path, "-o", target]),
        }
    target = out / "a.jpg"

    def draw():
        picture = images.load(path)
        images.save(target, facepin.draw(picture, finder.find(picture)))

    def align():
        picture = finder.load(path)
        for crop in facepin.align(picture, finder.find(picture)):
            images.encode(crop, "JPEG")

    boxes = finder.find(path).boxes
    return {
        "find": (lambda: finder.find(path), ["find", path]),
        "find, with boxes": (lambda: finder.find(path, boxes=boxes), None),
        "find, with pose": (lambda: finder.find(path).pose, None),
        "draw": (draw, ["find", path, "--draw", out]),
        "align": (align, ["align", path, "-o", out]),
        "anonymize": (lambda: anonymize_file(path, target), ["anonymize", path, "-o", target]),
    }


def measured(call, meter: Meter, out: Path) -> tuple[float, float]:
    """The median seconds of a call, and of its floor."""
    turns, deadline = [], time.perf_counter() + 0.5
    while len(turns) < 2 or time.perf_counter() < deadline:
        for path in out.glob("a.*"):  # replacing a file can make the file system wait for the disk
            path.unlink()
        started, meter.seconds = time.perf_counter(), 0.0
        call()
        turns.append((time.perf_counter() - started, meter.seconds))
    return tuple(map(statistics.median, zip(*turns[1:], strict=True)))


def process(out: Path, *command) -> tuple[float, str]:
    """The seconds that Python takes over `command`, and its standard error."""
    shutil.rmtree(out, ignore_errors=True)
    started = time.perf_counter()
    command = [sys.executable, *map(str, command)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - started, done.stderr.decode()


def command_cells(command: list, out: Path, floor: float) -> list[str]:
    """The command and the bare imports take turns, so that both meet the machine in one state."""
    imports = "import numpy, cv2, PIL.Image, onnxruntime" + ", av" * (command[1].suffix == ".mp4")
    turns = [
        (process(out, "-m", "facepin", *command)[0], process(out, "-c", imports)[0])
        for _ in range(3 if floor > 1 else 9)
    ]
    whole, bare = map(statistics.median, zip(*turns, strict=True))
    megabytes = int(process(out, "-c", PEAK, *command)[1].split()[-1]) / 1024
    return [f"{1000 * whole:.0f} ms", f"{whole / (bare + floor):.2f}x", f"{megabytes:.0f} MB"]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        paths, meter, out = inputs(data, Path(scratch)), metered(), Path(scratch) / "out"
        for name, path in paths.items():
            for job, (call, command) in jobs(path, out).items():
                seconds, floor = measured(call, meter, out)
                row = [name, job, f"{1000 * seconds:.1f} ms", f"{seconds / floor:.2f}x", "", "", ""]
                if command:
                    row[4:] = command_cells(command, out, floor)
                rows.append(row)
    header = [
        f"Input, on {processor()}",
        "Job",
        "Python",
        "Over floor",
        "Command",
        "Over floor",
        "Peak",
    ]
    publish(PAGE, "floors", header, rows)


if __name__ == "__main__":
    main()
