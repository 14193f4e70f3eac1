import numpy as np
import pytest

from facepin.media.images import save


@pytest.fixture
def folder(tmp_path):
    """Holds a.jpg and b.jpg, each 200 wide and 100 high."""
    for name in ("a.jpg", "b.jpg"):
        save(tmp_path / name, np.zeros((100, 200, 3), np.uint8))
    return tmp_path


@pytest.fixture
def put(folder):
    """Writes text, or a copy of a.jpg, under a name in `folder`."""

    def write(name, text=None):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = (folder / "a.jpg").read_bytes() if text is None else text.encode()
        (folder / name).write_bytes(content)
        return folder / name

    return write
