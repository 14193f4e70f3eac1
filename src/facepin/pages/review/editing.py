"""The edits that the page asks for."""

from typing import Any

from facepin.edit.masks.edits import Edit, apply_edits
from facepin.edit.masks.frames import Mask, Track, box_fault, longer_side, without_margin
from facepin.edit.masks.lines import Checked, from_record, to_record
from facepin.errors import FacepinError
from facepin.geometry import Box
from facepin.pages.endpoints import Body
from facepin.pages.review.following import follow_face
from facepin.pages.review.session import Session
from facepin.pages.review.tracks import track_row

_SMALLEST_FACE = 3  # pixels
_LONGEST_LOOK_BACK = 1.0  # seconds from a track's end to a detection of its face


def save(session: Session, key: str, records: list[Any], version: str) -> Body:
    """Replace all of a file's edits."""
    footage, section = session.footage(key), session.section(key)
    entries = [from_record(dict(record)) for record in records]
    changes = [entry for entry in entries if isinstance(entry, Edit | Checked)]
    if len(changes) < len(entries):
        raise FacepinError("only edits can be saved")
    size = _size(session, key)
    with session.store.lock:
        edits = [change for change in changes if isinstance(change, Edit)]
        section.check(edits, footage.frame_count, size)
        return {"version": session.store.replace_changes(section, changes, version)}


def draw(session: Session, key: str, track: Track, face: Box, first: int, last: int) -> Body:
    """The edit that masks a face in frame `first`, and towards `last` until it is lost."""
    footage = session.footage(key)
    _check_frames(footage.frame_count, first, last)
    if fault := box_fault(face, _size(session, key)):
        raise FacepinError(fault)
    if longer_side(face) < _SMALLEST_FACE:
        raise FacepinError("that box is too small to hold a face")
    return _followed(session, key, track, face, first, first, last, hold=False)


def extend(session: Session, key: str, track: Track, first: int, last: int, hold: bool) -> Body:
    """The edit that carries a track on from its mask in frame `first`, towards `last`."""
    footage, section = session.footage(key), session.section(key)
    _check_frames(footage.frame_count, first, last)
    edits = [edit for edit in section.edits if edit.track == track]
    if first == last or track_row(section, track, edits) is None:
        raise FacepinError("there is nothing to extend")
    way = 1 if last > first else -1

    def mask_in(number: int) -> Mask | None:
        scanned = session.scanned(key, number)
        masks = apply_edits(scanned.masks if scanned else [], number, edits)[0]
        return next((mask for mask in masks if mask.track == track), None)

    # A track's last masks are only carried on, so its face is taken from where it was last seen.
    numbers = range(first, first - way * round(_LONGEST_LOOK_BACK * footage.rate + 1), -way)
    masks = [(number, mask) for number in numbers if (mask := mask_in(number))]
    if not masks:
        raise FacepinError(f"the track has no mask in frame {first}")
    start, mask = next(((n, m) for n, m in masks if m.face or m.by_user), masks[0])
    face = mask.face if mask.face and not mask.by_user else without_margin(mask.box, section.margin)
    return _followed(session, key, track, face, start, first + way, last, hold)


def _followed(
    session: Session,
    key: str,
    track: Track,
    face: Box,
    seen: int,
    first: int,
    last: int,
    hold: bool,
) -> Body:
    """`face` is in frame `seen`. The edit starts at frame `first`; there is none if it is lost."""
    footage, margin = session.footage(key), session.section(key).margin
    boxes, stop = follow_face(footage, session.finder, face, seen, last, margin, hold)
    del boxes[: abs(first - seen)]
    if not boxes:
        return {"edit": None, "stop": stop}
    if last < seen:
        first, boxes = first - len(boxes) + 1, boxes[::-1]
    edit = Edit("draw", track, first, first + len(boxes) - 1, tuple(boxes))
    return {"edit": to_record(edit), "stop": stop}


def _size(session: Session, key: str) -> tuple[int, int]:
    """One that holds every frame: a broadcast's may change."""
    width, height = map(max, session.footage(key).size, session.section(key).largest_size)
    return width, height


def _check_frames(frame_count: int, *numbers: int) -> None:
    if not all(0 <= number < frame_count for number in numbers):
        raise FacepinError(f"frames run from 0 to {frame_count - 1}")
