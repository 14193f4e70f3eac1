"""The user's changes to tracks, each for a span of frames."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, cast, get_args

from facepin.edit.masks.frames import Mask, Track
from facepin.geometry import Box

Action = Literal["keep", "delete", "draw", "adjust"]
ACTIONS: tuple[Action, ...] = get_args(Action)


class Edit(NamedTuple):
    """One change to one track, from frame `first` to frame `last`."""

    action: Action
    track: Track
    first: int
    last: int
    boxes: tuple[Box, ...] = ()
    """For "draw": spread evenly over the span, with straight moves between them."""
    shift: Box = (0, 0, 0, 0)
    """For "adjust": how far each edge moves, in widths and heights of the mask."""

    def spans(self, frame: int) -> bool:
        return self.first <= frame <= self.last

    def box_at(self, frame: int) -> Box:
        place = (frame - self.first) * (len(self.boxes) - 1) / max(1, self.last - self.first)
        index, share = int(place), place % 1
        if not share:
            return self.boxes[index]
        before, after = self.boxes[index : index + 2]
        return cast(Box, tuple(a + share * (b - a) for a, b in zip(before, after, strict=True)))


def apply_edits(
    masks: list[Mask], frame: int, edits: Iterable[Edit]
) -> tuple[list[Mask], set[Track]]:
    """One frame's masks after the edits, in their order, and the tracks that are kept clear."""
    kept: set[Track] = set()
    for edit in edits:
        if not edit.spans(frame):
            continue
        if edit.action == "keep":
            kept.add(edit.track)
        elif edit.action == "adjust":
            masks = [_adjusted(m, edit.shift) if m.track == edit.track else m for m in masks]
        else:
            masks = [mask for mask in masks if mask.track != edit.track]
            kept.discard(edit.track)
            if edit.action == "draw":
                masks.append(Mask(edit.track, edit.box_at(frame), by_user=True))
    return masks, kept


def _adjusted(mask: Mask, shift: Box) -> Mask:
    x0, y0, x1, y1 = mask.box
    sides = (x1 - x0, y1 - y0) * 2
    box = tuple(edge + by * side for edge, by, side in zip(mask.box, shift, sides, strict=True))
    return mask._replace(box=cast(Box, box), by_user=True)
