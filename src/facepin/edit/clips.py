"""Following the faces through a video file."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from facepin.edit.draw import draw
from facepin.engine.finder import Finder
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.tracking.tracker import Tracker


class TrackedFrame(NamedTuple):
    frame: int
    """Counted from 0."""
    time: float
    """The frame's timestamp in seconds."""
    width: int
    height: int
    faces: Faces


def track_video(
    path: StrPath, finder: Finder | None = None, draw_to: StrPath | None = None
) -> Iterator[TrackedFrame]:
    """Yield every frame's faces, with their ids.

    With `draw_to`, a video with the faces drawn appears there once the last frame has been taken.
    """
    from facepin.media.video_reader import VideoReader
    from facepin.media.video_writer import rewriting

    tracker = Tracker(finder)
    with VideoReader(path) as clip, ExitStack() as stack:
        out = None if draw_to is None else stack.enter_context(rewriting(clip, draw_to))
        for index, frame in enumerate(clip.frames(out.copy_audio if out else None)):
            faces = tracker.update(frame.pixels, frame.time)
            if out:
                out.write(frame, draw(frame.pixels, faces))
            height, width = frame.pixels.shape[:2]
            yield TrackedFrame(index, frame.time, width, height, faces)
