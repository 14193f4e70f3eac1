"""Following a face through the footage, forwards or backwards."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal, NamedTuple

from facepin.edit.masks.following import FACE_SAMPLES, follow
from facepin.edit.masks.frames import longer_side, with_margin
from facepin.engine.finder import Finder
from facepin.geometry import Box, Pixels
from facepin.media.picture import resize
from facepin.pages.review.footage import Footage, Frames

LONGEST_SECONDS, _MOST_FRAMES = 10, 300  # for one request, so that the page need not wait long
_LEAST_WIDTH = 160  # pixels; cuts must still show
_MOST_HELD_BYTES = 100_000_000  # of frames that wait to be taken in reverse


class Followed(NamedTuple):
    boxes: list[Box]
    """With their margins, from the first frame on, in the direction of travel."""
    stop: Literal["arrived", "lost", "limit"]


def follow_face(
    footage: Footage, finder: Finder, face: Box, first: int, last: int, margin: float, hold: bool
) -> Followed:
    """Follow the face of frame `first` towards frame `last`.

    With `hold`, a face that is lost keeps its mask all the same.
    """
    most = max(1, min(_MOST_FRAMES, round(LONGEST_SECONDS * footage.rate)))
    end = max(first - most, min(first + most, last))
    boxes, count = [with_margin(face, margin)], abs(end - first) + 1
    if footage.moves and count > 1:
        scale = min(1, max(FACE_SAMPLES / longer_side(face), _LEAST_WIDTH / footage.size[0]))
        frames = _frames(footage, first, end, scale)
        for box, is_lost in follow(frames, _scaled(face, scale), finder):
            if is_lost and not hold:
                break
            boxes.append(with_margin(_scaled(box, 1 / scale), margin))
    if len(boxes) < count and not hold:
        return Followed(boxes, "lost")
    boxes += boxes[-1:] * (count - len(boxes))
    return Followed(boxes, "arrived" if end == last else "limit")


def _frames(footage: Footage, first: int, last: int, scale: float) -> Frames:
    """A video decodes only forwards, so it is read in chunks that can be reversed."""
    width, height = footage.size
    length = max(1, int(_MOST_HELD_BYTES / (3 * width * height * scale**2)))

    def chunk(start: int, end: int) -> list[tuple[float, Pixels]]:
        with footage.reading(start, "helper") as frames:
            return [(time, _reduced(pixels, scale)) for time, pixels in islice(frames, end - start)]

    chunks: Iterator[list[tuple[float, Pixels]]]
    if last > first:
        chunks = (chunk(number, number + 1) for number in range(first, last + 1))
    else:
        length = min(length, round(2 * footage.rate) + 1)  # the face may soon be lost
        ends = range(first + 1, last, -length)
        chunks = (chunk(max(last, end - length), end)[::-1] for end in ends)
    return chain.from_iterable(chunks)


def _reduced(pixels: Pixels, scale: float) -> Pixels:
    height, width = pixels.shape[:2]
    return resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))


def _scaled(box: Box, scale: float) -> Box:
    x0, y0, x1, y1 = ((edge + 0.5) * scale - 0.5 for edge in box)
    return x0, y0, x1, y1
