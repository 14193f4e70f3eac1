"""Turned points on upright faces, points that two faces share, and phantoms in close-ups."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin import Faces, Finder, Scheme
from facepin.engine.detection import suppression
from facepin.engine.protocols import Located
from facepin.geometry import Similarity, pairs_within, to_complex

FACE = [175, 110, 355, 340]  # in the portrait


class Boxes:
    """A detector whose answer is fixed."""

    smallest_face, calibrated = 20, True

    def __init__(self, boxes, scores):
        self.faces = Faces.from_boxes(boxes, scores)

    def detect(self, picture, min_face, threshold):
        return self.faces[self.faces.scores >= threshold]


class SeesOnlyInverted:
    """Its one point is the chin."""

    scheme = Scheme("chin", ("chin",))

    def __init__(self, inverted_confidence):
        self.inverted_confidence = inverted_confidence

    def locate(self, picture, frames):
        inverted = abs(frames.rolls) > 3
        confidence = np.where(inverted, self.inverted_confidence, 0.08)[:, None]
        return Located(frames.apply([[0, 0.5]]), confidence, frames, np.where(inverted, 0.9, 0.1))


@pytest.mark.parametrize(("confidence", "upright"), [(0.15, True), (0.7, False)])
def test_points_turn_over_only_if_they_are_clearly_better(portrait, confidence, upright):
    faces = Finder(Boxes([FACE], [0.9]), SeesOnlyInverted(confidence)).find(portrait)
    assert faces.scores == pytest.approx([0.9])
    assert (faces.landmarks[0, 0, 1] > 255) == upright


@pytest.mark.parametrize("scores", [(0.9, 0.8), (0.8, 0.85)])
def test_two_boxes_on_one_face_give_it_once(portrait, scores):
    faces = Finder(Boxes([FACE, np.add(FACE, [40, 20, 40, 20])], scores)).find(portrait)
    assert faces.boxes.tolist() == [FACE]


def test_two_given_boxes_on_one_face_both_get_its_points(finder, portrait):
    first, second = finder.find(portrait, boxes=[FACE, np.add(FACE, 12)]).landmarks
    assert np.linalg.norm(first - second, axis=1).mean() < 3


class DrawnToTheBrightest:
    """Its one point is the middle of the brightest patch within reach."""

    scheme = Scheme("middle", ("middle",))

    def locate(self, picture, frames):
        crops = picture.crops(frames, 150, 1.5)[..., 0]
        middles = [np.argwhere(crop == crop.max()).mean(axis=0)[::-1] for crop in crops]
        points = frames.apply((np.array(middles)[:, None] - 74.5) / 100)
        found = Similarity(to_complex(points)[:, 0].copy(), frames.axes.copy())
        return Located(points, np.ones((len(frames), 1)), found, np.ones(len(frames)))


def test_a_face_behind_another_keeps_its_own_points():
    pixels = np.zeros((300, 400, 3), np.uint8)
    cv2.circle(pixels, (220, 150), 15, (200, 200, 200), -1)
    cv2.circle(pixels, (150, 150), 15, (255, 255, 255), -1)
    front, between, rear = ([x - 50, 100, x + 50, 200] for x in (150, 195, 220))

    class Straddling(Boxes):
        """It sees the rear face properly only once the front one is gone."""

        def detect(self, picture, min_face, threshold):
            return self.faces if picture.rgb.max() == 255 else Faces.from_boxes([rear], [0.8])

    finder = Finder(Straddling([between, front], [0.7, 0.6]), DrawnToTheBrightest())
    assert finder.find(pixels, boxes=[between]).landmarks[0, 0, 0] == pytest.approx(150, abs=2)
    faces = finder.find(pixels)
    assert faces.boxes.tolist() == [rear, front]
    assert faces.landmarks[:, 0, 0] == pytest.approx([220, 150], abs=2)
    given = finder.find(pixels, boxes=[between, front])
    assert given.landmarks[:, 0, 0] == pytest.approx([220, 150], abs=2)


class SeesFacesEverywhere:
    scheme, calibrated = Scheme("middle", ("middle",)), True

    def __init__(self, confidence):
        self.confidence = confidence

    def locate(self, picture, frames):
        confidence = np.full((len(frames), 1), self.confidence)
        return Located(frames.apply([[0, 0]]), confidence, frames, np.ones(len(frames)))


@pytest.mark.parametrize(
    ("left", "score", "confidence", "count"),
    [(340, 0.35, 0.2, 1), (340, 0.35, 0.8, 2), (340, 0.7, 0.2, 2), (600, 0.35, 0.2, 2)],
)
def test_a_vague_and_weak_face_on_a_large_head_is_not_lifted(left, score, confidence, count):
    detector = Boxes([FACE, [left, 180, left + 50, 240]], [0.95, score])
    finder = Finder(detector, SeesFacesEverywhere(confidence))
    assert len(finder.find(np.zeros((600, 800, 3), np.uint8))) == count


@pytest.mark.parametrize(("score", "kept"), [(0.5, [0, 2]), (0.8, [0, 1, 2])])
def test_half_of_a_large_face_is_no_second_face(score, kept):
    boxes = np.float32([[0, 0, 600, 800], [-10, 100, 340, 560], [450, 100, 800, 560]])
    assert suppression.one_box_a_face(boxes, np.float32([0.9, score, 0.4])).tolist() == kept


def test_a_crowd_is_suppressed_in_parts_with_the_same_result(monkeypatch):
    random = np.random.default_rng(0)
    centres = random.uniform(0, 3000, (2000, 1, 2)) + random.normal(0, 3, (2000, 10, 2))
    halves = random.uniform(8, 20, (2000, 1, 1)) + random.normal(0, 1, (2000, 10, 2))
    boxes = np.concatenate([centres - halves, centres + halves], 2).reshape(-1, 4).astype("f")
    boxes[0] = 0, 0, 3000, 3000
    scores = random.random(len(boxes), "f")
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    whole, counts = cv2.dnn.NMSBoxes, []
    monkeypatch.setattr(cv2.dnn, "NMSBoxes", lambda *a: counts.append(len(a[0])) or whole(*a))
    kept = suppression.non_maximum_suppression(boxes, scores)
    assert kept.tolist() == whole(rectangles, scores, 0, 0.4).tolist()
    assert max(counts) < len(boxes) / 4


@given(st.lists(st.tuples(*[st.integers(0, 20)] * 3), max_size=12))
def test_pairs_within_are_those_of_the_full_table(rows):
    rows = np.float32(rows).reshape(-1, 3)
    points, radii = to_complex(rows[:, :2]), rows[:, 2]
    near = (abs(points[:, None] - points) < radii[:, None]) & ~np.eye(len(rows), dtype=bool)
    assert sorted(np.transpose(pairs_within(points, radii)).tolist()) == np.argwhere(near).tolist()


class PassesEitherWayUp(SeesOnlyInverted):
    def locate(self, picture, frames):
        return super().locate(picture, frames)._replace(face_scores=np.full(len(frames), 0.9))


@pytest.mark.parametrize(("confidence", "upright"), [(0.15, True), (0.7, False)])
def test_vague_points_on_a_large_face_are_tried_inverted(portrait, confidence, upright):
    faces = Finder(Boxes([FACE], [0.9]), PassesEitherWayUp(confidence)).find(portrait)
    assert (faces.landmarks[0, 0, 1] > 255) == upright
