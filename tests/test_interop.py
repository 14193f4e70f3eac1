import numpy as np
import pytest

import facepin
from facepin import interop

sv = pytest.importorskip("supervision")


def test_supervision_draws_what_was_found(finder, portrait):
    faces = facepin.Tracker(finder).update(portrait, 0.0)
    detections, points = interop.to_detections(faces), interop.to_keypoints(faces)
    assert len(detections) == len(points) == len(faces) > 0
    np.testing.assert_array_equal(detections.xyxy, faces.boxes)
    np.testing.assert_array_equal(detections.confidence, faces.scores)
    np.testing.assert_array_equal(detections.tracker_id, faces.ids)
    np.testing.assert_array_equal(points.xy, faces.landmarks)
    np.testing.assert_array_equal(points.keypoint_confidence, faces.confidence)
    lines = sv.EdgeAnnotator(edges=interop.edges(faces)).annotate(np.zeros_like(portrait), points)
    x, y = faces.landmarks[0].astype(int).T
    assert lines[y, x].any(axis=1).mean() > 0.9
    for annotator in (sv.BoxAnnotator(), sv.LabelAnnotator()):
        assert annotator.annotate(np.zeros_like(portrait), detections).any()


def test_no_faces_convert_too(finder):
    faces = finder.find(np.zeros((40, 40, 3), np.uint8))
    assert interop.to_detections(faces).xyxy.shape == (0, 4)
    assert interop.to_keypoints(faces).xy.shape == (0, 68, 2)
