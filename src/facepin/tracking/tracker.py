"""Following faces from frame to frame."""

import math
from numbers import Real
from time import monotonic

import numpy as np

from facepin.engine.finder import Finder, shared_finder
from facepin.engine.judging import combine_scores
from facepin.engine.landmarks.refinement import refine_crop
from facepin.errors import FacepinError
from facepin.faces import Faces
from facepin.geometry import Floats, Pixels, Similarity, box_iou, to_complex, to_points
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture
from facepin.tracking import identities
from facepin.tracking.appearance import look_of
from facepin.tracking.association import match_boxes
from facepin.tracking.shots import Change, CutDetector
from facepin.tracking.track import Place, Sighting, Track

# In seconds.
_MEMORY = 1.5  # how long a face that has vanished keeps its id
_UNCONFIRMED = 2.0  # how long a doubtful face is followed without the detector's agreement
_LEAST_STEP = 0.001
_QUIET_PATIENCE = 3  # times `detect_every`, where nothing but the faces moves

_NUMBERS: tuple[type, ...] = (float, Real)  # float first, as it is much the quickest to test

_STILL_A_FACE, _BEYOND_DOUBT = 0.5, 0.9  # the landmarker's face scores
_SAME_BOX, _STALE_BOX = 0.5, 0.7  # intersection over union


class Tracker:
    """Gives the faces in a run of frames steady points and lasting ids. Use one for each video.

    Args:
        finder: by default `Finder()`.
        detect_every: the seconds between searches for new faces; three times that while nothing
            but the faces moves. The detector also runs at a cut or jolt, and on every frame while
            a face is missing or there is none.
    """

    def __init__(self, finder: Finder | None = None, detect_every: float = 0.5) -> None:
        if not isinstance(finder, Finder | None):
            raise FacepinError(f"finder must be a Finder or None; got {finder!r}")
        if not (isinstance(detect_every, _NUMBERS) and detect_every >= 0):
            raise FacepinError(f"detect_every must be 0 or more seconds; got {detect_every!r}")
        self.finder, self.detect_every = finder or shared_finder(), detect_every
        self._cuts = CutDetector()
        self._tracks: list[Track] = []
        self._next_id = 0
        self._no_faces = Faces.empty()
        self._stated_time = self._time = self._detected = self._considered = -math.inf
        self._follower = self.finder.landmarker

    def __repr__(self) -> str:
        return f"Tracker({self.finder!r}, detect_every={self.detect_every:g})"

    def update(self, frame: ImageLike, seconds: float | None = None, *, bgr: bool = False) -> Faces:
        """The faces seen in the next frame, best first, with `ids`.

        `seconds` is the frame's time; by default the time of the call, which suits a camera.
        Going back in time counts as a cut.
        """
        seconds = monotonic() if seconds is None else seconds
        if not (isinstance(seconds, _NUMBERS) and math.isfinite(seconds)):
            raise FacepinError(f"seconds must be a finite number; got {seconds!r}")
        pixels = load(frame).rgb
        picture = Picture(pixels, bgr=bgr and isinstance(frame, np.ndarray))
        change, previous = self._cuts.compare(pixels), self._time
        if seconds < self._stated_time:
            change, previous = Change.CUT, -math.inf
        self._stated_time = seconds
        now = self._time = max(float(seconds), previous + _LEAST_STEP)
        if change is Change.CUT:
            self._tracks = []
        self._tracks = [t for t in self._tracks if t.time == previous or now - t.time <= _MEMORY]

        seen = self._follow([t for t in self._tracks if t.time == previous], picture, pixels)
        for track, sighting in seen.items():
            track.move(sighting, now)
        if change is not Change.STEADY or not seen or len(seen) < len(self._tracks) or self._due():
            newcomers = self._identify(self._detect(list(seen), picture, pixels), seen, pixels)
            if newcomers and change is Change.JOLT:
                just_lost = [track for track in self._tracks if track.time == previous]
                for track in identities.replaced(just_lost, newcomers):
                    self._tracks.remove(track)
        return self._faces(sorted(seen, key=lambda track: -track.last.score))

    def _due(self) -> bool:
        """Whether to search for new faces. None can have come in if nothing has moved."""
        if self._time - self._considered < self.detect_every:
            return False
        self._considered = self._time
        overdue = self._time - self._detected >= _QUIET_PATIENCE * self.detect_every
        return overdue or self._cuts.has_motion(_boxes(self._tracks))

    def _follow(
        self, tracks: list[Track], picture: Picture, pixels: Pixels
    ) -> dict[Track, Sighting]:
        """Look for each face where it is expected, with the landmarker alone."""
        if not (tracks and self._follower):
            return {}
        expected = np.array([track.expected(self._time) for track in tracks], np.complex64)
        located = refine_crop(self._follower, picture, Similarity(expected[:, 0], expected[:, 1]))
        if located.face_scores is None:  # a crop that had lost its face would never say so
            self._follower = None
            return {}
        places, points, seen = _places(located.frames), to_complex(located.landmarks), {}
        for i, (track, sure) in enumerate(zip(tracks, located.face_scores.tolist(), strict=True)):
            confirmed = self._time - track.confirmed <= _UNCONFIRMED
            if sure >= (_STILL_A_FACE if confirmed else _BEYOND_DOUBT):
                look = look_of(pixels, *places[i])
                score = float(combine_scores(track.detected_score, sure, abs(places[i].axis)))
                if track.resemblance(look, self._time) >= 0:
                    confidence, outputs = located.confidence[i], _row(located.optional_outputs, i)
                    seen[track] = Sighting(places[i], points[i], confidence, score, look, outputs)
        identities.part_merged(seen)
        return seen

    def _detect(self, followed: list[Track], picture: Picture, pixels: Pixels) -> list[Sighting]:
        """Confirm the `followed` tracks, and return the other faces."""
        self._detected = self._considered = self._time
        self._cuts.mark()
        detected = self.finder.detect(picture)
        boxes, others = _boxes(followed), np.full(len(detected), True)
        for i, j in match_boxes(detected.boxes, boxes, _SAME_BOX).items():
            track, others[i] = followed[j], False
            if detected.scores[i] < self.finder.threshold:
                continue
            track.confirmed, track.detected_score = self._time, float(detected.scores[i])
            # The detector's box trembles, so it is taken only once the old one fits badly.
            if box_iou(detected.boxes[[i]], boxes[[j]]) < _STALE_BOX:
                track.fit_box(detected.boxes[i])
        if followed and not others.any():
            return []
        faces, frames = self.finder.locate(picture, detected[others])
        self._no_faces, rough = faces[:0], self._follower is None
        found = []
        for i, (face, place) in enumerate(zip(faces, _places(frames), strict=True)):
            points, look = to_complex(face.landmarks), look_of(pixels, *place)
            outputs = _row(faces.optional_outputs, i)
            found.append(
                Sighting(place, points, face.confidence, face.score, look, outputs, face.box, rough)
            )
        return identities.not_among(found, [track.last for track in followed])

    def _identify(
        self, found: list[Sighting], seen: dict[Track, Sighting], pixels: Pixels
    ) -> list[Sighting]:
        """Add the `found` faces to `seen`, and return those that got new ids."""
        now, missing = self._time, [track for track in self._tracks if track not in seen]
        owners = identities.recognised(found, missing, now, pixels) if found else {}
        for i, track in owners.items():
            track.move(found[i], now)
            track.confirmed, track.detected_score, seen[track] = now, found[i].score, found[i]
            if (box := found[i].box) is not None and box_iou(
                box[None], _boxes([track])
            ) < _STALE_BOX:
                track.fit_box(box)
        known = [sighting.place for sighting in seen.values()]
        awaited = identities.awaited([t for t in missing if t not in seen], known, now)
        strangers = (sighting for i, sighting in enumerate(found) if i not in owners)
        newcomers = [s for s in strangers if not identities.undecided(s.place, known, awaited)]
        for sighting in newcomers:
            self._tracks.append(track := Track(self._next_id, sighting, now))
            self._next_id, seen[track] = self._next_id + 1, sighting
        identities.remember_looks(seen)
        return newcomers

    def _faces(self, tracks: list[Track]) -> Faces:
        shape = len(tracks), len(self._no_faces.scheme)
        return Faces(
            _boxes(tracks),
            np.array([track.last.score for track in tracks], np.float32),
            to_points([track.points for track in tracks]).reshape(*shape, 2),
            np.array([track.last.confidence for track in tracks], np.float32).reshape(shape),
            self._no_faces.scheme,
            np.array([track.id for track in tracks], np.int64),
            **{
                name: np.array([track.last.outputs[name] for track in tracks]) if tracks else none
                for name, none in self._no_faces.optional_outputs.items()
            },
        )


def _row(outputs: dict[str, Floats], row: int) -> dict[str, Floats]:
    return {name: values[row] for name, values in outputs.items()}


def _places(frames: Similarity) -> list[Place]:
    return list(map(Place, frames.centres.tolist(), frames.axes.tolist()))


def _boxes(tracks: list[Track]) -> Floats:
    return np.array([track.box for track in tracks], np.float32).reshape(-1, 4)
