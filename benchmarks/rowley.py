"""Rowley's detector: its speed beside OpenCV's Haar cascade, and its results on CMU+MIT."""

import json
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import arguments, processor, publish, side_by_side

import facepin
from facepin import datasets
from facepin.classic.rowley import study_systems as systems
from facepin.classic.rowley.pyramid import STEP, sizes
from facepin.media.images import load
from facepin.media.picture import resize

PHOTOS = 8
WIDTHS = 320, 640, 1024

# Some builds of OpenCV 5 lack the cascade, so it runs in a Python that has it, and times itself.
HAAR = f"""
import sys, time, cv2, numpy
cv2.setNumThreads(1)
cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
photos, rounds = list(numpy.load(sys.argv[1]).values()), []
for _ in range(3):
    started = time.perf_counter()
    for photo in photos:
        cascade.detectMultiScale(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), {STEP})
    rounds.append((time.perf_counter() - started) * 1000 / len(photos))
print(sorted(rounds)[1])
"""


def haar_milliseconds(python, photos):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "photos.npz", *photos)
        return json.loads(subprocess.check_output([python, "-c", HAAR, path]))


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def speed_rows(data, python):
    cv2.setNumThreads(1)
    images = datasets.read(data / "wider-val-sample" / "labels.jsonl").images
    originals = [load(image.path).rgb for image in images[:: len(images) // PHOTOS][:PHOTOS]]
    finders = {n: facepin.Finder(n, None, threads=1).find for n in ("rowley", "rowley-fast")}
    for width in WIDTHS:
        photos = [resize(p, width, round(width * len(p) / p.shape[1])) for p in originals]
        windows = np.mean([np.prod(sizes(*p.shape[1::-1]), axis=1).sum() for p in photos])
        full, fast = side_by_side(finders, photos, rounds=3 if width < 1000 else 1).values()
        haar = haar_milliseconds(python, photos)
        yield [
            f"{width} px",
            f"{windows:,.0f}",
            f"{full:.0f} ms",
            f"{round(windows / full * 1000, -4):,.0f}",
            f"{peak_megabytes(partial(finders['rowley'], photos[0])):.0f} MB",
            f"{fast:.1f} ms",
            f"{full / fast:.1f}x",
            f"{haar:.1f} ms",
            f"{haar / fast:.1f}x",
        ]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["speed", "accuracy"])
    options = parser.parse_args()
    if options.only != "accuracy":
        header = [f"Photo width ({processor()})", "Windows", "`rowley`", "Windows a second"]
        header += ["Peak arrays", "`rowley-fast`", "Against `rowley`", "Haar", "Against Haar"]
        rows = speed_rows(options.data, options.mediapipe_python or sys.executable)
        publish("rowley.md", "speed", header, rows)
    if options.only != "speed":
        for name, chosen in {"cmu-mit": systems.SYSTEMS, "cmu-rotated": {systems.FULL: {}}}.items():
            images = datasets.read(options.data / name / "labels.jsonl").images
            results = systems.Comparison(systems.Models(), chosen).run_all(images)
            curves = systems.curves(images, results)
            del curves[systems.MODERN]  # its figures change with its weights
            publish("rowley.md", name, systems.HEADER, systems.rows(curves))


if __name__ == "__main__":
    main()
