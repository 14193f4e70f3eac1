"""What the review page waits for in a ten-minute 1080p video, in CPU time."""

import statistics
import tempfile
import time
import tracemalloc
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import arguments, publish

import facepin
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.edit.masks.edits import Edit
from facepin.edit.masks.file import fingerprint, write_scan
from facepin.edit.masks.lines import Start
from facepin.edit.masks.scan import scan_video
from facepin.media.images import encode
from facepin.pages.review.footage import VideoFootage
from facepin.pages.review.store import Store

RATE, GROUP, FRAMES = 30, 250, 18_000  # x264's default distance between keyframes


def write_group(clip: Path, path: Path) -> None:
    """Enlarged, with grain, so that it fills its bit rate as a camera's footage does."""
    grain = np.random.default_rng(0).normal(0, 2, (8, 1080, 1920, 1)).astype(np.int16)
    options = {"preset": "veryfast", "b": "8M", "g": str(GROUP), "sc_threshold": "0"}
    with av.open(str(clip)) as source, av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", RATE, width=1920, height=1080, options=options)
        for i, frame in enumerate(islice(cycle(source.decode(video=0)), GROUP)):
            pixels = cv2.resize(frame.to_ndarray(format="rgb24"), (1920, 1080)) + grain[i % 8]
            frame = av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8), "rgb24")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def repeat(group: Path, path: Path) -> None:
    with av.open(str(path), "w") as file:
        for turn in range(FRAMES // GROUP):
            with av.open(str(group)) as source:
                video = source.streams.video[0]
                stream = file.streams[0] if turn else file.add_stream_from_template(video)
                offset = turn * round(GROUP / RATE / video.time_base)
                for packet in filter(lambda packet: packet.size, source.demux(video)):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = stream
                    file.mux(packet)


def write_masks(clip: Path, path: Path) -> None:
    """The clip's own, over and over, with new tracks each time."""
    found = list(scan_video(clip, facepin.Finder(threads=1, **RECALL_SETTINGS), 0.2))

    def frames():
        for number, frame in zip(range(FRAMES), cycle(found)):
            first_track = 1000 * (number // len(found))
            masks = [mask._replace(track=first_track + mask.track) for mask in frame.masks]
            yield frame._replace(frame=number, time=number / RATE, masks=masks)

    with path.open("wb") as file:
        write_scan(file, "long.mp4", Start("", "rectangle", 0.2), frames())


def timed(name: str, call, inputs=(None,)) -> list[str]:
    times = []
    for item in inputs:
        started = time.process_time()
        call(item)
        times.append(1000 * (time.process_time() - started))
    return [name, f"{statistics.median(times):,.0f} ms", f"{max(times):,.0f} ms"]


def measure(clip: Path, scratch: Path) -> None:
    group, long, masks = scratch / "group.mp4", scratch / "long.mp4", scratch / "masks.jsonl"
    write_group(clip, group)
    repeat(group, long)
    write_masks(clip, masks)
    places = np.linspace(GROUP - 1, 0, 9).astype(int).tolist()
    far_apart = [place + 7 * GROUP * (i + 1) for i, place in enumerate(places)]

    def opened(path: Path) -> VideoFootage:
        return VideoFootage(path, scratch, lambda: None)

    def draft(footage: VideoFootage):
        return lambda n: encode(footage.draft(footage.stand_in(n) or n, "drafts"), "JPEG")

    def sharp(number: int) -> None:
        encode(footage.frame(number, "viewer"), "JPEG")

    def make_copy(_) -> None:
        copied.prepare()
        while copied.stand_in(GROUP - 1) != GROUP - 1:
            time.sleep(0.1)

    def save(last: int) -> None:
        store.replace_changes(section, [Edit("keep", 0, 0, last)], store.version(section))

    footage, copied = opened(long), opened(group)
    rows = [
        timed("Opening the video", lambda _: (opened(long), fingerprint(long))),
        timed("A seek, until a keyframe stands in", draft(footage), far_apart),
        timed("A seek, until the frame is sharp", sharp, far_apart),
        timed("The next frame", sharp, range(far_apart[-1] + 1, far_apart[-1] + 20)),
        timed(f"Making the copy, for every {GROUP} frames", make_copy),
        timed("A seek, until the copy's frame shows", draft(copied), places),
        timed("Opening a finished masks file", lambda _: Store(masks).close()),
    ]
    tracemalloc.start()
    with closing(Store(masks)) as store:
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        section = store.sections["long.mp4"]
        rows.append(timed("Saving an edit", save, range(5)))
    publish("review.md", "times", ["", "Median", "Longest"], rows)
    sizes = [f"{masks.stat().st_size / 2**20:.0f} MiB", f"{held / 2**20:.1f} MiB"]
    header = ["Tracks", "Masks file", "Held in memory"]
    publish("review.md", "memory", header, [[f"{len(section.tracks):,}", *sizes]])


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        measure(data / "clips" / "street.mp4", Path(folder))
