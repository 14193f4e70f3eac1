"""Blinks and closures in two real clips and in harder copies, and what measuring costs."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np
from common import arguments, processor, publish

import facepin
from facepin import batch
from facepin.engine.model_file import ModelFile
from facepin.media.video_reader import VideoReader

# The first and last frame of each time that the eyes are shut, model-labelled to about a frame.
SHUT = {
    "blinks.mp4": [(43, 45), (94, 95), (166, 173), (223, 228)],
    "expressions.mp4": [
        *[(10, 16), (37, 44), (141, 143), (193, 195), (293, 297), (306, 311), (363, 369)],
        *[(380, 389), (421, 429), (448, 453), (485, 489), (498, 500), (521, 532), (554, 565)],
    ],
}
TOLERANCE = 2  # frames of the clip that is measured
# Every how many frames are kept, and what is done to them.
COPIES: dict[str, tuple[int, Callable | None]] = {
    "As filmed": (1, None),
    "Half the frame rate": (2, lambda pixels: pixels),
    "Half the size": (1, lambda p: cv2.resize(p, None, None, 0.5, 0.5, cv2.INTER_AREA)),
    "An eighth of the brightness": (1, lambda pixels: cv2.convertScaleAbs(pixels, alpha=1 / 8)),
}


def write_copy(source: Path, target: Path, stride: int, change: Callable) -> None:
    with VideoReader(source) as clip, av.open(target, "w") as container:
        stream = container.add_stream(
            "libx264", clip.rate / stride, {"crf": "18", "preset": "veryfast"}
        )
        for index, frame in enumerate(clip.frames()):
            if index % stride == 0:
                copy = av.VideoFrame.from_ndarray(change(frame.pixels), "rgb24")
                if not index:
                    stream.width, stream.height = copy.width, copy.height
                copy.pts = index // stride
                container.mux(stream.encode(copy))
        container.mux(stream.encode(None))


def errors(path: Path, shut: np.ndarray) -> tuple[list[float], int]:
    """The worse end's error, in frames, of each closure that is found; and how many other events.

    `shut` is (N, 2), in seconds from the first frame.
    """
    table, events = facepin.measure(path, jobs=1)
    step = table["time"].drop_duplicates().diff().median()
    spans = events.loc[events["event"].isin(["blink", "closure"]), ["start", "end"]].to_numpy()
    found = []
    for start, end in shut:
        overlapping = spans[(spans[:, 0] <= end + step) & (spans[:, 1] >= start - step)]
        if len(overlapping):
            found.append(abs(overlapping - (start, end)).max(axis=1).min() / step)
    return found, len(events) - len(found)


def closure_rows(clips: Path, scratch: Path) -> list[list]:
    rows = []
    for title, (stride, change) in COPIES.items():
        found, others = [], 0
        for name, frames in SHUT.items():
            path = clips / name
            with VideoReader(path) as clip:
                shut = np.array(frames) / float(clip.rate)
            if change:
                write_copy(path, path := scratch / name, stride, change)
            misses, extra = errors(path, shut)
            found, others = found + misses, others + extra
        within = sum(miss <= TOLERANCE for miss in found)
        rows.append([title, len(found), within, f"{max(found):.1f}", others])
    return rows


def cost_row(clip: Path, scratch: Path, rounds: int = 3) -> list:
    """CPU time for each frame: decoding alone, the networks within a run, and that whole run."""
    in_networks, run = 0.0, ModelFile.run

    def timed_run(*arguments):
        nonlocal in_networks
        started = time.process_time()
        outputs = run(*arguments)
        in_networks += time.process_time() - started
        return outputs

    ModelFile.run, times = timed_run, []
    outputs = {"events": scratch / "events.csv", "report": scratch / "report.html"}
    for _ in range(rounds):
        started, in_networks = time.process_time(), 0.0
        with VideoReader(clip) as reader:
            count = sum(1 for _ in reader.frames())
        decoded = time.process_time()
        batch.measure(clip, scratch / "table.csv", **outputs, jobs=1, overwrite=True)
        times.append([decoded - started, in_networks, time.process_time() - decoded])
    ModelFile.run = run
    decoding, networks, whole = (
        1000 * statistics.median(t) / count for t in zip(*times, strict=True)
    )
    milliseconds = (f"{value:.1f} ms" for value in (decoding, networks, whole))
    return [f"`{clip.name}`", *milliseconds, f"{whole / (decoding + networks):.2f}"]


def main() -> None:
    clips = arguments(__doc__).parse_args().data / "clips"
    print(processor())
    with tempfile.TemporaryDirectory() as folder:
        header = ["Clips", "Found, of 18", "Ends within two frames", "Worst end", "Other events"]
        publish("measure.md", "closures", header, closure_rows(clips, Path(folder)))
        costs = [cost_row(clips / name, Path(folder)) for name in ("driver.mp4", "street.mp4")]
        publish(
            "measure.md",
            "cost",
            ["1080p clip", "Decoding", "Networks", "`measure`", "Ratio"],
            costs,
        )


if __name__ == "__main__":
    main()
