"""From the ids that `find` gives to the edits that keep those people clear."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from facepin.edit.masks.edits import Edit
from facepin.edit.masks.frames import FrameMasks, Track
from facepin.edit.masks.keeping import masks_of
from facepin.engine.finder import Finder, shared_finder
from facepin.errors import FacepinError
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.geometry import Pixels, box_iou
from facepin.tracking.tracker import Tracker

# A face that dissolves into another gets its new id only about halfway.
_BLEND_SECONDS = 0.4
_SAME_PLACE_IOU = 0.3


class _Match(NamedTuple):
    """A track that was seen on a kept face."""

    frame: int
    time: float
    track: Track
    id: int


@dataclass
class _Span:
    first: int
    last: int
    """The last frame in which the track was seen to be a kept face; before `first` if none."""
    end: int
    """The last frame of the track so far."""


class KeptIds:
    """Sees the faces as `find` does, and then the masks of the same frames.

    A track is clear where it is seen on a kept face, between two such frames, and before and after
    them if it is seen nowhere else. So a track that passes to someone else masks again.
    """

    def __init__(self, ids: Collection[int], finder: Finder | None) -> None:
        self._ids, self._seen_ids = set(ids), set[int]()
        self._finder = finder or shared_finder()
        self._tracker = Tracker(self._finder)
        self._waiting: deque[Faces] = deque()
        self._spans: dict[Track, _Span | None] = {}
        self._edits: list[Edit] = []
        self._before = Faces.empty()
        self._recent: list[_Match] = []

    def see_frame(self, pixels: Pixels, time: float) -> None:
        self._waiting.append(self._tracker.update(pixels, time))

    def see_photo(self, path: StrPath) -> None:
        """Its faces are numbered from 0, best first."""
        faces = self._finder.find(path)
        self._waiting.append(replace(faces, ids=np.arange(len(faces))))

    def watch(self, frames: Iterable[FrameMasks]) -> Iterator[FrameMasks]:
        """Pass the frames on, each of which must have been seen by then."""
        for frame in frames:
            if self._waiting:  # `find` sees only a document's first page
                self._match(frame, self._waiting.popleft())
            yield frame

    def edits(self, source: StrPath) -> list[Edit]:
        """Once every frame has been watched.

        Raises:
            FacepinError: no face has one of the ids.
        """
        if unknown := sorted(self._ids - self._seen_ids):
            known = f"run from 0 to {max(self._seen_ids)}" if self._seen_ids else "are none"
            listed = ", ".join(map(str, unknown))
            raise FacepinError(f"{source}: no face has the id {listed} to keep; its ids {known}")
        return self._edits + [
            Edit("keep", track, span.first, span.end)
            for track, span in self._spans.items()
            if span and span.last >= span.first
        ]

    def _match(self, frame: FrameMasks, faces: Faces) -> None:
        ids = [] if faces.ids is None else faces.ids.tolist()
        now, time = frame.frame, frame.time or 0
        self._recent = [match for match in self._recent if time - match.time <= _BLEND_SECONDS]
        if not frame.cut:
            self._mask_blends(faces, ids)
        self._before = faces
        self._seen_ids.update(ids)
        rows = masks_of(faces, [m for m in frame.masks if m.score is not None])
        for mask in frame.masks:
            span = self._spans.setdefault(mask.track, _Span(now, now - 1, now))
            if mask.track in rows and ids[rows[mask.track]] in self._ids:
                self._spans[mask.track] = _Span(span.first if span else now, now, now)
                self._recent.append(_Match(now, time, mask.track, ids[rows[mask.track]]))
            elif mask.score is not None:
                self._close(mask.track, before=now)
            elif span:
                span.end = now

    def _mask_blends(self, faces: Faces, ids: list[int]) -> None:
        """Where a kept face goes straight on as someone new, its last moments may show both."""
        newcomers = faces.boxes[[id not in self._seen_ids and id not in self._ids for id in ids]]
        is_replaced = (
            box_iou(self._before.boxes, newcomers).max(axis=1, initial=0) >= _SAME_PLACE_IOU
        )
        gone = {face.id for face in self._before[is_replaced]} - set(ids)
        for match in self._recent:
            if match.id in gone:
                self._close(match.track, before=match.frame)

    def _close(self, track: Track, before: int) -> None:
        """End the track's span with its last match before that frame."""
        span, self._spans[track] = self._spans[track], None
        if span and (last := min(span.last, before - 1)) >= span.first:
            self._edits.append(Edit("keep", track, span.first, last))
