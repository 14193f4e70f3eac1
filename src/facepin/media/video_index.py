"""Which frame each of a video's packets holds, found without decoding them."""

from __future__ import annotations  # packets are generic only to a type checker

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import av
import numpy as np

from facepin.media.timestamps import Clock

_NOT_SHOWN = -1


class Keyframe(NamedTuple):
    """A packet at which decoding can start."""

    packet: int
    """Its place among the stream's packets."""
    position: int
    size: int
    timestamp: int | None


class VideoIndex:
    """Numbers frames as reading the file from its start does, unless the file is damaged.

    Args:
        packets: all those of the video stream.
        first_pts: that of the first frame that can be decoded.
        usual_duration: a frame's, for packets that state none.
        has_slots: whether the container, as AVI does, only has slots that frames fill in turn.
    """

    def __init__(
        self,
        packets: Iterable[av.Packet[Any]],
        first_pts: int,
        usual_duration: int,
        has_slots: bool,
    ) -> None:
        shown: list[tuple[int, int | None, int, int]] = []  # recording, pts, packet, duration
        keyframes: list[Keyframe] = []
        recording, last_dts, count = 0, None, 0
        for count, packet in enumerate(packets, 1):
            pts, dts = packet.dts if has_slots else packet.pts, packet.dts
            if dts is not None:
                recording += last_dts is not None and dts < last_dts  # joined files restart
                last_dts = dts
            if packet.is_keyframe and packet.pos is not None:
                keyframes.append(Keyframe(count - 1, packet.pos, packet.size, packet.pts or dts))
            # A recording may start anywhere, even with frames that depend on what came before.
            is_early = not keyframes if pts is None else not recording and pts < first_pts
            if not (is_early or packet.is_discard):
                shown.append((recording, pts, count - 1, packet.duration or usual_duration))

        self.has_timestamps = all(pts is not None for _, pts, _, _ in shown)
        self.knows_order = self.has_timestamps and not has_slots
        """Otherwise `numbers` holds only if frames are stored in the order of showing."""
        if self.knows_order:
            shown.sort()
        self.numbers = np.full(count, _NOT_SHOWN)
        """Each packet's frame."""
        self.numbers[[packet for _, _, packet, _ in shown]] = np.arange(len(shown))
        clock = Clock()
        self.pts = np.array([clock.stamp(pts, duration) for _, pts, _, duration in shown], np.int64)
        """Each frame's."""
        places = Counter((key.position, key.size) for key in keyframes)
        self.keyframes = [key for key in keyframes if places[key.position, key.size] == 1]
        """Those that can be told from all others after a seek, in order."""
