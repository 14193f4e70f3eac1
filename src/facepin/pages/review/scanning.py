"""Searching a file for faces, from wherever an earlier review left off."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import TypeVar

from facepin.edit.masks.frames import FrameMasks, Track, box_array
from facepin.edit.masks.lines import End
from facepin.edit.masks.scan import scan_frames, scan_pages
from facepin.edit.masks.sections import Section
from facepin.engine.finder import Finder
from facepin.geometry import box_iou
from facepin.media.pages import read_pages
from facepin.media.video import is_video
from facepin.media.video_reader import VideoReader
from facepin.pages.review.store import Store
from facepin.tracking.association import best_pairs

_RUN_UP_SECONDS = 5  # longer than any mask is carried
_SAME_MASK_IOU = 0.8

T = TypeVar("T")


def finish_scan(
    path: Path, section: Section, store: Store, finder: Finder, between_frames: Callable[[], None]
) -> None:
    """Add the lines that the section lacks. `between_frames` may wait, or raise to stop."""

    def paced(items: Iterable[T]) -> Iterator[T]:
        for item in items:
            between_frames()
            yield item

    if is_video(path):
        # Frames are counted from the start, as rendering counts them, and not found by a seek.
        with closing(VideoReader(path)) as clip:
            first = max(0, len(section.offsets) - round(_RUN_UP_SECONDS * clip.rate))
            frames = islice(paced(clip.frames()), first, None)
            found = scan_frames(frames, float(clip.time_base), finder, section.margin)
            _store(section, store, found, first)
    else:
        _store(section, store, paced(scan_pages(read_pages(path), finder, section.margin)), 0)


def _store(section: Section, store: Store, frames: Iterable[FrameMasks], first: int) -> None:
    last_stored = store.frame(section, len(section.offsets) - 1)
    used = max((track for track in section.tracks if isinstance(track, int)), default=-1)
    tracks: defaultdict[Track, Track] = defaultdict(count(used + 1).__next__)
    for number, frame in enumerate(frames, first):
        if last_stored and number == last_stored.frame:
            tracks.update(_same_tracks(frame, last_stored))
        elif number == len(section.offsets):
            masks = [mask._replace(track=tracks[mask.track]) for mask in frame.masks]
            store.append(section.image, frame._replace(frame=number, masks=masks))
    store.append(section.image, End(len(section.offsets)))


def _same_tracks(new: FrameMasks, old: FrameMasks) -> dict[Track, Track]:
    boxes = (box_array([mask.box for mask in frame.masks]) for frame in (new, old))
    pairs = best_pairs(box_iou(*boxes), _SAME_MASK_IOU)
    return {new.masks[i].track: old.masks[j].track for i, j in pairs}
