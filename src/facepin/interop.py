"""Handing faces to the `supervision` package."""

from typing import TYPE_CHECKING

import numpy as np

from facepin.errors import needs_extra
from facepin.faces import Faces

if TYPE_CHECKING:
    import supervision


def to_detections(faces: Faces) -> "supervision.Detections":
    """Boxes, scores and track ids, all of class 0, named "face".

    Raises:
        FacepinError: supervision is not installed.

    Example:
        >>> to_detections(facepin.find("photo.jpg")).xyxy.shape
        (1, 4)
    """
    with needs_extra("supervision"):
        import supervision

    return supervision.Detections(
        xyxy=faces.boxes.copy(),
        confidence=faces.scores.copy(),
        class_id=np.zeros(len(faces), int),
        tracker_id=None if faces.ids is None else faces.ids.copy(),
        data={"class_name": np.full(len(faces), "face")},
    )


def to_keypoints(faces: Faces) -> "supervision.KeyPoints":
    """Landmarks, their confidence and the faces' scores.

    Raises:
        FacepinError: supervision is not installed.

    Example:
        >>> to_keypoints(facepin.find("photo.jpg")).xy.shape
        (1, 68, 2)
    """
    with needs_extra("supervision"):
        import supervision

    return supervision.KeyPoints(
        xy=faces.landmarks.copy(),
        class_id=np.zeros(len(faces), int),
        keypoint_confidence=faces.confidence.copy(),
        detection_confidence=faces.scores.copy(),
        data={"class_name": np.full(len(faces), "face")},
    )


def edges(faces: Faces) -> list[tuple[int, int]]:
    """The scheme's lines for `supervision.EdgeAnnotator`, which counts points from 1.

    Example:
        >>> edges(facepin.find("photo.jpg"))[0]
        (1, 2)
    """
    return [(a + 1, b + 1) for a, b in faces.scheme.edges]
