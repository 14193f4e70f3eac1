"""The moments at which a face is most likely to show."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from facepin.edit.masks.edits import Edit, apply_edits
from facepin.edit.masks.frames import FrameMasks, Mask, Track, holds_centre_of, longer_side
from facepin.edit.masks.lines import Checked
from facepin.edit.masks.sections import Section
from facepin.geometry import Box

Kind = Literal["weak", "gap", "start", "end", "empty"]

_MOST_DOUBTS = 1000  # for one video; the least weighty are forgotten
_LONGEST_PAUSE = 0.5  # seconds between weak detections of one thing
_SHORTEST_GAP, _LONGEST_LEAD_IN, _LONG_GAP = 0.2, 0.55, 2.0  # seconds
_RECOGNISABLE_SIDE = 60  # pixels, of a mask; a smaller one weighs less
_LARGE_SHARE = 0.2  # of the picture's shorter side
_EMPTY_WEIGHT = 0.1


@dataclass(slots=True)
class Doubt:
    """One place to look at."""

    id: str
    kind: Kind
    frame: int
    box: Box | None
    strength: float = 1
    track: Track | None = None
    track_frame: int = 0
    """The nearest frame in which `track` has a mask."""


@dataclass(slots=True)
class _WeakRun:
    doubt: Doubt
    box: Box
    time: float
    best_score: float = 0
    count: int = 0


class _Gap(NamedTuple):
    frame: int
    time: float
    least_seconds: float


class DoubtFinder:
    """Is given a section's frames in order."""

    def __init__(self, section: Section) -> None:
        self._section = section
        self._doubts: list[Doubt] = []
        self._cuts: set[int] = set()
        self._before: list[Mask] = []
        self._runs: list[_WeakRun] = []
        self._gaps: dict[Track, _Gap] = {}

    def add(self, frame: FrameMasks) -> None:
        self._note_weak(frame)
        if frame.time is not None:
            self._note_gaps(frame, frame.time)
            if frame.cut:
                self._cuts.add(frame.frame)
            elif frame.frame:
                self._note_ends("end", self._before, frame.frame - 1, frame.masks, frame)
                self._note_ends("start", frame.masks, frame.frame, self._before, frame)
            self._before = frame.masks
        elif not frame.masks:
            self._doubts.append(Doubt(f"empty {frame.frame}", "empty", frame.frame, None))
        if len(self._doubts) > 2 * _MOST_DOUBTS:
            self._doubts = heapq.nlargest(_MOST_DOUBTS, self._doubts, key=self.weight)

    def remaining(self, frame_count: int | None) -> list[Doubt]:
        """Those that the user has neither mended nor dismissed."""
        edits = self._section.edits
        checked = {change.doubt for change in self._section.changes if isinstance(change, Checked)}
        doubts = [*self._doubts, *self._ends_of_drawings(edits, frame_count)]
        return [d for d in doubts if d.id not in checked and not _is_mended(d, edits)]

    def weight(self, doubt: Doubt) -> float:
        """Roughly how likely it is that someone can be recognised there."""
        if doubt.box is None:
            return _EMPTY_WEIGHT
        track = None if doubt.track is None else self._section.tracks.get(doubt.track)
        size = min(1, longer_side(doubt.box) / _RECOGNISABLE_SIDE)
        return doubt.strength * size * (track.best_score if track else 1)

    def _note_weak(self, frame: FrameMasks) -> None:
        time = frame.frame if frame.time is None else frame.time  # no run goes on over a page
        self._runs = [r for r in self._runs if time - r.time <= _LONGEST_PAUSE and not frame.cut]
        for i, (box, score) in enumerate(frame.weak):
            if _is_covered(box, frame.masks):
                continue
            run = next((run for run in self._runs if _are_together(run.box, box)), None)
            if run is None:
                doubt = Doubt(f"weak {frame.frame} {i}", "weak", frame.frame, box)
                self._doubts.append(doubt)
                self._runs.append(run := _WeakRun(doubt, box, time))
            run.box, run.time, run.count = box, time, run.count + 1
            if score > run.best_score:
                run.best_score, run.doubt.frame, run.doubt.box = score, frame.frame, box
            # A face that filled much of the picture would not have been weak.
            smallness = min(1, _LARGE_SHARE * min(frame.size) / max(1, longer_side(box)))
            run.doubt.strength = run.best_score * (1 + math.log10(run.count)) * smallness

    def _note_gaps(self, frame: FrameMasks, time: float) -> None:
        earlier, self._gaps = self._gaps, {}
        known = {mask.track for mask in self._before}
        seen_before = {mask.track for mask in self._before if mask.score is not None}
        for mask in frame.masks:
            gap = earlier.get(mask.track)
            if mask.score is None:
                if gap:
                    self._gaps[mask.track] = gap
                elif mask.track in seen_before:
                    self._gaps[mask.track] = _Gap(frame.frame, time, _SHORTEST_GAP)
                elif mask.track not in known and _is_inside(mask.box, frame.size):
                    # After a long gap the face is a new track, whose mask starts with the gap.
                    self._gaps[mask.track] = _Gap(frame.frame, time, _LONGEST_LEAD_IN)
            elif gap and time - gap.time >= gap.least_seconds:
                middle, strength = (gap.frame + frame.frame - 1) // 2, (time - gap.time) / _LONG_GAP
                name = f"gap {mask.track} {middle}"
                doubt = Doubt(name, "gap", middle, mask.box, min(1, strength), mask.track, middle)
                self._doubts.append(doubt)

    def _note_ends(
        self, kind: Kind, masks: list[Mask], at: int, beyond: list[Mask], frame: FrameMasks
    ) -> None:
        """`masks` are those of frame `at`, and `beyond` those of the frame before or after it."""
        going_on = {mask.track for mask in beyond}
        for mask in masks:
            is_inside = _is_inside(mask.box, frame.size)
            if mask.track not in going_on and is_inside and not _is_covered(mask.box, beyond):
                self._doubts.append(_end_doubt(kind, mask.track, at, mask.box))

    def _ends_of_drawings(self, edits: list[Edit], frame_count: int | None) -> Iterator[Doubt]:
        if not self._cuts:  # a still picture
            return
        for edit in (edit for edit in edits if edit.action == "draw"):
            found = self._section.tracks.get(edit.track)
            scanned = range(found.first, found.last + 1) if found else range(0)
            before, after = edit.first - 1, edit.last + 1
            if edit.first not in self._cuts and before not in scanned:
                yield _end_doubt("start", edit.track, edit.first, edit.boxes[0])
            if after not in self._cuts and after not in scanned and after != frame_count:
                yield _end_doubt("end", edit.track, edit.last, edit.boxes[-1])


def _end_doubt(kind: Kind, track: Track, at: int, box: Box) -> Doubt:
    """It shows the nearest frame that has no mask."""
    shown = at + 1 if kind == "end" else at - 1
    return Doubt(f"{kind} {track} {at}", kind, shown, box, track=track, track_frame=at)


def _is_mended(doubt: Doubt, edits: list[Edit]) -> bool:
    drawn = apply_edits([], doubt.frame, edits)[0]
    if doubt.box is None:
        return bool(drawn)
    if doubt.track is None:
        return _is_covered(doubt.box, drawn)
    masks, kept = apply_edits([Mask(doubt.track, doubt.box)], doubt.track_frame, edits)
    is_dropped = doubt.track in kept or all(mask.track != doubt.track for mask in masks)
    tracks = {mask.track for mask in drawn}
    return is_dropped or doubt.track in tracks or _is_covered(doubt.box, drawn)


def _is_inside(box: Box, size: tuple[int, int]) -> bool:
    """A face that walks in or out has its middle at the edge, or beyond it."""
    return holds_centre_of((0, 0, *size), box)


def _is_covered(box: Box, masks: list[Mask]) -> bool:
    """A small mask in the middle of a large face hides little of it."""
    least_side = longer_side(box) / 2
    return any(holds_centre_of(m.box, box) and longer_side(m.box) >= least_side for m in masks)


def _are_together(a: Box, b: Box) -> bool:
    return holds_centre_of(a, b) and holds_centre_of(b, a)
