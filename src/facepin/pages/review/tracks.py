"""Tracks as the timeline shows them: after the user's edits."""

import heapq
from itertools import pairwise
from typing import Literal, NamedTuple

from facepin.edit.masks.edits import Edit, apply_edits
from facepin.edit.masks.frames import Mask, Track
from facepin.edit.masks.sections import Section
from facepin.geometry import Box


class Span(NamedTuple):
    first: int
    last: int
    state: Literal["masked", "clear", "deleted"]


class TrackRow(NamedTuple):
    track: Track
    spans: list[Span]
    score: float | None
    """Its best; None if the user drew it."""
    thumbnail_frame: int
    thumbnail_box: Box


def track_rows(section: Section, first: int, last: int, most: int) -> tuple[list[TrackRow], int]:
    """Those that have a frame from `first` to `last`, in the order in which they start.

    Of those that were not edited, only the `most` with the best scores; then how many that omits.
    """
    edits: dict[Track, list[Edit]] = {}
    for edit in section.edits:
        edits.setdefault(edit.track, []).append(edit)
    scores = {
        track: found.best_score
        for track, found in section.tracks.items()
        if found.first <= last and found.last >= first and track not in edits
    }
    best = heapq.nlargest(most, scores, key=scores.__getitem__)
    rows = (track_row(section, track, edits.get(track, [])) for track in [*best, *edits])
    shown = [r for r in rows if r and r.spans[0].first <= last and r.spans[-1].last >= first]
    return sorted(shown, key=lambda row: row.spans[0].first), len(scores) - len(best)


def track_row(section: Section, track: Track, edits: list[Edit]) -> TrackRow | None:
    """`edits` are this track's. None if there is no such track."""
    found = section.tracks.get(track)
    drawings = [edit for edit in edits if edit.action == "draw"]
    extents = [(edit.first, edit.last) for edit in drawings]
    if found:
        extents.append((found.first, found.last))
        score, frame, box = found.best_score or None, found.best_frame, found.best_box
    elif drawings:
        score, frame, box = None, drawings[0].first, drawings[0].boxes[0]
    else:
        return None
    bounds = [*extents, *((edit.first, edit.last) for edit in edits)]
    spans = []
    for start, end in pairwise(sorted({edge for a, b in bounds for edge in (a, b + 1)})):
        if any(a <= start <= b for a, b in extents):
            masks, kept = apply_edits([Mask(track, box)], start, edits)
            span = Span(start, end - 1, "deleted" if not masks else "clear" if kept else "masked")
            spans.append(span)
    return TrackRow(track, spans, score, frame, box)
