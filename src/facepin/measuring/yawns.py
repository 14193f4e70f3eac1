"""Yawns: the mouth opens wider than in speech, and stays so for longer."""

import numpy as np

from facepin.geometry import Doubles
from facepin.measuring.timeline import Event, Timeline

# The gap between the lips in eye distances, which are about 63 mm, beyond that of the closed mouth.
_OPEN, _WIDE_OPEN = 0.25, 0.5
_CLOSED_PERCENTILE, _WIDEST_CLOSED = 10, 0.1
# In seconds.
_SHORTEST, _LONGEST = 2.0, 15.0
_LEAST_WIDE_OPEN = 1.0


def yawns(timeline: Timeline, mouth_open: Doubles) -> list[Event]:
    """The yawns in one person's `mouth_open`."""
    if np.isnan(mouth_open).all():
        return []
    closed = min(float(np.nanpercentile(mouth_open, _CLOSED_PERCENTILE)), _WIDEST_CLOSED)
    gaps = mouth_open - closed
    wide_open_seconds = timeline.durations * (gaps > _WIDE_OPEN)
    return [
        Event("yawn", span.start, span.end)
        for span in timeline.spans_below(-gaps, -_OPEN)
        if _SHORTEST <= span.seconds <= _LONGEST
        and wide_open_seconds[span.samples].sum() >= _LEAST_WIDE_OPEN
    ]
