import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from facepin import Scheme
from facepin.cli import main
from facepin.engine.protocols import Located
from facepin.media.images import encode
from facepin.media.picture import resize

# Loaded by every Python process that has its folder on PYTHONPATH. It stands in for a decoder
# that crashes, notes which files are read, and can hold a run still at one of them or at a draft.
TRAP = """
import os, signal, sys, time

def hook(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".jpg"):
        while os.path.exists(os.path.dirname(__file__) + "/hold-drafts"):
            time.sleep(0.02)
    if event == "open" and str(arguments[0]).endswith(".jpg") and "r" in str(arguments[1]):
        name, folder = os.path.basename(str(arguments[0])), os.path.dirname(__file__)
        with open(folder + "/read", "a") as log:
            log.write(f"{name} {os.getpid()}\\n")
        if name.startswith("deadly"):
            os.kill(os.getpid(), signal.SIGKILL)
        while os.path.exists(f"{folder}/hold-{name}") or os.path.exists(f"{folder}/hold-all"):
            time.sleep(0.02)

sys.addaudithook(hook)
"""


class Trap:
    def __init__(self, folder):
        self.folder = folder
        (folder / "sitecustomize.py").write_text(TRAP)
        (folder / "read").touch()
        self.python_path = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))
        self.environment = os.environ | {"PYTHONPATH": self.python_path, "TMPDIR": str(folder)}

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "facepin", *map(str, arguments)]
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, **options}
        return subprocess.Popen(command, env=self.environment, **options)

    def hold(self, name):
        (self.folder / f"hold-{name}").touch()

    def release(self, name):
        (self.folder / f"hold-{name}").unlink()

    def reads(self):
        """The process that last read each file."""
        lines = (self.folder / "read").read_text().splitlines()
        return {name: int(process) for name, process in (line.rsplit(" ", 1) for line in lines)}

    def forget(self):
        (self.folder / "read").write_text("")

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def trap(tmp_path_factory):
    return Trap(tmp_path_factory.mktemp("trap"))


@pytest.fixture(scope="session")
def jpeg(portrait):
    return encode(resize(portrait, 128, 150), "JPEG")


@pytest.fixture
def put(here, jpeg):
    """Writes files below the working folder: the portrait, unless other content is given."""

    def write(*names, content=jpeg):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)

    return write


@pytest.fixture
def archive(put, jpeg, portrait):
    """The folder `in`, with one face, none, a broken file and two faces."""
    put("in/a.jpg")
    put("in/b.png", content=encode(np.zeros((30, 40, 3), np.uint8), "PNG"))
    put("in/c.jpg", content=jpeg[: len(jpeg) // 2])
    put("in/d/e.jpg", content=encode(resize(np.hstack([portrait] * 2), 256, 150), "JPEG"))
    return ["in/a.jpg", "in/b.png", "in/c.jpg", "in/d/e.jpg"]


@pytest.fixture
def mesh():
    """A landmarker with 478 points and every optional output, each with something unknown."""

    class Mesh:  # local, so that Ray sends the class itself to its nodes
        scheme = Scheme(
            "mesh", tuple(f"p{i}" for i in range(478)), expressions=("jawOpen", "eyeBlinkLeft")
        )

        def locate(self, picture, frames):
            def each(values):
                return np.array([values] * len(frames), np.float32)

            points = frames.apply(np.linspace([-0.5, -0.5], [0.5, 0.5], 478))
            points[:, 477] = np.nan
            return Located(
                points,
                each(np.ones(478)),
                frames,
                depth=each(-np.arange(478)),
                expressions=each([0.25, np.nan]),
                gaze=each([12.5, np.nan]),
                rotation=each([[0, -1, 0], [1, 0, 0], [0, 0, 1]]),
            )

    return Mesh()


class Finished:
    def __init__(self, code, out, err):
        self.code, self.out = (1, out) if isinstance(code, str) else (code or 0, out)
        self.err = err + (code if isinstance(code, str) else "")

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(here, monkeypatch, capsys):
    """The command in this process, which spares each test an interpreter's start."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["facepin", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Finished(ending.value.code, *capsys.readouterr())

    return command
