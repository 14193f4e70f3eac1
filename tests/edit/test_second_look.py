import numpy as np

from facepin import Faces, Finder
from facepin.edit.mask_choice import worth_masking
from facepin.edit.second_look import find_for_masks

FACE, JACKET = [175, 110, 355, 340], [30, 380, 210, 590]


def masked(picture, boxes, scores):
    class Fixed:
        smallest_face = 8.0

        def detect(self, picture, min_face, threshold):
            return Faces.from_boxes(np.float32(boxes), np.float32(scores))

    faces = find_for_masks(Finder(Fixed(), None, threshold=0.06), picture)
    return worth_masking(faces.boxes, faces.scores, picture.shape[1::-1], 0.06).tolist()


def test_a_plain_face_is_masked_however_the_detector_doubts_it(portrait):
    assert masked(portrait, [FACE, JACKET], [0.1, 0.1]) == [True, False]


def test_a_weak_duplicate_gets_no_mask_of_its_own(portrait):
    assert masked(portrait, [FACE, [165, 100, 370, 350]], [0.9, 0.1]) == [True, False]


def test_the_landmarker_never_costs_a_mask(portrait):
    assert masked(portrait, [JACKET], [0.6]) == [True]


def test_under_the_threshold_only_a_plain_face_is_passed_on(portrait):
    assert masked(portrait, [FACE, JACKET], [0.03, 0.03]) == [True]
