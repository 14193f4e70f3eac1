import json
import shutil
from contextlib import ExitStack
from threading import Thread

import cv2
import numpy as np
import pytest

from facepin import Faces, Finder, Scheme
from facepin.engine.protocols import Located
from facepin.geometry import Similarity
from facepin.media.images import save
from facepin.pages.labelling.app import server_for
from facepin.pages.labelling.session import Session

from . import browsers
from .page import Page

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
            gaps = abs(frames.centres[:, None] - (low + high) / 2)
            if (gaps.min(axis=1) < frames.sizes / 2).all():
                fitted = Similarity((low + high) / 2, (high - low) / (1 + 1j))[gaps.argmin(axis=1)]
        return Located(fitted.apply(FIVE), np.ones((len(frames), 5), np.float32), frames)


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def paint(tmp_path):
    """Saves a photo of 400 x 300 whose faces are squares: x, y, side and brightness."""

    def make(name, *squares):
        pixels = np.zeros((300, 400, 3), np.uint8)
        for x, y, side, brightness in squares:
            pixels[y : y + side, x : x + side] = brightness
        save(tmp_path / "photos" / name, pixels)
        return tmp_path / "photos" / name

    return make


@pytest.fixture
def photos(paint):
    """In order of confidence: c.png, then a.png, then b.png with two faces; d.png has none."""
    paint("a.png", (100, 100, 100, 200))
    paint("b.png", (20, 20, 100, 250), (180, 60, 200, 230))
    paint("c.png", (100, 100, 100, 150))
    return paint("d.png").parent


@pytest.fixture
def square_finder():
    return Finder(SquareDetector(), FixedLandmarker())


@pytest.fixture
def start(photos, square_finder):
    def make(folder=photos, **options):
        session = Session(folder, square_finder, **options)
        session.ranker.catch_up()
        return session

    return make


@pytest.fixture
def run_server():
    """Runs a real server within its session. `finish` stops it."""

    def make(server, session):
        def run():
            with session:
                server.run()

        def finish():
            server.stop()
            thread.join()

        thread = Thread(target=run)
        thread.start()
        server.finish = finish
        stack.callback(finish)
        return server

    with ExitStack() as stack:
        yield make


@pytest.fixture
def serve(start, run_server):
    """Starts the labelling page's server, on a free port unless one is given."""

    def make(port=0, **options):
        session = start(**options)
        return run_server(server_for(session, port), session)

    return make


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    names = (request.param, f"{request.param}-browser", f"{request.param}-esr")
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        pytest.skip(f"{request.param} is not on the PATH")
    with getattr(browsers, request.param)(executable) as open_tab:
        yield open_tab


@pytest.fixture
def visit(browser, run_server):
    """Opens a server's page in a new tab. Tabs close before their servers stop."""
    tabs = []

    def make(server):
        tabs.append(browser())
        return Page(tabs[-1], server.address)

    yield make
    for tab in tabs:
        tab.close()
    errors = [error for tab in tabs for error in tab.errors]
    for tab in tabs:
        tab.errors.clear()
    assert not errors


@pytest.fixture
def saved(photos):
    """The faces in the labels file, by picture."""

    def faces():
        file = photos / "labels.jsonl"
        records = map(json.loads, file.read_text().splitlines() if file.exists() else [])
        return {record["image"]: record.get("faces") for record in records}

    return faces
