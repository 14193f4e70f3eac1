import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import facepin
from facepin.media.images import load
from facepin.media.picture import resize

PHOTOS = Path(__file__).parent.parent / "examples" / "photos"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def _read_only(name):
    pixels = load(PHOTOS / name).rgb
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def portrait():
    """Grace Hopper, 512 wide and 600 high, in RGB."""
    return _read_only("grace_hopper.jpg")


@pytest.fixture(scope="session")
def astronaut():
    """Eileen Collins, 512 x 512, in RGB."""
    return _read_only("eileen_collins.jpg")


@pytest.fixture(scope="session")
def finder():
    return facepin.Finder(threads=1)


@pytest.fixture
def mesh_faces():
    """Two made-up faces with 478 points and every optional output; the second's gaze is unknown."""
    scheme = facepin.Scheme("mesh", tuple(f"p{i}" for i in range(478)), expressions=("=a", "jaw"))
    points = np.arange(2 * 478 * 2).reshape(2, 478, 2) / 8
    quarter_turn = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
    return facepin.Faces(
        [[1, 2, 30, 40], [5, 6, 70, 80]],
        [0.9, 0.8],
        points,
        np.full((2, 478), 0.5),
        scheme,
        depth=-points[..., 0],
        visibility=np.ones((2, 478)),
        expressions=[[0.25, 0.75], [np.nan, 1]],
        gaze=[[-10.126, 5], [np.nan, np.nan]],
        rotation=[np.eye(3), quarter_turn],
    )


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "facepin", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def clip(here, portrait):
    """`clip.mp4`: six frames of the portrait."""
    import av

    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=128, height=150)
        frame = av.VideoFrame.from_ndarray(resize(portrait, 128, 150), "rgb24")
        for frame.pts in range(6):
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return "clip.mp4"
