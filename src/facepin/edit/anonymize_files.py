"""Hiding the faces in a photo, an animation or a video file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.edit.anonymize import RECALL_SETTINGS, Method, check_method, hide, mask_boxes, regions
from facepin.engine.finder import Finder, shared_finder
from facepin.faces import Faces
from facepin.files import StrPath, refuse_overwrite
from facepin.geometry import Pixels, box_iou
from facepin.media.pages import Page, read_pages, write_pages
from facepin.media.video import is_video
from facepin.tracking.association import best_pairs
from facepin.tracking.shots import Change, CutDetector
from facepin.tracking.tracker import Tracker
from facepin.tracking.trails import Sighted, Trails

_SAME_FACE = 0.5  # intersection over union


def anonymize_file(
    source: StrPath,
    target: StrPath,
    finder: Finder | None = None,
    method: Method = "solid",
    keep_ids: Collection[int] = (),
    id_finder: Finder | None = None,
    on_frame: Callable[[], None] | None = None,
) -> int:
    """Write `source` to `target` with its faces hidden, and return how many there were.

    If anything fails, `target` is left as it was.

    Args:
        finder: finds the faces to hide; by default with `RECALL_SETTINGS`.
        keep_ids: in a video, the tracks to leave clear. Other files have no ids.
        id_finder: the finder whose `Tracker` gave those ids; by default `Finder()`.
        on_frame: called after each frame of a video is written.
    """
    check_method(method)
    refuse_overwrite(target, [source])
    finder = finder or shared_finder(**RECALL_SETTINGS)
    if not is_video(source):
        return _anonymize_pages(source, target, finder, method)

    from facepin.media.video_reader import VideoReader
    from facepin.media.video_writer import rewriting

    tracker = Tracker(id_finder) if len(keep_ids) else None
    trails = Trails()
    # The file is read twice side by side: one reader runs seconds ahead to find the faces.
    with VideoReader(source) as ahead, VideoReader(source) as clip, rewriting(clip, target) as out:
        found = ((f.time, f.pixels, finder.find(f.pixels)) for f in ahead.frames())
        masks = trails.masks(_sighted(found, tracker, keep_ids))
        for frame, boxes in zip(clip.frames(out.copy_audio), masks, strict=True):
            hide(frame.pixels, boxes, method)
            out.write(frame, frame.pixels)
            if on_frame:
                on_frame()
    return trails.masked


def _anonymize_pages(source: StrPath, target: StrPath, finder: Finder, method: Method) -> int:
    document = read_pages(source)
    pages = document.pages
    found = [_faces_on(page, finder) for page in pages]
    masks, count = list(map(mask_boxes, found)), sum(map(len, found))
    if document.animated:
        times = accumulate((page.milliseconds / 1000 for page in pages[:-1]), initial=0.0)
        frames = zip(times, (page.rgb for page in pages), found, strict=True)
        trails = Trails()
        masks, count = list(trails.masks(_sighted(frames))), trails.masked
    for page, boxes in zip(pages, masks, strict=True):
        hide(page.rgb, boxes, method)
        if page.alpha is not None:
            for region, _ in regions(page.alpha, boxes):
                region[:] = 255
    write_pages(target, document)
    return count


def _faces_on(page: Page, finder: Finder) -> Faces:
    """A face may show only in the stored pixels, or only once transparency or dots blend."""
    faces = finder.find(page.picture())
    for view in _blended(page):
        shown = finder.find(view)
        more = shown[box_iou(shown.boxes, faces.boxes).max(axis=1, initial=0) < _SAME_FACE]
        boxes = np.concatenate([faces.boxes, more.boxes])
        faces = Faces.from_boxes(boxes, np.concatenate([faces.scores, more.scores]))
    return faces


def _blended(page: Page) -> Iterator[NDArray[Any]]:
    if page.dithered:
        yield cv2.GaussianBlur(page.rgb, (5, 5), 0)
    if page.alpha is not None:
        yield from map(page.on, ("white", "black"))


def _sighted(
    frames: Iterable[tuple[float, Pixels, Faces]],
    tracker: Tracker | None = None,
    keep_ids: Collection[int] = (),
) -> Iterator[Sighted]:
    cuts = CutDetector()
    for time, pixels, faces in frames:
        clear = np.zeros(len(faces), bool)
        if tracker:
            tracked = tracker.update(pixels, time)
            # Each kept track clears one face at most, and only in a frame where it is seen.
            for i, j in best_pairs(box_iou(faces.boxes, tracked.boxes), _SAME_FACE):
                clear[i] = tracked[j].id in keep_ids
        cut = cuts.compare(pixels) is Change.CUT
        size = pixels.shape[1], pixels.shape[0]
        yield Sighted(time, size, cut, mask_boxes(faces), faces.scores, clear)
