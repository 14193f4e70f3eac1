"""Hiding the faces in a photo, an animation or a video file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.edit.anonymize import RECALL_SETTINGS, Method, check_method, hide, mask_boxes, regions
from facepin.edit.mask_choice import needed_scores
from facepin.engine.finder import Finder, shared_finder
from facepin.errors import FacepinError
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


class _Found(NamedTuple):
    """The faces in one frame, or in one field of an interlaced frame."""

    time: float
    pixels: Pixels
    faces: Faces
    clear: NDArray[np.bool_]


def anonymize_file(
    source: StrPath,
    target: StrPath,
    finder: Finder | None = None,
    method: Method = "solid",
    keep_ids: Collection[int] = (),
    id_finder: Finder | None = None,
    on_frame: Callable[[], None] | None = None,
) -> int:
    """Write a copy of a photo, an animation or a video with its faces hidden.

    Args:
        source: the file.
        target: the copy, in the format that its suffix names.
        finder: finds the faces to hide; by default with `RECALL_SETTINGS`.
        method: "solid" for black, "mosaic" or "blur".
        keep_ids: the tracks of a video to leave clear.
        id_finder: the finder whose `Tracker` gave those ids; by default `Finder()`.
        on_frame: called after each frame of a video is written.

    Returns:
        How many faces were hidden. In a video, one that leaves and returns counts again.

    Raises:
        BrokenVideoError: the video is cut off or damaged. `target` holds its good frames.
        FacepinError: a file cannot be read or written, or no face has one of `keep_ids`.
            `target` is left as it was.

    Example:
        >>> anonymize_file("photo.jpg", "hidden.jpg") >= 1
        True
    """
    check_method(method)
    refuse_overwrite(target, [source])
    finder = finder or shared_finder(**RECALL_SETTINGS)
    if is_video(source):
        kept = _KeptTracks(keep_ids, id_finder)
        return _anonymize_video(source, target, finder, method, kept, on_frame)
    if len(keep_ids):
        raise FacepinError(f"{source}: only the faces in a video have ids to keep")
    return _anonymize_pages(source, target, finder, method)


class _KeptTracks:
    """Follows a video as `track_video` does, and tells which of its faces are to stay clear."""

    def __init__(self, ids: Collection[int], finder: Finder | None) -> None:
        self._ids, self._seen_ids = list(ids), set[int]()
        self._tracker = Tracker(finder) if self._ids else None
        self._tracked = Faces.empty()

    def update(self, pixels: Pixels, time: float) -> None:
        if self._tracker:
            self._tracked = self._tracker.update(pixels, time)
            self._seen_ids.update(face.id for face in self._tracked if face.id is not None)

    def among(self, faces: Faces) -> NDArray[np.bool_]:
        """Each kept track clears one face at most, and only in a frame where it is seen."""
        clear = np.zeros(len(faces), bool)
        if self._tracker:
            for i, j in best_pairs(box_iou(faces.boxes, self._tracked.boxes), _SAME_FACE):
                clear[i] = self._tracked[j].id in self._ids
        return clear

    def check_all_seen(self, source: StrPath) -> None:
        if unknown := sorted(set(self._ids) - self._seen_ids):
            known = f"run from 0 to {max(self._seen_ids)}" if self._seen_ids else "are none"
            listed = ", ".join(map(str, unknown))
            raise FacepinError(f"{source}: no face has the id {listed} to keep; its ids {known}")


def _anonymize_video(
    source: StrPath,
    target: StrPath,
    finder: Finder,
    method: Method,
    kept: _KeptTracks,
    on_frame: Callable[[], None] | None,
) -> int:
    from facepin.media.video_reader import VideoReader
    from facepin.media.video_writer import rewriting

    def found(clip: VideoReader) -> Iterator[_Found]:
        for frame in clip.frames():
            for field, view in enumerate(frame.views()):
                if field == 0:
                    kept.update(view, frame.time)
                faces, delay = finder.find(view), field * frame.duration * clip.time_base / 2
                yield _Found(frame.time + delay, view, faces, kept.among(faces))

    trails = Trails()
    # The file is read twice side by side: one reader runs seconds ahead to find the faces.
    with VideoReader(source) as ahead, VideoReader(source) as clip, rewriting(clip, target) as out:
        masks = trails.masks(_sighted(found(ahead), finder))
        for frame in clip.frames(out.copy_audio):
            boxes = np.concatenate(
                [next(masks).boxes for _ in range(2 if frame.interlacing else 1)]
            )
            hide(frame.pixels, frame.to_stored(boxes), method)
            out.write(frame, frame.pixels)
            if on_frame:
                on_frame()
        kept.check_all_seen(source)
    return trails.masked


def _anonymize_pages(source: StrPath, target: StrPath, finder: Finder, method: Method) -> int:
    document = read_pages(source)
    pages = document.pages
    found = [_faces_on(page, finder) for page in pages]
    masks, count = list(map(mask_boxes, found)), sum(map(len, found))
    if document.animated:
        times = accumulate((page.milliseconds / 1000 for page in pages[:-1]), initial=0.0)
        frames = (
            _Found(time, page.rgb, faces, np.zeros(len(faces), bool))
            for time, page, faces in zip(times, pages, found, strict=True)
        )
        trails = Trails()
        masks = [each.boxes for each in trails.masks(_sighted(frames, finder))]
        count = trails.masked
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


def _sighted(frames: Iterable[_Found], finder: Finder) -> Iterator[Sighted]:
    cuts = CutDetector()
    for time, pixels, faces, clear in frames:
        cut = cuts.compare(pixels) is Change.CUT
        size = pixels.shape[1], pixels.shape[0]
        needed = needed_scores(faces.boxes, size, finder.threshold)
        yield Sighted(time, size, cut, mask_boxes(faces), faces.scores, needed, clear)
