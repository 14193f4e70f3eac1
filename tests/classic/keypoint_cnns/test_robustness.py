import numpy as np
import pytest

from facepin import Scheme
from facepin.classic.keypoint_cnns import robustness
from facepin.classic.keypoint_cnns.perturbations import PERTURBATIONS
from facepin.engine.protocols import Located

SPOTS = np.array([[140, 140], [180, 150]], np.float32)
TWO = Scheme.from_dict({"points": ["a", "b"], "mirror": [["a", "b"]]})


class SpotFinder:
    """Finds the middle of the light in each half of the picture."""

    def __init__(self, scheme):
        self.scheme = scheme

    def locate(self, picture, frames):
        light, (y, x) = picture.rgb[..., 0] + 1e-9, np.indices(picture.rgb.shape[:2])
        halves = light * (x < 160), light * (x >= 160)
        points = [[np.average(axis, weights=half) for axis in (x, y)] for half in halves]
        return Located(np.array([points], np.float32), np.ones((1, 2), np.float32), frames)


@pytest.fixture(scope="module")
def scene():
    pixels = np.zeros((320, 320, 3), np.uint8)
    for x, y in SPOTS.astype(int):
        pixels[y - 3 : y + 4, x - 3 : x + 4] = 255
    return robustness.Scene(pixels, SPOTS, eye_distance=40)


def test_labels_move_with_the_picture(scene):
    conditions = [("mirror", 1), ("size", 0.5), ("size", 2), ("rotation", 15), ("noise", 30)]
    result = robustness.measure(SpotFinder(TWO), [scene], TWO, conditions)
    *followed, noisy = result.errors.values()
    assert len(followed) == 5
    assert max(followed) < 0.01
    assert noisy > 1


def test_an_unrelated_scheme_is_compared_with_its_own_clean_answer(scene):
    wrong = scene._replace(points=SPOTS + 50)
    landmarker = SpotFinder(Scheme.numbered(2))
    result = robustness.measure(landmarker, [wrong], TWO, [("mirror", 1), ("size", 2)])
    assert result.compared == "its own clean answer"
    assert result.errors == pytest.approx({robustness.CLEAN: 0, ("size", 2): 0}, abs=0.01)


@pytest.mark.parametrize("name", ["noise", "blur", "JPEG", "darkness", "occlusion"])
def test_a_stronger_perturbation_changes_more(name, portrait):
    kind, pixels = PERTURBATIONS[name], portrait[60:380, 100:420]
    changes = [
        abs(kind.apply(pixels, SPOTS, s, np.random.default_rng(0))[0] - pixels.astype(int)).mean()
        for s in kind.strengths[1:]
    ]
    assert (np.diff([0, *changes]) > 0).all()
