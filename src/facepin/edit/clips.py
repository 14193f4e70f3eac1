"""Following the faces through a video file."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from facepin.edit.draw import draw
from facepin.engine.finder import Finder
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.geometry import Floats, Pixels
from facepin.media.video_frame import VideoFrame
from facepin.tracking.tracker import Tracker


class _FrameFields(NamedTuple):
    frame: int
    time: float
    width: int
    height: int
    faces: Faces


class TrackedFrame(_FrameFields):
    """One frame's faces. It unpacks as `frame, time, width, height, faces`.

    Attributes:
        frame: counted from 0.
        time: the frame's timestamp in seconds.
        width: of the upright frame, in stored pixels.
        height: likewise.
        faces: with `ids`, in the coordinates of `pixels`.
        pixels: (height, width, 3) RGB, the caller's to change; None unless asked for.
    """

    pixels: Pixels | None = None


def track_video(
    path: StrPath,
    finder: Finder | None = None,
    draw_to: StrPath | None = None,
    *,
    pixels: bool = False,
    smooth: bool = True,
) -> Iterator[TrackedFrame]:
    """Follow the faces through a video file.

    Args:
        path: the video.
        finder: by default `Finder()`.
        draw_to: where a copy with the faces drawn appears, once the last frame has been taken.
        pixels: whether to give each frame's `pixels` too.
        smooth: False gives the points and other outputs as the landmarker gave them.

    Yields:
        A `TrackedFrame` for every frame that a player shows.

    Raises:
        BrokenVideoError: after the good frames of a video that is cut off or damaged. They are in
            `draw_to` as well.
        FacepinError: the video cannot be read, or `draw_to` cannot be written.

    Example:
        >>> for frame in facepin.track_video("clip.mp4", pixels=True):
        ...     crops = facepin.align(frame.pixels, frame.faces)
    """
    from facepin.media.video_reader import VideoReader
    from facepin.media.video_writer import rewriting

    tracker = Tracker(finder, smooth=smooth)
    with VideoReader(path) as clip, ExitStack() as stack:
        writer = None if draw_to is None else stack.enter_context(rewriting(clip, draw_to))
        for index, frame in enumerate(clip.frames(writer.copy_audio if writer else None)):
            faces = _in_stored_pixels(tracker.update(next(frame.views()), frame.time), frame)
            if writer:
                writer.write(frame, draw(frame.pixels, faces))
            height, width = frame.pixels.shape[:2]
            tracked = TrackedFrame(index, frame.time, width, height, faces)
            if pixels:
                tracked.pixels = frame.pixels
            yield tracked


def _in_stored_pixels(faces: Faces, frame: VideoFrame) -> Faces:
    """Squeezed points would give another pose, so it is settled first."""
    if frame.view_size == frame.pixels.shape[1::-1]:
        return faces
    if faces.rotation is None and faces.has_pose:
        faces = replace(faces, rotation=_rotations(faces.pose))
    boxes, landmarks = frame.to_stored(faces.boxes), frame.to_stored(faces.landmarks)
    return replace(faces, boxes=boxes, landmarks=landmarks)


def _rotations(poses: Floats) -> Floats:
    """The inverse of `pose.euler_angles`."""
    rotations = np.empty((len(poses), 3, 3), np.float32)
    for rotation, (yaw, pitch, roll) in zip(rotations, np.radians(poses), strict=True):
        about_x, about_y, about_z = (cv2.Rodrigues(v)[0] for v in np.diag([-pitch, -yaw, roll]))
        rotation[:] = about_z @ about_y @ about_x
    return rotations
