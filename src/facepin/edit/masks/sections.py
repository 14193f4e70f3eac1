"""What a masks file says about one photo or video, apart from the frames themselves."""

from array import array
from dataclasses import dataclass
from pathlib import Path

from facepin.edit.masks.edits import Edit, apply_edits
from facepin.edit.masks.frames import FrameMasks, Track, box_fault
from facepin.edit.masks.keeping import Settled, settle
from facepin.edit.masks.lines import Checked, End, Start
from facepin.edit.masks.painting import Shape
from facepin.errors import FacepinError
from facepin.geometry import Box


@dataclass(slots=True)
class TrackSummary:
    """A track as the scan found it."""

    first: int
    last: int
    best_frame: int
    best_box: Box
    best_score: float = 0
    confident_frames: tuple[int, ...] = ()
    """The first and the last in which it was detected with confidence, if any."""


class Section:
    """It is filled line by line, and holds eight bytes for each frame."""

    def __init__(self, image: str) -> None:
        self.image = image
        self.start: Start | None = None
        self.offsets = array("q")
        """Where each frame's line is."""
        self.finished = False
        self.largest_size = 0, 0
        self.tracks: dict[Track, TrackSummary] = {}
        self.changes: list[Edit | Checked] = []
        """The user's, in order. The list is replaced once it is in use, never changed."""

    @property
    def edits(self) -> list[Edit]:
        return [change for change in self.changes if isinstance(change, Edit)]

    @property
    def margin(self) -> float:
        return self.start.margin if self.start else 0

    @property
    def shape(self) -> Shape:
        return self.start.shape if self.start else "rectangle"

    def add(self, entry: Start | FrameMasks | End, offset: int) -> None:
        """Take the next line of the scan.

        Raises:
            FacepinError: a line is missing before it, or it is one too many.
        """
        expected = len(self.offsets)
        if isinstance(entry, Start):
            if self.start:
                raise FacepinError(f"{self.image} has a second fingerprint")
            self.start = entry
        elif self.start is None:
            raise FacepinError(f"no earlier line gives the fingerprint of {self.image}")
        elif self.finished:
            raise FacepinError(f'an earlier line has ended {self.image} with its "frames"')
        elif entry[0] != expected:
            raise FacepinError(
                f"expected frame {expected} of {self.image}. Each frame needs one line, in order; "
                'one with nothing to hide has "masks": []'
            )
        elif isinstance(entry, End):
            self.finished = True
        else:
            self._summarize(entry)
            self.offsets.append(offset)

    def check_started(self, path: Path) -> Start:
        """Once the whole file at `path` is read. Edits under a misspelt name would be lost."""
        if self.start is None:
            raise FacepinError(f"{path}: it edits {self.image}, but has no masks for it")
        return self.start

    def check(self, edits: list[Edit], frame_count: int, size: tuple[int, int]) -> None:
        """Raise a `FacepinError` if one of the edits could not take effect as it is written."""
        known = set(self.tracks) | {edit.track for edit in edits if edit.action == "draw"}
        for edit in edits:
            faults = [box_fault(box, size) for box in edit.boxes]
            if edit.track not in known:
                faults.append("there is no such track")
            if edit.last >= frame_count:
                faults.append(f"it ends after the last frame, {frame_count - 1}")
            if fault := next(filter(None, faults), None):
                raise FacepinError(f"{self.image}: cannot {edit.action} {edit.track!r}: {fault}")

    def settled(self, frame: FrameMasks) -> Settled:
        """The frame's masks after every edit."""
        edits = self.edits
        masks, kept = apply_edits(frame.masks, frame.frame, edits)
        real = {mask.track for mask in masks if kept and self._is_someone_else(mask.track, edits)}
        return settle(masks, kept, real)

    def _is_someone_else(self, track: Track, edits: list[Edit]) -> bool:
        keeps = [edit for edit in edits if edit.action == "keep" and edit.track == track]
        frames = self.tracks[track].confident_frames if track in self.tracks else ()
        return not all(any(keep.spans(frame) for keep in keeps) for frame in frames)

    def _summarize(self, frame: FrameMasks) -> None:
        now, (width, height) = frame.frame, self.largest_size
        self.largest_size = max(width, frame.size[0]), max(height, frame.size[1])
        for mask in frame.masks:
            track = self.tracks.setdefault(mask.track, TrackSummary(now, now, now, mask.box))
            track.last = now
            if mask.score is not None and mask.score > track.best_score:
                track.best_frame, track.best_box, track.best_score = now, mask.box, mask.score
            if mask.is_confident:
                track.confident_frames = (*(track.confident_frames[:1] or [now]), now)
