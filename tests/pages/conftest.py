import json
from threading import Thread

import cv2
import numpy as np
import pytest

from facepin import Faces, Finder, Scheme
from facepin.engine.protocols import Located
from facepin.geometry import Similarity
from facepin.media.images import save

pytest.importorskip("starlette")

FIVE = np.float32([[-0.2, -0.2], [0.2, -0.2], [0, 0], [-0.15, 0.2], [0.15, 0.2]])


class SquareDetector:
    """Takes each bright patch for a face, the surer the brighter, so that tests know the answer."""

    smallest_face = 8.0

    def detect(self, picture, min_face, threshold):
        grey = picture.rgb[..., 0]
        patches = cv2.connectedComponentsWithStats(np.uint8(grey > 100))[2][1:]
        boxes = np.float32([[x, y, x + w, y + h] for x, y, w, h, _ in patches]).reshape(-1, 4)
        return Faces.from_boxes(boxes, np.float32([grey[y, x] / 255 for x, y, *_ in patches]))


class FixedLandmarker:
    scheme = Scheme.load("five")

    def locate(self, picture, frames):
        low, high = SquareDetector().detect(picture, 0, 0).boxes.view(np.complex64).T
        fitted = frames
        if len(low):
            nearest = abs(frames.centres[:, None] - (low + high) / 2).argmin(axis=1)
            fitted = Similarity((low + high) / 2, (high - low) / (1 + 1j))[nearest]
        return Located(fitted.apply(FIVE), np.ones((len(frames), 5), np.float32), frames)


@pytest.fixture
def photos(tmp_path):
    """In order of confidence: c.png, then a.png, then b.png with two faces; d.png has none."""
    squares = {
        "a.png": [(100, 100, 100, 200)],
        "b.png": [(20, 20, 100, 250), (180, 60, 200, 230)],
        "c.png": [(100, 100, 100, 150)],
        "d.png": [],
    }
    for name, patches in squares.items():
        pixels = np.zeros((300, 400, 3), np.uint8)
        for x, y, side, brightness in patches:
            pixels[y : y + side, x : x + side] = brightness
        save(tmp_path / "photos" / name, pixels)
    return tmp_path / "photos"


@pytest.fixture
def start(photos):
    from facepin.pages.labelling.session import Session

    def make(**options):
        session = Session(photos, Finder(SquareDetector(), FixedLandmarker()), **options)
        session.rank()
        return session

    return make


@pytest.fixture
def served(start):
    """Starts a real server on a free port, and returns its address."""
    import uvicorn

    from facepin.pages.labelling.server import application, listen

    running = []

    def serve(**options):
        listener = listen(0)
        server = uvicorn.Server(uvicorn.Config(application(start(**options)), log_level="error"))
        running.append((server, Thread(target=server.run, args=[[listener]])))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        running[-1][1].start()
        return address

    yield serve
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture
def saved(photos):
    """The faces in the labels file, by picture."""

    def faces():
        records = map(json.loads, (photos / "labels.jsonl").read_text().splitlines())
        return {record["image"]: record["faces"] for record in records}

    return faces
