"""What the page is told about the files, their frames and their tracks."""

import heapq
from itertools import count

from facepin.edit.masks.frames import FrameMasks, Mask, Track
from facepin.edit.masks.lines import to_record
from facepin.edit.masks.scan import still_masks
from facepin.edit.second_look import find_for_masks
from facepin.pages.endpoints import Body
from facepin.pages.review.session import Session
from facepin.pages.review.tracks import TrackRow, track_row, track_rows

_MOST_DOUBTS, _MOST_TRACKS = 200, 300


def files(session: Session) -> Body:
    """The search's progress, and the weightiest doubts."""
    sections, store, doubts = session.begun_sections(), session.store, []
    for key, section in sections.items():
        finder = store.doubts[section.image]
        with store.lock:
            remaining = finder.remaining(len(section.offsets) if section.finished else None)
        doubts += [(finder.weight(doubt), key, doubt) for doubt in remaining]
    weightiest = heapq.nlargest(_MOST_DOUBTS, doubts, key=lambda each: each[0])
    return {
        "searched": session.searched.is_set(),
        "filesDone": sum(s.finished for s in sections.values()) + len(session.errors),
        "errors": session.errors.copy(),
        "doubtCount": len(doubts),
        "doubts": [
            {
                "file": key,
                "id": d.id,
                "kind": d.kind,
                "frame": d.frame,
                "box": d.box,
                "track": d.track,
            }
            for _, key, d in weightiest
        ],
    }


def file(session: Session, key: str) -> Body:
    footage, section = session.show(key), session.section(key)
    with session.store.lock:
        changes, version = section.changes, session.store.version(section)
    return {
        "frames": footage.frame_count,
        "rate": footage.rate,
        "moves": footage.moves,
        "size": footage.size,
        "shape": session.shape or section.shape,
        "changes": list(map(to_record, changes)),
        "version": version,
    }


def timeline(session: Session, key: str, first: int, last: int) -> Body:
    section = session.section(key)
    with session.store.lock:
        rows, omitted = track_rows(section, first, last, _MOST_TRACKS)
        searched = len(section.offsets)
    frames = session.footage(key).frame_count
    return {
        "tracks": list(map(_row, rows)),
        "omitted": omitted,
        "searched": searched,
        "frames": frames,
    }


def track(session: Session, key: str, name: Track) -> Body:
    section = session.section(key)
    with session.store.lock:
        row = track_row(section, name, [edit for edit in section.edits if edit.track == name])
        found = section.tracks.get(name)
        is_open = bool(found and not section.finished and found.last == len(section.offsets) - 1)
    return {"row": row and _row(row) | {"isOpen": is_open}}


def frame(session: Session, key: str, number: int) -> Body:
    """A frame's masks after every edit. One that has not been searched has only those drawn."""
    footage, scanned = session.footage(key), session.scanned(key, number)
    found = scanned or FrameMasks(number, None, footage.size, False, [], [])
    shown, clear, cover = session.section(key).settled(found)
    return {
        "searched": scanned is not None,
        "time": footage.time(min(number, footage.frame_count - 1)),
        "size": found.size,
        "masks": list(map(_mask, shown)),
        "clear": list(map(_mask, clear)),
        "keptFaces": cover.kept_faces,
        "otherFaces": cover.other_faces,
        "weak": [weak._asdict() for weak in found.weak],
    }


def preview(session: Session, key: str, number: int) -> Body:
    """What the search is likely to mask in a frame that it has not reached."""
    pixels, finder = session.footage_at(key, number).frame(number, "helper"), session.finder
    size, margin = (pixels.shape[1], pixels.shape[0]), session.section(key).margin
    found = find_for_masks(finder, pixels)
    masks = still_masks(found, size, finder.threshold, margin, count()).masks
    return {"boxes": [mask.box for mask in masks]}


def _row(row: TrackRow) -> Body:
    thumbnail = {"frame": row.thumbnail_frame, "box": row.thumbnail_box}
    spans = [span._asdict() for span in row.spans]
    return {"track": row.track, "spans": spans, "score": row.score, "thumbnail": thumbnail}


def _mask(mask: Mask) -> Body:
    return {"track": mask.track, "box": mask.box}
