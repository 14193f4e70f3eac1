"""What each person in a video did, gathered frame by frame."""

from array import array
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import numpy as np

from facepin.faces import Faces
from facepin.geometry import Doubles, Floats, Pixels, Similarity
from facepin.measuring.eye_events import eye_events, relative_openings
from facepin.measuring.measures import Measures
from facepin.measuring.timeline import Event, EventKind, Timeline
from facepin.measuring.yawns import yawns
from facepin.media.images import encode
from facepin.media.picture import Picture

CURVES = "right_eye_open", "left_eye_open", "mouth_open", "yaw", "pitch"
"""The columns that are followed over time."""
PERSON_COLUMNS = (
    *("id", "start", "end", "seconds_in_view", "seconds_eyes_seen"),
    *("blinks", "closures", "winks", "yawns", "blink_rate", "shut_share"),
)
_CURVE_BINS = 500
_LEAST_SECONDS_FOR_A_RATE = 2
_THUMBNAIL_SIDE, _THUMBNAIL_SPAN = 128, 1.6  # in pixels, and in face sizes
_CLEARLY_BETTER = 1.1  # so that few thumbnails are cut
_CLEAR_EYE = 0.25  # an aspect ratio


class Person(NamedTuple):
    """One id of one video. Times are in seconds."""

    id: int
    start: float
    end: float
    seconds_in_view: float
    seconds_eyes_seen: float
    events: list[Event]
    curves: dict[str, Doubles]
    """For each of `CURVES`, few enough (M, 2) times and values to draw; a NaN breaks the line."""
    thumbnail: bytes | None
    """A JPEG."""

    def count_of(self, kind: EventKind) -> int:
        return sum(event.event == kind for event in self.events)

    @property
    def blink_rate(self) -> float | None:
        """Blinks a minute, of the time in which the eyes were seen; None if that is too short."""
        if self.seconds_eyes_seen < _LEAST_SECONDS_FOR_A_RATE:
            return None
        return round(60 * self.count_of("blink") / self.seconds_eyes_seen, 2)

    @property
    def shut_share(self) -> float | None:
        """The share of that time that blinks and closures took."""
        if self.seconds_eyes_seen < _LEAST_SECONDS_FOR_A_RATE:
            return None
        shut = sum(end - start for kind, start, end in self.events if kind in ("blink", "closure"))
        return round(min(shut / self.seconds_eyes_seen, 1), 4)

    def row(self) -> list[float | None]:
        """The values of `PERSON_COLUMNS`."""
        times = self.start, self.end, self.seconds_in_view, self.seconds_eyes_seen
        counts = map(self.count_of, get_args(EventKind))
        return [self.id, *times, *counts, self.blink_rate, self.shut_share]


@dataclass
class _Sightings:
    samples: "array[float]" = field(default_factory=lambda: array("d"))
    """The time and then `CURVES`, for each frame in turn."""
    thumbnail: Pixels | None = None
    thumbnail_merit: float = -1


class PeopleLog:
    """Takes a video's frames in order, and then tells of its `people`."""

    def __init__(self, thumbnails: bool) -> None:
        self._wants_thumbnails = thumbnails
        self._sightings: dict[int, _Sightings] = {}

    def add(self, time: float, faces: Faces, measures: Measures, pixels: Pixels) -> None:
        """Take note of one frame's tracked faces."""
        assert faces.ids is not None
        rows = np.array([getattr(measures, name) for name in CURVES]).T.tolist()
        merits = _merits(measures) if self._wants_thumbnails else None
        for i, id in enumerate(faces.ids.tolist()):
            seen = self._sightings.setdefault(id, _Sightings())
            seen.samples.extend([time, *rows[i]])
            if merits is not None and merits[i] > _CLEARLY_BETTER * seen.thumbnail_merit:
                seen.thumbnail, seen.thumbnail_merit = _thumbnail(pixels, measures, i), merits[i]

    def people(self) -> list[Person]:
        """In the order of their ids."""
        return [
            person_from_samples(id, np.reshape(seen.samples, (-1, 1 + len(CURVES))), seen.thumbnail)
            for id, seen in sorted(self._sightings.items())
        ]


def person_from_samples(id: int, samples: Doubles, thumbnail: Pixels | None = None) -> Person:
    """From a row for each frame in which the face was seen: the time, and then `CURVES`."""
    times, *columns = samples.T
    timeline, (right, left, mouth, yaw, pitch) = Timeline(times), columns
    eyes = relative_openings(timeline, right, pitch), relative_openings(timeline, left, pitch)
    found = eye_events(timeline, *eyes, yaw) + yawns(timeline, mouth)
    events = [Event(kind, round(start, 3), round(end, 3)) for kind, start, end in found]
    eyes_seen = np.isfinite(np.fmax(*eyes))
    return Person(
        id,
        round(float(times[0]), 3),
        round(float(times[-1]) + timeline.step, 3),
        round(float(timeline.durations.sum()), 3),
        round(float(timeline.durations[eyes_seen].sum()), 3),
        sorted(events, key=lambda event: event.start),
        {name: _curve(timeline, values) for name, values in zip(CURVES, columns, strict=True)},
        None if thumbnail is None else encode(thumbnail, "JPEG"),
    )


def _curve(timeline: Timeline, values: Doubles) -> Doubles:
    """Each short stretch's lowest and highest sample, so that no blink is smoothed away."""
    times = timeline.times
    bin_seconds = max((times[-1] - times[0]) / _CURVE_BINS, 1e-6)
    known = np.isfinite(values)
    times, values = times[known], values[known]
    bins = times // bin_seconds
    order = np.lexsort((values, bins))
    is_edge = np.diff(bins, prepend=-np.inf, append=np.inf) > 0
    kept = np.sort(order[is_edge[:-1] | is_edge[1:]])
    points = np.column_stack([times[kept], values[kept]]).round(3)
    (gaps,) = (np.diff(times[kept]) > timeline.longest_step + 2 * bin_seconds).nonzero()
    return np.insert(points, gaps + 1, np.nan, axis=0)


def _merits(measures: Measures) -> Floats:
    """Highest for a whole, sharp face that looks at the camera with its eyes open."""
    eyes = np.nan_to_num(np.minimum(measures.right_eye_open, measures.left_eye_open))
    whole = 1 - measures.cut_off - measures.covered
    facing = np.cos(np.radians(measures.turn)) ** 2
    open_eyed = (eyes / _CLEAR_EYE).clip(0.3, 1)
    merits: Floats = np.nan_to_num(measures.sharpness) * whole * facing * open_eyed
    return merits


def _thumbnail(pixels: Pixels, measures: Measures, i: int) -> Pixels:
    square = Similarity.squares_on(measures.boxes[[i]])
    crop: Pixels = Picture(pixels).crops(square, _THUMBNAIL_SIDE, _THUMBNAIL_SPAN)[0]
    return crop
