"""Finding the masks of every frame of a video, or of every page of a picture file."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, count, islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.edit.mask_choice import needed_scores, worth_masking
from facepin.edit.masks.frames import (
    FrameMasks,
    Mask,
    Track,
    WeakDetection,
    box_array,
    touches_picture,
    with_margin,
)
from facepin.edit.second_look import find_for_masks
from facepin.engine.finder import Finder
from facepin.errors import BrokenVideoError
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.geometry import Box, Floats, Pixels, bounding_boxes, box_iou
from facepin.media.pages import Page, Pages
from facepin.media.video_frame import VideoFrame
from facepin.tracking.shots import Change, CutDetector
from facepin.tracking.trails import Sighted, Trails
from facepin.tracking.transitions import TransitionDetector

_SAME_FACE_IOU = 0.5
_MOST_WEAK_DETECTIONS = 5  # a frame
_SCORE_DIGITS, _TIME_DIGITS = 3, 6

_Field = tuple[float, Pixels, Faces]
"""The time, pixels and faces of a frame, or of one field of an interlaced frame."""


def face_boxes(faces: Faces) -> Floats:
    """(N, 4): round each face's box and points."""
    return bounding_boxes(np.concatenate([faces.boxes.reshape(-1, 2, 2), faces.landmarks], axis=1))


def scan_video(
    source: StrPath,
    finder: Finder,
    margin: float,
    see_frame: Callable[[Pixels, float], None] | None = None,
) -> Iterator[FrameMasks]:
    """Those of a broken video end with its good frames; whoever renders it reports the fault."""
    from facepin.media.video_reader import VideoReader

    with suppress(BrokenVideoError), VideoReader(source) as clip:
        yield from scan_frames(clip.frames(), float(clip.time_base), finder, margin, see_frame)


def scan_frames(
    frames: Iterable[VideoFrame],
    time_base: float,
    finder: Finder,
    margin: float,
    see_frame: Callable[[Pixels, float], None] | None = None,
) -> Iterator[FrameMasks]:
    """Each frame's masks, a few seconds behind `frames`. `see_frame` gets its pixels and time."""

    def fields_of(frame: VideoFrame) -> list[_Field]:
        views, delay = list(frame.views()), frame.duration * time_base / 2
        if see_frame:
            see_frame(views[0], frame.time)
        return [
            (frame.time + i * delay, view, find_for_masks(finder, view))
            for i, view in enumerate(views)
        ]

    return _along_trails(map(fields_of, frames), finder.threshold, margin)


def scan_pages(document: Pages, finder: Finder, margin: float) -> Iterator[FrameMasks]:
    pages = document.pages
    if document.animated:
        times = accumulate((page.milliseconds / 1000 for page in pages[:-1]), initial=0.0)
        fields = ([(t, p.rgb, _faces_on(p, finder))] for t, p in zip(times, pages, strict=True))
        yield from _along_trails(fields, finder.threshold, margin)
        return
    tracks = count()
    for number, page in enumerate(pages):
        size = page.rgb.shape[1], page.rgb.shape[0]
        still = still_masks(_faces_on(page, finder), size, finder.threshold, margin, tracks)
        yield still._replace(frame=number)


def still_masks(
    faces: Faces, size: tuple[int, int], threshold: float, margin: float, tracks: Iterator[int]
) -> FrameMasks:
    """Those for the detections in one picture, with track numbers from `tracks`."""
    masked = worth_masking(faces.boxes, faces.scores, size, threshold)
    numbers = list(islice(tracks, int(masked.sum())))
    boxes = face_boxes(faces[masked])
    masks = list(_masks(numbers, boxes, faces.scores[masked], boxes, size, margin))
    weak = _weak(faces.boxes[~masked], faces.scores[~masked], margin)
    return FrameMasks(0, None, size, False, masks, weak)


def _along_trails(
    frames: Iterable[list[_Field]], threshold: float, margin: float
) -> Iterator[FrameMasks]:
    cuts, transitions = CutDetector(), TransitionDetector()
    waiting: deque[list[Sighted]] = deque()

    def sighted(time: float, pixels: Pixels, faces: Faces) -> Sighted:
        change, size = cuts.compare(pixels), (pixels.shape[1], pixels.shape[0])
        cut = change is Change.CUT
        needed = needed_scores(faces.boxes, size, threshold)
        transitions.update(cuts.samples, time, urgent=change is Change.JOLT)
        transition = transitions.has_wiped() or transitions.has_dissolved()
        return Sighted(time, size, cut, face_boxes(faces), faces.scores, needed, transition)

    def sightings() -> Iterator[Sighted]:
        for fields in frames:
            waiting.append([sighted(*field) for field in fields])
            yield from waiting[-1]

    # A trail may go on over a cut. Its track does not, or keeping one person would uncover another.
    tracks: defaultdict[int, int] = defaultdict(count().__next__)
    carried = Trails(threshold).masks(sightings())
    for number, first in enumerate(carried):
        fields = waiting.popleft()
        time, size, cut = fields[0].time, fields[0].size, any(field.cut for field in fields)
        if cut:
            tracks.clear()
        masks: dict[Track, Mask] = {}
        for each in (first, *islice(carried, len(fields) - 1)):
            numbers = [tracks[trail] for trail in each.trails.tolist()]
            for mask in _masks(numbers, each.boxes, each.scores, each.detections, size, margin):
                masks[mask.track] = (
                    _joined(masks[mask.track], mask) if mask.track in masks else mask
                )
        weak = _weak(first.weak_boxes, first.weak_scores, margin)
        yield FrameMasks(number, round(time, _TIME_DIGITS), size, cut, list(masks.values()), weak)


def _masks(
    tracks: list[int],
    boxes: Floats,
    scores: Floats,
    detections: Floats,
    size: tuple[int, int],
    margin: float,
) -> Iterator[Mask]:
    for track, box, score, face in zip(
        tracks, boxes.tolist(), scores.tolist(), detections.tolist(), strict=True
    ):
        mask = Mask(track, with_margin(box, margin))
        if not math.isnan(score):
            mask = mask._replace(score=round(score, _SCORE_DIGITS), face=with_margin(face, 0))
        if touches_picture(mask.box, size):
            yield mask


def _weak(boxes: Floats, scores: Floats, margin: float) -> list[WeakDetection]:
    best = np.argsort(-scores, kind="stable")[:_MOST_WEAK_DETECTIONS]
    return [
        WeakDetection(with_margin(box, margin), round(score, _SCORE_DIGITS))
        for box, score in zip(boxes[best].tolist(), scores[best].tolist(), strict=True)
    ]


def _joined(a: Mask, b: Mask) -> Mask:
    """One track's masks in the two fields of a frame."""

    def around(*boxes: Box | None) -> Box:
        corners = box_array([box for box in boxes if box]).reshape(-1, 2)
        return with_margin(bounding_boxes(corners).tolist(), 0)

    scores = [score for score in (a.score, b.score) if score is not None]
    face = around(a.face, b.face) if scores else None
    return Mask(a.track, around(a.box, b.box), max(scores, default=None), face)


def _faces_on(page: Page, finder: Finder) -> Faces:
    """A face may show only in the stored pixels, or only once transparency or dots blend."""
    faces = find_for_masks(finder, page.picture())
    for view in _blended(page):
        shown = find_for_masks(finder, view)
        # A stronger detection counts too, since the weaker one may get no mask.
        is_same = box_iou(shown.boxes, faces.boxes) >= _SAME_FACE_IOU
        more = shown[shown.scores > np.where(is_same, faces.scores, -1).max(axis=1, initial=-1)]
        rest = faces[box_iou(faces.boxes, more.boxes).max(axis=1, initial=0) < _SAME_FACE_IOU]
        boxes = np.concatenate([rest.boxes, more.boxes])
        faces = Faces.from_boxes(boxes, np.concatenate([rest.scores, more.scores]))
    return faces


def _blended(page: Page) -> Iterator[NDArray[Any]]:
    if page.dithered:
        yield cv2.GaussianBlur(page.rgb, (5, 5), 0)
    if page.alpha is not None:
        yield from map(page.on, ("white", "black"))
