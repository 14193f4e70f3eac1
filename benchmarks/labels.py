"""How quick the labelling page's server is, and how near its proposals for a new scheme come."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
from common import arguments, publish

from facepin import Finder, Scheme
from facepin.datasets import read
from facepin.evaluation.landmarks import face_sizes, nearest, nme
from facepin.media.folders import walk
from facepin.pages.labelling.proposer import Proposer

ROUNDS = 21
FIRST_TEST_PERSON = 33


def page_times(photos: list[Path], found: list[dict] | None) -> list[str]:
    """Time to the first photo, then the median times of going to the next and saving an edit."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for photo in photos:
            (folder / photo.name).symlink_to(photo.resolve())
        if found:
            lines = (json.dumps({"image": photo.name, "faces": found}) for photo in photos)
            (folder / "labels.jsonl").write_text("\n".join(lines))
        options = ["--port", "0", "--no-browser", "--follow-links"]
        started = time.perf_counter()
        command = [sys.executable, "-m", "facepin", "label", name, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http\S+", server.stdout.readline())[0]
                with httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=60) as web:
                    web.get("about")
                    next_photo(web, [])
                    first = time.perf_counter() - started
                    return [f"{first:.1f} s", *(f"{ms:.0f} ms" for ms in working_times(web))]
            finally:
                server.kill()


def next_photo(web: httpx.Client, seen: list[str]) -> dict:
    seen.append(web.post("list", json={"skip": seen, "most": 1}).json()["rows"][0]["id"])
    web.get(f"photos/{seen[-1]}/image").raise_for_status()
    return web.get(f"photos/{seen[-1]}").json()


def working_times(web: httpx.Client) -> np.ndarray:
    seen, times = [], []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        photo = next_photo(web, seen)
        opened = time.perf_counter()
        web.put(f"photos/{photo['id']}", json=photo).raise_for_status()
        times.append((opened - started, time.perf_counter() - opened))
    return 1000 * np.median(times, axis=0)


def proposal_error(imm: Path, finder: Finder, examples: int) -> float:
    """IMM's points under names that the model does not know; the mean of five draws."""
    images = read(imm).images
    test = [image for image in images if int(image.path.name[:2]) >= FIRST_TEST_PERSON]
    pool = images[: -len(test)]
    errors = []
    for seed in range(5):
        proposer = Proposer(finder, Scheme.from_dict([f"new_{i}" for i in range(58)]))
        drawn = np.random.default_rng(seed).choice(len(pool), examples, replace=False)
        proposer.learn((pool[i].path, pool[i]) for i in drawn)
        for image in test:
            truth = image.faces[0].landmarks
            points = [face.landmarks for face in proposer.propose(finder.load(image.path))]
            errors.append(nme(points[nearest(points, truth)], truth, face_sizes(truth)))
    return 100 * statistics.mean(map(float, errors))


def main() -> None:
    data = arguments(__doc__).parse_args().data
    finder, photos = Finder(threads=1), list(walk(data / "news"))[:20_000]
    found = finder.find(photos[0])[:1].to_records()
    folders = {
        "50 photos": (photos[:50], None),
        "20,000 photos, ranked meanwhile": (photos, None),
        "20,000 photos with a line each in the labels file": (photos, found),
    }
    rows = [[name, *page_times(*folder)] for name, folder in folders.items()]
    publish("labelling.md", "page", ["Folder", "First photo", "Next photo", "Saving an edit"], rows)
    rows = [[n, f"{proposal_error(data / 'imm', finder, n):.1f}%"] for n in (1, 4, 16)]
    publish("labelling.md", "proposals", ["Faces confirmed", "Error of the proposals"], rows)


if __name__ == "__main__":
    main()
