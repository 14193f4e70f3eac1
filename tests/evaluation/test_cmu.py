from pathlib import Path

import numpy as np
import pytest

from facepin import Faces
from facepin.datasets import LabelledFace, LabelledImage
from facepin.errors import LabelError
from facepin.evaluation import cmu

FACE = np.float32([[10, 10], [20, 10], [15, 15], [11, 20], [15, 20], [19, 20]])
ON, OFF, ON_SECOND = [5, 5, 25, 25], [50, 50, 70, 70], [105, 105, 125, 125]


def results(boxes, scores):
    return [(Faces.from_boxes(np.float32(boxes), scores), np.stack([FACE, FACE + 100]))]


@pytest.mark.parametrize(
    ("box", "covered"),
    [(ON, True), ([5, 5, 25, 19], False), ([11, 5, 25, 25], False), ([0, 0, 46, 46], False)],
)
def test_a_box_holds_eyes_and_mouth_and_is_not_oversized(box, covered):
    assert cmu.covers(np.float32([box]), FACE[None]).item() is covered


def test_a_repeat_is_false_unless_told_otherwise():
    found = results([ON, ON, OFF, ON_SECOND], [0.9, 0.8, 0.7, 0.4])
    strict = cmu.curve(found)
    assert [strict.within(n) for n in (0, 1, 2)] == [50, 50, 100]
    assert strict.at(0.5) == (50, 2)
    assert cmu.curve(found, repeats_are_false=False).at(0.5) == (50, 1)


def test_a_tie_gives_no_credit():
    assert cmu.curve(results([ON, OFF], [0.9, 0.9])).within(0) == 0


def test_other_labels_are_refused():
    with pytest.raises(LabelError, match="six points"):
        cmu.six_points(LabelledImage(Path("a.png"), [LabelledFace(landmarks=FACE[:5])]))
    with pytest.raises(LabelError, match="no faces"):
        cmu.curve([])
