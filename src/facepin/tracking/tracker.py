"""Following faces from frame to frame."""

import math
from dataclasses import replace
from itertools import compress, count
from numbers import Real
from time import monotonic

import numpy as np

from facepin.engine.finder import Finder, shared_finder
from facepin.engine.judging import combine_scores
from facepin.engine.landmarks.refinement import refine_crop
from facepin.engine.protocols import Located
from facepin.errors import FacepinError
from facepin.faces import Faces
from facepin.geometry import Floats, Pixels, Similarity, box_iou, to_complex, to_points
from facepin.media.images import ImageLike, load
from facepin.media.picture import Picture
from facepin.tracking import crossings
from facepin.tracking.appearance import Appearance
from facepin.tracking.association import buffered, match_boxes
from facepin.tracking.observation import Frame, Observation
from facepin.tracking.shots import Change, CutDetector
from facepin.tracking.track import Track
from facepin.tracking.transitions import TransitionDetector

# In seconds.
_MAX_LOST = 1.5  # how long a face that has vanished keeps its id
_MAX_UNDETECTED = 2.0  # how long a doubtful face is followed without the detector's agreement
_PROBATION = 0.2  # how long a doubtful new face must be detected before it gets an id
_MAX_GAP_ON_PROBATION = 0.05
_MAX_STEP_FOR_PROBATION = 0.5  # between frames; the first frame, too, is taken as a photo
_JUST_LOST, _LOST_SEARCH_INTERVAL = 0.2, 0.1  # a face is sought on every frame, then less often
_QUICK_DISSOLVE = 0.35
_MIN_STEP = 0.001
_QUIET_FACTOR = 3  # times `detect_every`, where nothing but the faces moves

# The landmarker's face scores from which a face is followed.
_MIN_FACE_SCORE, _MIN_FACE_SCORE_UNDETECTED = 0.5, 0.9
# A new face that reaches both is beyond doubt.
_CLEAR_SCORE, _CLEAR_CONFIDENCE = 0.85, 0.5

_FOLLOWED_IOU = 0.4  # between a followed face's box and its detection
_STALE_BOX_IOU = 0.7
_LOST_IOU, _LOST_BUFFER = 0.15, 0.5  # a lost face may return about one and a half sizes off
_NEIGHBOUR_BUFFER = 0.5

_NUMBERS: tuple[type, ...] = (float, Real)  # float first, as it is much the quickest to test


class Tracker:
    """Gives the faces in a run of frames steady points and lasting ids. Use one for each video.

    Args:
        finder: by default `Finder()`.
        detect_every: the seconds between searches for new faces; three times that while nothing
            but the faces moves. The detector also runs at a cut or jolt, and on every frame while
            a face is lost or new, or there is none.
        smooth: False gives the points and other outputs as the landmarker gave them.

    Raises:
        FacepinError: an argument is of the wrong type or out of range.

    Example:
        ```python
        tracker = facepin.Tracker()
        faces = tracker.update(frame, seconds)  # for each frame in turn
        print(faces.ids)
        ```
    """

    def __init__(
        self, finder: Finder | None = None, detect_every: float = 0.5, *, smooth: bool = True
    ) -> None:
        if not isinstance(finder, Finder | None):
            raise FacepinError(f"finder must be a Finder or None; got {finder!r}")
        if not (isinstance(detect_every, _NUMBERS) and detect_every >= 0):
            raise FacepinError(f"detect_every must be 0 or more seconds; got {detect_every!r}")
        self.finder = finder or shared_finder()
        self.detect_every, self.smooth = detect_every, smooth
        self._cuts, self._transitions = CutDetector(), TransitionDetector()
        self._tracks: list[Track] = []
        self._ids = count()
        self._no_faces = Faces.empty()
        self._follower = self.finder.landmarker
        self._stated_time = self._time = -math.inf
        self._last_detection = self._last_motion_check = -math.inf

    def __repr__(self) -> str:
        return f"Tracker({self.finder!r}, detect_every={self.detect_every:g}, smooth={self.smooth})"

    def update(self, frame: ImageLike, seconds: float | None = None, *, bgr: bool = False) -> Faces:
        """Take the next frame.

        Args:
            frame: anything that `find` takes.
            seconds: the frame's time; by default the time of the call, which suits a camera.
                Going back in time counts as a cut.
            bgr: an array is in OpenCV's channel order, not RGB.

        Returns:
            The faces seen in it, best first, with `ids`.

        Raises:
            FacepinError: the frame cannot be read, or `seconds` is no finite number.
        """
        seconds = monotonic() if seconds is None else seconds
        if not (isinstance(seconds, _NUMBERS) and math.isfinite(seconds)):
            raise FacepinError(f"seconds must be a finite number; got {seconds!r}")
        picture = load(frame)
        pixels = picture.rgb
        if bgr and isinstance(frame, np.ndarray):  # only the models' views need their order changed
            picture = Picture(pixels, bgr=True)
        change, previous = self._cuts.compare(pixels), self._time
        if seconds < self._stated_time:
            change, previous = Change.CUT, -math.inf
        self._stated_time = seconds
        now = self._time = max(float(seconds), previous + _MIN_STEP)
        is_jolt = change is Change.JOLT
        self._transitions.update(self._cuts.samples, now, is_jolt)
        if change is Change.CUT or self._transitions.has_wiped():
            self._tracks, self._transitions, change = [], TransitionDetector(), Change.CUT

        self._tracks = self._remembered(previous)
        self._follow([track for track in self._tracks if track.time == previous], picture, pixels)
        if change is not Change.STEADY or self._needs_detection():
            newcomers = self._associate(*self._detect(picture, pixels))
            if is_jolt:
                self._end_replaced(newcomers, previous)
            self._confirm(can_wait=now - previous < _MAX_STEP_FOR_PROBATION)
            if self._cuts.is_blank():
                self._tracks = self._visible()
        self._renumber_dissolved(is_jolt)
        crossings.note_neighbours(self._tracks, now)
        return self._faces()

    def _remembered(self, previous: float) -> list[Track]:
        def is_alive(track: Track) -> bool:
            if track.id is None:
                return previous - track.detected <= _MAX_GAP_ON_PROBATION
            return track.time == previous or self._time - track.time <= _MAX_LOST

        return list(filter(is_alive, self._tracks))

    def _visible(self) -> list[Track]:
        return [track for track in self._tracks if track.time == self._time]

    def _needs_detection(self) -> bool:
        """Between the other reasons, no face can have come in if nothing has moved."""
        now, tracks = self._time, self._tracks
        lost_for = [now - track.time for track in tracks if track.time < now]
        if len(lost_for) == len(tracks) or any(track.id is None for track in tracks):
            return True
        if lost_for:
            return (
                min(lost_for) <= _JUST_LOST or now - self._last_detection >= _LOST_SEARCH_INTERVAL
            )
        if now - self._last_motion_check < self.detect_every:
            return False
        self._last_motion_check = now
        overdue = now - self._last_detection >= _QUIET_FACTOR * self.detect_every
        return overdue or self._cuts.has_motion(self._boxes(tracks))

    def _follow(self, tracks: list[Track], picture: Picture, pixels: Pixels) -> None:
        """Look for each face where it is expected, with the landmarker alone."""
        if not (tracks and self._follower):
            return
        now = self._time
        centres, axes = np.array([track.frame_at(now) for track in tracks], np.complex64).T
        located = refine_crop(self._follower, picture, Similarity(centres, axes))
        if located.face_scores is None:  # a crop that had lost its face would never say so
            self._follower = None
            return
        detector_scores = np.array([track.detector_score for track in tracks])
        scores = combine_scores(detector_scores, located.face_scores, located.frames.sizes)
        observations = _observations(located, located.frames, scores, pixels)
        followed = {}
        for track, seen, face_score in zip(tracks, observations, located.face_scores, strict=True):
            is_recent = now - track.detected <= _MAX_UNDETECTED
            needed = _MIN_FACE_SCORE if is_recent else _MIN_FACE_SCORE_UNDETECTED
            if face_score >= needed and track.continues_as(seen.appearance, now):
                followed[track] = seen
        crossings.drop_merged(followed)
        for track, observation in followed.items():
            track.update(observation, now)

    def _detect(self, picture: Picture, pixels: Pixels) -> tuple[list[Observation], Floats]:
        """Check the followed faces against the detector, and return the others with their boxes."""
        self._last_detection = self._last_motion_check = self._time
        self._cuts.mark()
        candidates, followed = self.finder.detect(picture), self._visible()
        matches = match_boxes(candidates.boxes, self._boxes(followed), _FOLLOWED_IOU)
        for i, j in matches.items():
            self._note_detection(followed[j], candidates.boxes[i], float(candidates.scores[i]))
        others = [i for i in range(len(candidates)) if i not in matches]
        if followed and not others:
            return [], candidates.boxes[:0]
        # The finder needs their neighbours too, to know a duplicate or an ear for what it is.
        overlaps = box_iou(buffered(candidates.boxes, _NEIGHBOUR_BUFFER), candidates.boxes[others])
        faces, frames = self.finder.locate(picture, candidates[np.unique(overlaps.nonzero()[0])])
        self._no_faces = faces[:0]
        found = _observations(faces, frames, faces.scores, pixels)
        on_followed = crossings.within(
            crossings.SAME_PLACE, [seen.frame for seen in found], [t.last.frame for t in followed]
        )
        same_box = match_boxes(faces.boxes, candidates.boxes[list(matches)], _STALE_BOX_IOU)
        rows = [i for i in range(len(found)) if not (on_followed[i] or i in same_box)]
        return [found[i] for i in rows], faces.boxes[rows]

    def _note_detection(self, track: Track, box: Floats, score: float) -> None:
        track.detected, track.detector_score = self._time, score
        # The detector's box trembles, so it is taken only once the old one fits badly.
        if box_iou(box[None], self._boxes([track])) < _STALE_BOX_IOU:
            track.fit_box(box)

    def _associate(self, found: list[Observation], boxes: Floats) -> list[Track]:
        """Give each face in `found` to a lost track or a new one, and return the new ones."""
        if not found:
            return []
        now = self._time
        lost = [track for track in self._tracks if track.time < now]
        matches = match_boxes(
            boxes,
            self._boxes(lost),
            _LOST_IOU,
            buffer=_LOST_BUFFER,
            likeness=lambda i, j: lost[j].likeness(found[i].appearance, now),
        )
        for i, j in matches.items():
            lost[j].update(found[i], now)
            self._note_detection(lost[j], boxes[i], found[i].score)
        # A face that is coming out from behind another cannot yet be told from one awaited there.
        frames = [seen.frame for seen in found]
        awaited = [track.frame_at(now) for track in lost if track.occluded]
        in_front = [track.last.frame for track in self._visible()]
        near_awaited = crossings.within(crossings.NEAR, frames, awaited)
        near_another = crossings.within(crossings.NEAR, frames, in_front)
        newcomers = [
            Track(seen, boxes[i], now, self._no_faces.scheme)
            for i, seen in enumerate(found)
            if i not in matches and not (near_awaited[i] and near_another[i])
        ]
        self._tracks += newcomers
        return newcomers

    def _end_replaced(self, newcomers: list[Track], previous: float) -> None:
        """End the tracks in whose very place a stranger now is, as at a cut within one studio."""
        just_lost = [track for track in self._tracks if track.time == previous]
        replaced = crossings.within(
            crossings.OVERLAPPING,
            [track.last.frame for track in just_lost],
            [track.last.frame for track in newcomers if _is_clear(track.last)],
        )
        for track in compress(just_lost, replaced):
            self._tracks.remove(track)

    def _confirm(self, can_wait: bool) -> None:
        """Give ids to the tentative tracks that are clear, or have lasted."""
        for track in self._tracks:
            is_found = track.detected == self._time and track.last.score >= self.finder.threshold
            if track.id is None and is_found:
                has_lasted = self._time - track.born >= _PROBATION
                if has_lasted or not can_wait or _is_clear(track.last):
                    track.id = next(self._ids)

    def _renumber_dissolved(self, is_jolt: bool) -> None:
        tracks = [track for track in self._visible() if track.id is not None]
        # In a quick dissolve the frame jumps from head to head, so only the picture shows a blend.
        in_doubt = any(track.has_changed for track in tracks)
        in_dissolve = in_doubt and self._transitions.has_dissolved(within=_QUICK_DISSOLVE)
        for track in tracks:
            urgent = is_jolt or track.is_changing
            has_dissolved = track.dissolves.update(track.last.appearance, self._time, urgent)
            if has_dissolved or (in_dissolve and track.has_changed):
                track.id = next(self._ids)

    def _boxes(self, tracks: list[Track]) -> Floats:
        return np.array([track.box_at(self._time) for track in tracks], np.float32).reshape(-1, 4)

    def _faces(self) -> Faces:
        tracks = [track for track in self._visible() if track.id is not None]
        if not tracks:
            return replace(self._no_faces, ids=np.empty(0, np.int64))
        tracks.sort(key=lambda track: -track.last.score)
        if self.smooth:
            points = [track.smoother.points for track in tracks]
            outputs = [track.smoother.outputs(track.last.outputs) for track in tracks]
        else:
            points = [track.last.points for track in tracks]
            outputs = [dict(track.last.outputs) for track in tracks]
        return Faces(
            self._boxes(tracks),
            np.array([track.last.score for track in tracks], np.float32),
            to_points(points),
            np.array([track.last.confidence for track in tracks], np.float32),
            self._no_faces.scheme,
            np.array([track.id for track in tracks], np.int64),
            **{name: np.array([row[name] for row in outputs]) for name in outputs[0]},
        )


def _is_clear(seen: Observation) -> bool:
    has_clear_points = not len(seen.confidence) or seen.confidence.mean() >= _CLEAR_CONFIDENCE
    return seen.score >= _CLEAR_SCORE and bool(has_clear_points)


def _observations(
    rows: Faces | Located, frames: Similarity, scores: Floats, pixels: Pixels
) -> list[Observation]:
    points, outputs = to_complex(rows.landmarks), rows.optional_outputs
    return [
        Observation(
            frame,
            points[i],
            rows.confidence[i],
            {name: values[i] for name, values in outputs.items()},
            float(scores[i]),
            Appearance(pixels, *frame),
        )
        for i, frame in enumerate(map(Frame, frames.centres.tolist(), frames.axes.tolist()))
    ]
