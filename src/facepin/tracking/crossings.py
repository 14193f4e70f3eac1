"""Keeping faces apart while one passes before another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.tracking.observation import Frame, Observation
from facepin.tracking.track import Track

# As `distances`.
SAME_PLACE = 0.35
OVERLAPPING = 1.0
NEAR = 1.7  # hair and ears reach this far


def distances(these: Sequence[Frame], those: Sequence[Frame]) -> NDArray[Any]:
    """(N, M): how far apart in place and size, in sizes of the larger face."""
    centres, axes = np.array(these, np.complex64).reshape(-1, 2).T[..., None]
    other_centres, other_axes = np.array(those, np.complex64).reshape(-1, 2).T
    sizes, other_sizes = abs(axes), abs(other_axes)
    gaps = abs(centres - other_centres) + abs(sizes - other_sizes)
    return np.asarray(gaps / np.maximum(sizes, other_sizes))


def within(limit: float, these: Sequence[Frame], those: Sequence[Frame]) -> list[bool]:
    """For each of `these`, whether any of `those` is nearer than `limit`."""
    if not (these and those):
        return [False] * len(these)
    return [bool(nearest < limit) for nearest in distances(these, those).min(axis=1)]


def drop_merged(followed: dict[Track, Observation]) -> None:
    """When one face passes before another, both crops end up on it. Drop the hidden one."""
    if len(followed) < 2:
        return

    def change(track: Track) -> float:
        return track.clear_appearance.change(followed[track].appearance)

    tracks, frames = list(followed), [observation.frame for observation in followed.values()]
    for i, j in np.argwhere(np.triu(distances(frames, frames) < SAME_PLACE, 1)).tolist():
        if tracks[i] in followed and tracks[j] in followed:
            del followed[max(tracks[i], tracks[j], key=change)]


def note_neighbours(tracks: list[Track], time: float) -> None:
    """Mark the tracks that are lost behind a face, and remember how those in the clear look."""
    nearest = [np.inf] * len(tracks)
    if len(tracks) > 1:
        frames = [track.frame_at(time) for track in tracks]
        gaps = distances(frames, frames)
        np.fill_diagonal(gaps, np.inf)
        visible = [track.time == time for track in tracks]
        nearest = gaps[:, visible].min(axis=1, initial=np.inf).tolist()
    for track, gap in zip(tracks, nearest, strict=True):
        if track.time < time:
            track.occluded |= gap < OVERLAPPING
        elif gap >= NEAR and track.is_calm:
            track.clear_appearance = track.last.appearance
