import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import facepin
from facepin.media.images import load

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


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "facepin", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
