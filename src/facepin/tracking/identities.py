"""Deciding which face is whose, by place and by look. In doubt, a face gets no old id."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Pixels
from facepin.tracking.appearance import closest_look, likeness
from facepin.tracking.association import best_pairs
from facepin.tracking.track import Place, Sighting, Track

# In face sizes.
_SAME_PLACE = 0.35
_OVERLAPPING = 1.0
_REACH = 1.5
_NEAR = 1.7  # hair and ears reach this far

_NEARNESS = 0.2  # the likeness that makes up for one face size of distance


def part_merged(seen: dict[Track, Sighting]) -> None:
    """When one face passes before another, both crops end up on it. Drop the hidden one."""
    if len(seen) < 2:
        return
    tracks, places = list(seen), [sighting.place for sighting in seen.values()]
    for i, j in np.argwhere(np.triu(_distances(places, places) < _SAME_PLACE, 1)).tolist():
        if tracks[i] in seen and tracks[j] in seen:
            del seen[min(tracks[i], tracks[j], key=lambda t: likeness(t.known_look, seen[t].look))]


def not_among(found: list[Sighting], others: Sequence[Sighting]) -> list[Sighting]:
    distances = _distances([s.place for s in found], [s.place for s in others])
    return [s for s, row in zip(found, distances, strict=True) if (row >= _SAME_PLACE).all()]


def recognised(
    found: list[Sighting], missing: list[Track], time: float, pixels: Pixels
) -> dict[int, Track]:
    """By its index in `found`, the missing track that each face continues."""
    distances = _distances([s.place for s in found], [track.expected(time) for track in missing])
    merits = np.full(distances.shape, -np.inf)
    for i, j in np.argwhere(distances <= _REACH).tolist():
        look, last = found[i].look, missing[j].last
        if found[i].rough:
            look = closest_look(pixels, found[i].place.centre, last.place.axis, last.look)
        if (alike := missing[j].resemblance(look, time)) >= 0:
            merits[i, j] = alike + _NEARNESS * (_REACH - distances[i, j])
    return {i: missing[j] for i, j in best_pairs(merits, 0)}


def awaited(missing: list[Track], others: list[Place], time: float) -> list[Place]:
    """Where those tracks are expected that have gone behind one of the `others`."""
    places = [track.expected(time) for track in missing]
    for track, row in zip(missing, _distances(places, others), strict=True):
        track.eclipsed |= bool((row < _OVERLAPPING).any())
    return [place for track, place in zip(missing, places, strict=True) if track.eclipsed]


def undecided(place: Place, others: list[Place], awaited: list[Place]) -> bool:
    """Whether a face may be partly behind a head, and so cannot be told from one awaited there."""
    return bool(
        (_distances([place], awaited) <= _REACH).any()
        and (_distances([place], others) < _NEAR).any()
    )


def replaced(missing: list[Track], newcomers: list[Sighting]) -> list[Track]:
    """The tracks in whose very place a stranger now is, as at a cut within one studio."""
    distances = _distances([t.last.place for t in missing], [s.place for s in newcomers])
    return [t for t, row in zip(missing, distances, strict=True) if (row < _OVERLAPPING).any()]


def remember_looks(seen: dict[Track, Sighting]) -> None:
    """Note the look of each face that no other could be covering."""
    places = [sighting.place for sighting in seen.values()]
    counts = (_distances(places, places) < _NEAR).sum(axis=1).tolist()
    for (track, sighting), count in zip(seen.items(), counts, strict=True):
        if count == 1:
            track.known_look = sighting.look


def _distances(these: list[Place], those: list[Place]) -> NDArray[Any]:
    """(N, M): how far apart in place and size, in sizes of the larger face."""
    a, b = (np.array(places, np.complex64).reshape(-1, 2) for places in (these, those))
    a_sizes, b_sizes = abs(a[:, 1:]), abs(b[:, 1])
    return np.asarray(
        (abs(a[:, :1] - b[:, 0]) + abs(a_sizes - b_sizes)) / np.maximum(a_sizes, b_sizes)
    )
