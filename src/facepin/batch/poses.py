"""The poses of a video's faces, fitted many frames at a time, where the model gives no rotation.

A fit costs much the same for one face as for dozens.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from facepin.batch.tasks import Record
from facepin.faces import Faces

_FRAMES_AT_ONCE = 16


def with_poses(records: Iterable[Record]) -> Iterator[Record]:
    """`records` with their `pose`. If they end in an error, all that came before it is yielded."""
    waiting: list[Record] = []
    try:
        for record in records:
            waiting.append(record)
            if len(waiting) == _FRAMES_AT_ONCE:
                ready, waiting = waiting, []
                yield from _posed(ready)
    except Exception:
        yield from _posed(waiting)
        raise
    yield from _posed(waiting)


def _posed(records: list[Record]) -> list[Record]:
    found = [record.faces for record in records if len(record.faces)]
    if not found or not found[0].has_pose or found[0].rotation is not None:
        return records  # there is nothing to fit
    together = Faces(
        np.concatenate([faces.boxes for faces in found]),
        np.concatenate([faces.scores for faces in found]),
        np.concatenate([faces.landmarks for faces in found]),
        np.concatenate([faces.confidence for faces in found]),
        found[0].scheme,
    )
    ends = np.cumsum([len(record.faces) for record in records])
    poses = np.split(together.pose, ends[:-1])
    return [record._replace(pose=pose) for record, pose in zip(records, poses, strict=True)]
