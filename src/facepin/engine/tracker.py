"""Following faces from frame to frame."""

import math
from itertools import combinations
from numbers import Real
from time import monotonic

import numpy as np

from facepin.engine.cuts import Change, CutDetector
from facepin.engine.finder import Finder, shared_finder
from facepin.engine.looks import closest_look, likeness, look_of
from facepin.engine.pairing import best_pairs
from facepin.engine.settling import settle
from facepin.engine.track import Sighting, Track
from facepin.errors import FacepinError
from facepin.faces import Faces
from facepin.geometry import Frames, Pixels, overlaps, to_complex, to_points
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture
from facepin.schemes import NO_POINTS

# In seconds.
_MEMORY = 1.5  # how long a face that has vanished keeps its id
_UNCONFIRMED = 2.0  # how long a doubtful face is followed without the detector's agreement
_LEAST_STEP = 0.001

# In face sizes, between centres.
_SAME_PLACE = 0.35
_ECLIPSED = 1.1
_NEAR = 1.3
_REACH = 1.5

# Face scores.
_STILL_A_FACE, _BEYOND_DOUBT = 0.5, 0.9
_NEARNESS = 0.2  # the likeness that makes up for one face size of distance
_STALE_BOX = 0.7  # intersection over union


class Tracker:
    """Gives the faces in a run of frames steady points and lasting ids. Use one for each video.

    Args:
        finder: by default `Finder()`.
        detect_every: the seconds between searches for new faces. The detector also runs at a
            cut or jolt, and on every frame while a face is missing or there is none.
    """

    def __init__(self, finder: Finder | None = None, detect_every: float = 0.5) -> None:
        if not (isinstance(detect_every, Real) and detect_every >= 0):
            raise FacepinError(f"detect_every must be 0 or more seconds; got {detect_every!r}")
        self.finder, self.detect_every = finder or shared_finder(), detect_every
        self._cuts = CutDetector()
        self._tracks: list[Track] = []
        self._next_id = 0
        self._scheme = NO_POINTS
        self._stated_time = self._time = self._detected = -math.inf
        # Without a face score, a crop that has lost its face would never say so.
        self._can_follow = self.finder.landmarker is not None

    def update(self, frame: ImageLike, seconds: float | None = None, *, bgr: bool = False) -> Faces:
        """The faces seen in the next frame, best first, with `ids`.

        `seconds` is the frame's time; by default the time of the call, which suits a camera.
        Going back in time counts as a cut.
        """
        seconds = monotonic() if seconds is None else seconds
        if not (isinstance(seconds, float | Real) and math.isfinite(seconds)):
            raise FacepinError(f"seconds must be a finite number; got {seconds!r}")
        pixels = load(frame).rgb
        picture = Picture(pixels, bgr=bgr and isinstance(frame, np.ndarray))
        change = self._cuts.compare(pixels)
        previous = self._time
        if seconds < self._stated_time:
            change, previous = Change.CUT, -math.inf
        self._stated_time = seconds
        now = self._time = max(float(seconds), previous + _LEAST_STEP)
        if change is Change.CUT:
            self._tracks = []
        self._tracks = [t for t in self._tracks if t.time == previous or now - t.time <= _MEMORY]

        seen = self._follow([t for t in self._tracks if t.time == previous], picture, pixels)
        due = now - self._detected >= self.detect_every or change is not Change.STEADY
        if due or not seen or len(seen) < len(self._tracks):
            self._detect(seen, picture, pixels)
        for track, sighting in seen.items():
            if track.time != now:
                track.move(sighting, now)
        return self._faces(sorted(seen, key=lambda track: -track.last.score))

    def _follow(
        self, tracks: list[Track], picture: Picture, pixels: Pixels
    ) -> dict[Track, Sighting]:
        """Look for each face where it is expected, with the landmarker alone."""
        if not (tracks and self._can_follow and self.finder.landmarker):
            return {}
        expected = np.array([track.expected(self._time) for track in tracks], np.complex64)
        located = settle(self.finder.landmarker, picture, Frames(expected[:, 0], expected[:, 1]))
        if located.face_scores is None:
            self._can_follow = False
            return {}
        centres, axes = located.frames.centres.tolist(), located.frames.axes.tolist()
        points, seen = to_complex(located.landmarks), {}
        for i, (track, score) in enumerate(zip(tracks, located.face_scores.tolist(), strict=True)):
            confirmed = self._time - track.confirmed <= _UNCONFIRMED
            if score >= (_STILL_A_FACE if confirmed else _BEYOND_DOUBT):
                look = look_of(pixels, centres[i], axes[i])
                if track.resemblance(look, self._time) >= 0:
                    seen[track] = Sighting(
                        centres[i],
                        axes[i],
                        points[i],
                        located.confidence[i],
                        track.detected_score,
                        look,
                    )
        # When one face passes before another, both crops end up on the one in front.
        for pair in combinations(list(seen), 2):
            if all(t in seen for t in pair) and _apart(*(seen[t] for t in pair)) < _SAME_PLACE:
                del seen[min(pair, key=lambda t: likeness(t.known_look, seen[t].look))]
        return seen

    def _detect(self, seen: dict[Track, Sighting], picture: Picture, pixels: Pixels) -> None:
        """Add to `seen` the faces that the detector finds elsewhere, under old ids or new."""
        faces, frames = self.finder.find_with_frames(picture)
        self._scheme, self._detected = faces.scheme, self._time
        found = [
            Sighting(
                centre,
                axis,
                to_complex(face.landmarks),
                face.confidence,
                face.score,
                look_of(pixels, centre, axis),
                face.box,
            )
            for face, centre, axis in zip(
                faces, frames.centres.tolist(), frames.axes.tolist(), strict=True
            )
        ]
        followed = list(seen)
        distances = _distances(frames, [(s.centre, s.axis) for s in seen.values()])
        owners = {i: followed[j] for i, j in best_pairs(-distances, -_SAME_PLACE)}

        missing = [track for track in self._tracks if track not in seen]
        distances = _distances(frames, [track.expected(self._time) for track in missing])
        merits = np.full(distances.shape, -np.inf)
        for i, j in np.argwhere(distances <= _REACH).tolist():
            if i not in owners and (alike := self._resemblance(missing[j], found[i], pixels)) >= 0:
                merits[i, j] = alike + _NEARNESS * (_REACH - distances[i, j])
        owners |= {i: missing[j] for i, j in best_pairs(merits, 0)}

        neighbours = _distances(frames, [(s.centre, s.axis) for s in found])
        np.fill_diagonal(neighbours, np.inf)
        crowded = (neighbours < _NEAR).any(axis=1)
        awaited = distances[:, [track not in owners.values() for track in missing]] <= _NEAR
        # A face half behind another cannot be told from the one awaited there, so it waits.
        undecided = (neighbours < _ECLIPSED).any(axis=1) & awaited.any(axis=1)
        for i, sighting in enumerate(found):
            if (track := owners.get(i)) is None:
                if undecided[i]:
                    continue
                self._tracks.append(track := Track(self._next_id, sighting, self._time))
                self._next_id += 1
            track.confirmed, track.detected_score = self._time, sighting.score
            current = seen.setdefault(track, sighting)
            if not crowded[i]:
                track.known_look = current.look
            if track.time != self._time:
                track.move(current, self._time)
            # The detector's box trembles, so it is taken only once the old one fits badly.
            if overlaps(faces.boxes[i : i + 1], np.array([track.box], np.float32)) < _STALE_BOX:
                track.fit_box(sighting)

    def _resemblance(self, track: Track, found: Sighting, pixels: Pixels) -> float:
        look = found.look
        if not self._can_follow:  # the detector's frames tremble too much to compare as they are
            look = closest_look(pixels, found.centre, track.last.axis, track.last.look)
        return track.resemblance(look, self._time)

    def _faces(self, tracks: list[Track]) -> Faces:
        count, points = len(tracks), len(self._scheme)
        return Faces(
            np.array([track.box for track in tracks], np.float32).reshape(count, 4),
            np.array([track.last.score for track in tracks], np.float32),
            to_points([track.points for track in tracks]).reshape(count, points, 2),
            np.array([track.last.confidence for track in tracks], np.float32).reshape(
                count, points
            ),
            self._scheme,
            np.array([track.id for track in tracks], np.int64),
        )


def _apart(a: Sighting, b: Sighting) -> float:
    return (abs(a.centre - b.centre) + abs(abs(a.axis) - abs(b.axis))) / max(
        abs(a.axis), abs(b.axis)
    )


def _distances(frames: Frames, others: list[tuple[complex, complex]]) -> np.ndarray:
    """(N, M): how far apart in place and size, in sizes of the larger face."""
    centres, axes = np.array(others, np.complex64).reshape(-1, 2).T
    sizes = frames.sizes[:, None]
    gaps = abs(frames.centres[:, None] - centres) + abs(sizes - abs(axes))
    return np.asarray(gaps / np.maximum(sizes, abs(axes)))
