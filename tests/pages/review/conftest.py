from threading import Event

import av
import numpy as np
import pytest

from facepin import Finder
from facepin.geometry import box_sides
from facepin.pages.review.app import server_for
from facepin.pages.review.rendering import Renderer
from facepin.pages.review.session import Session
from facepin.pages.review.sources import Sources

from ..conftest import SquareDetector
from .scene import FRAMES, RATE, picture


class HeldDetector(SquareDetector):
    """Holds up the search after so many pictures, until it is released."""

    def __init__(self, count=-1):
        self.count, self.released = count, Event()

    def detect(self, picture, min_face, threshold):
        if self.count == 0:
            self.count -= 1
            self.released.wait(60)
        self.count -= 1
        faces = super().detect(picture, min_face, threshold)
        return faces[box_sides(faces.boxes).min(axis=1) >= min_face]  # compression leaves specks


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "clip.mp4"
    with av.open(str(path), "w") as file:
        options = {"crf": "12", "g": "20", "preset": "veryfast"}
        stream = file.add_stream("libx264", RATE, options=options, width=320, height=180)
        for number in range(FRAMES):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number), "rgb24")))
        file.mux(stream.encode())
    return path


@pytest.fixture
def open_session():
    def make(path, detector=None, output=None, masks=None, **style):
        finder = Finder(detector or HeldDetector(), None, threshold=0.4)
        return Session(Sources(path, output, masks, follow_links=False), finder, **style)

    return make


@pytest.fixture
def review(open_session, run_server):
    """Starts a server. The search has ended by then, unless it is held after so many frames."""
    detectors = []

    def make(path, held_after=None, port=0, **options):
        detectors.append(HeldDetector(-1 if held_after is None else held_after))
        session = open_session(path, detectors[-1], **options)
        server = run_server(server_for(session, Renderer(session), port), session)
        server.session, server.release = session, detectors[-1].released.set
        assert held_after is not None or session.searched.wait(60)
        return server

    yield make
    for detector in detectors:
        detector.released.set()


@pytest.fixture
def dark():
    """For each frame of a video, whether a box is all black."""

    def check(path, box_in):
        with av.open(str(path)) as file:
            frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
        boxes = map(box_in, range(len(frames)))
        parts = (f[y0:y1, x0:x1] for f, (x0, y0, x1, y1) in zip(frames, boxes, strict=True))
        return np.array([part.max() < 25 for part in parts])

    return check
