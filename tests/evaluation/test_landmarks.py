import numpy as np
import pytest
from numpy.testing import assert_allclose

from facepin import Scheme
from facepin.evaluation import landmarks

NAN, INF = np.nan, np.inf
TRUTH = np.array([[0, 0], [100, 25], [NAN, NAN]])


def test_errors_skip_missing_points():
    found = np.array([[3, 4], [100, 35], [7, 7]])
    assert landmarks.face_sizes(TRUTH) == 50
    assert_allclose(landmarks.point_errors(found, TRUTH, 50), [0.1, 0.2, NAN])
    assert_allclose(landmarks.nme([found, found], [TRUTH, TRUTH], [50, 100]), [0.15, 0.075])


def test_the_eye_distance_of_68_points_joins_the_outer_corners():
    points = np.zeros((68, 2))
    points[36], points[45] = (10, 0), (40, 40)
    assert landmarks.eye_distances(points, Scheme.load("ibug68")) == 50


def test_the_nearest_face_is_chosen():
    assert landmarks.nearest(np.nan_to_num([TRUTH + 9, TRUTH + 1, TRUTH - 5]), TRUTH) == 1
    assert landmarks.nearest(np.empty((0, 3, 2)), TRUTH) is None


def test_missed_faces_fail_but_stay_out_of_the_mean():
    score = landmarks.LandmarkScore(np.array([[0.01, 0.03], [0.12, NAN], [INF, INF], [2, 2]]))
    assert (score.missed, score.failure_rate) == (2, 0.75)
    assert (score.nme, score.auc) == pytest.approx((0.07, 0.2))
    assert_allclose(score.by_point, [0.065, 0.03])
