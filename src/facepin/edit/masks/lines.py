"""The lines of a masks file.

Whatever is not understood is an error, since a line that is passed over may leave a face clear.
"""

import json
from collections.abc import Collection
from typing import Any, NamedTuple, cast

from facepin.edit.masks.edits import ACTIONS, Edit
from facepin.edit.masks.frames import FrameMasks, Mask, Track, WeakDetection, box_fault
from facepin.edit.masks.painting import Shape, check_style
from facepin.errors import FacepinError
from facepin.geometry import Box

Record = dict[str, Any]

UNNAMED_TRACK = "added"
_FARTHEST = 1e7  # pixels; no picture is as large
_EDIT_KEYS = {"keep": [], "delete": [], "draw": ["boxes"], "adjust": ["by"]}


class Start(NamedTuple):
    """What comes before the frames of one photo or video."""

    fingerprint: str
    shape: Shape
    margin: float


class End(NamedTuple):
    """What follows the last frame, and so shows that the scan was finished."""

    frames: int


class Checked(NamedTuple):
    """A doubt that the user has looked at and dismissed."""

    doubt: str


Entry = Start | FrameMasks | End | Edit | Checked


def to_line(image: str, entry: Entry) -> bytes:
    return (json.dumps({"image": image} | to_record(entry)) + "\n").encode()


def from_line(line: bytes) -> tuple[str, Entry]:
    """The name of the line's photo or video, and what it says.

    Raises:
        FacepinError: the line is faulty.
    """
    try:
        record = json.loads(line.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        raise FacepinError("not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("line 1 ", "")
        raise FacepinError(f"expected one whole JSON object on each line ({cause})") from None
    if not (isinstance(record, dict) and isinstance(record.get("image"), str)):
        raise FacepinError('expected an object with the name of its "image"')
    return record.pop("image"), from_record(record)


def to_record(entry: Entry) -> Record:
    match entry:
        case Start() | End():
            return entry._asdict()
        case Checked(doubt):
            return {"checked": doubt}
        case Edit(action, track, first, last, boxes, shift):
            details = {"boxes": boxes, "by": shift}
            span: Record = {action: track, "from": first, "to": last}
            return span | {key: details[key] for key in _EDIT_KEYS[action]}
        case FrameMasks(frame, time, (width, height), cut, masks, weak):
            record: Record = {"frame": frame, "time": time, "width": width, "height": height}
            record |= {"cut": True} if cut else {}
            record["masks"] = list(map(_mask_record, masks))
            return record | ({"weak": [each._asdict() for each in weak]} if weak else {})
    raise TypeError(entry)


def _mask_record(mask: Mask) -> Record:
    record = {"track": mask.track, "box": mask.box, "score": mask.score, "face": mask.face}
    return {key: value for key, value in record.items() if value is not None}


def from_record(record: Record) -> Entry:
    if "frame" in record:
        return _frame(record)
    if "fingerprint" in record:
        _check_keys(record, Start._fields)
        shape, margin = str(record["shape"]), _number(record["margin"])
        check_style("solid", shape, margin)
        return Start(str(record["fingerprint"]), cast(Shape, shape), margin)
    if "frames" in record:
        _check_keys(record, End._fields)
        return End(_count(record["frames"]))
    if "checked" in record:
        _check_keys(record, ["checked"])
        return Checked(str(record["checked"]))
    return _edit(record)


def _frame(record: Record) -> FrameMasks:
    _check_keys(record, ["frame", "width", "height", "masks"], ["time", "cut", "weak"])
    size = _count(record["width"]), _count(record["height"])
    masks, weak = [], []
    for item in _list(record["masks"]):
        _check_keys(item, ["box"], ["track", "score", "face"])
        track, box = as_track(item.get("track", UNNAMED_TRACK)), as_box(item["box"])
        if fault := box_fault(box, size):
            raise FacepinError(fault)
        score = _optional_number(item.get("score"))
        face = as_box(item["face"]) if "face" in item else None
        masks.append(Mask(track, box, score, face, by_user=isinstance(track, str)))
    for item in _list(record.get("weak", [])):
        _check_keys(item, WeakDetection._fields)
        weak.append(WeakDetection(as_box(item["box"]), _number(item["score"])))
    time, cut = _optional_number(record.get("time")), record.get("cut") is True
    return FrameMasks(_count(record["frame"]), time, size, cut, masks, weak)


def _edit(record: Record) -> Edit:
    action = next((action for action in ACTIONS if action in record), None)
    if action is None:
        raise FacepinError(f'expected a "frame", or one of the edits {", ".join(ACTIONS)}')
    _check_keys(record, [action, "from", "to", *_EDIT_KEYS[action]])
    first, last = _count(record["from"]), _count(record["to"])
    if last < first:
        raise FacepinError(f"the frames from {first} to {last} end before they start")
    boxes = tuple(map(as_box, _list(record.get("boxes", []))))
    if action == "draw" and not boxes:
        raise FacepinError('"boxes" is empty')
    shift = as_box(record.get("by", [0, 0, 0, 0]))
    if shift[0] - shift[2] >= 1 or shift[1] - shift[3] >= 1:
        raise FacepinError(f"moving its edges by {list(shift)} leaves nothing of a mask")
    return Edit(action, as_track(record[action]), first, last, boxes, shift)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise FacepinError("an object has the same key twice")
    return record


def _check_keys(record: Any, required: Collection[str], optional: Collection[str] = ()) -> None:
    if not isinstance(record, dict):
        raise FacepinError(f"expected an object with {', '.join(required)}; got {record!r:.60}")
    for key in record:
        if key not in required and key not in optional:
            raise FacepinError(f"{key!r:.40} is none of {', '.join([*required, *optional])}")
    for key in required:
        if key not in record:
            raise FacepinError(f'"{key}" is missing')


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise FacepinError(f"expected a list; got {value!r:.60}")
    return value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _FARTHEST


def _number(value: Any) -> float:
    if not _is_number(value):
        raise FacepinError(f"expected a number; got {value!r:.40}")
    return cast(float, value)


def _optional_number(value: Any) -> float | None:
    # A camera's clock may count from 1970.
    return value if value is None or type(value) is float else _number(value)


def _count(value: Any) -> int:
    if not _is_number(value) or value < 0 or value % 1:
        raise FacepinError(f"expected a whole number from 0 up; got {value!r:.40}")
    return int(value)


def as_track(value: Any) -> Track:
    return value if isinstance(value, str) else _count(value)


def as_box(value: Any) -> Box:
    if not (isinstance(value, list) and len(value) == 4 and all(map(_is_number, value))):
        raise FacepinError(f"expected four numbers, for x0, y0, x1, y1; got {value!r:.60}")
    return cast(Box, tuple(value))
