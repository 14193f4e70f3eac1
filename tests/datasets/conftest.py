import numpy as np
import pytest

from facepin.media.images import save


@pytest.fixture
def folder(tmp_path):
    """Holds a.jpg and b.jpg, each 200 wide and 100 high."""
    for name in ("a.jpg", "b.jpg"):
        save(tmp_path / name, np.zeros((100, 200, 3), np.uint8))
    return tmp_path
