"""Blinks, closures and winks, from how far each eye is open against its own usual opening."""

import numpy as np

from facepin.geometry import Doubles
from facepin.measuring.timeline import Event, Span, Timeline

# In seconds.
_LONGEST_BLINK = 1.0
_LONGEST_QUICK_DIP = 0.5  # a glance down and back takes longer
_SHORTEST_WINK = 0.12
_USUAL_WINDOW, _JITTER_WINDOW = 3.0, 6.0

# As shares of the usual opening. An event must reach the first of a pair, and stays one event
# while under the second. A quick blink may be incomplete or fall between frames, so it need not
# reach as far. Anything slower must shut the eye, since lids also sink to look down or to laugh.
_QUICK_DEPTH, _QUICK_LEVEL = 0.4, 0.5
_SHUT_DEPTH, _SHUT_LEVEL = 0.25, 0.35
_TIMED_WITHIN = 0.2  # of its floor: for a shut eye, this is PERCLOS's 80% closed
_OTHER_EYE_OPEN = 0.55  # in a wink, which narrows the other eye too
_WIDER_EYE_WEIGHT = 0.75  # enough to keep a wink from being half a blink

# An open eye's median change from frame to frame, which is about its standard deviation. At this
# much, a quick blink is under five of those deep, and chance alone would give some.
_MOST_JITTER = 0.13

_WIDE_OPEN_PERCENTILE = 90
_NARROWEST_OPEN_EYE = 0.15  # an aspect ratio, so that eyes that never open are not taken for open
# In degrees.
_WIDEST_WINK_YAW = 25  # past it, the two eyes are seen too differently to compare
_BOWED_PITCH = -25  # below it, lids that are only lowered hide the eyes as shut ones do


def relative_openings(timeline: Timeline, ratios: Doubles, pitch: Doubles) -> Doubles:
    """One eye's aspect ratios as shares of its usual one at the time; NaN where they tell nothing.

    The usual one follows the head's angle, the gaze and the light, but a long closure does not draw
    it down.
    """
    if np.isnan(ratios).all():
        return ratios
    wide_open = max(float(np.nanpercentile(ratios, _WIDE_OPEN_PERCENTILE)), _NARROWEST_OPEN_EYE)
    when_open = np.where(ratios > _SHUT_LEVEL * wide_open, ratios, np.nan)
    usual = np.nan_to_num(timeline.running_median(when_open, _USUAL_WINDOW), nan=wide_open)
    changes = abs(np.diff(when_open, prepend=np.nan)) / usual
    jitters = timeline.running_median(changes, _JITTER_WINDOW) > _MOST_JITTER
    openings = np.where(jitters, np.nan, ratios / usual)
    for span in timeline.spans_below(openings, _QUICK_LEVEL):
        if span.seconds > _LONGEST_QUICK_DIP:
            openings[span.samples][pitch[span.samples] < _BOWED_PITCH] = np.nan
    return openings


def eye_events(timeline: Timeline, right: Doubles, left: Doubles, yaw: Doubles) -> list[Event]:
    """The events in two eyes' `relative_openings`. Where only one is seen, it speaks for both."""
    wider, narrower = np.fmax(right, left), np.fmin(right, left)
    both = _WIDER_EYE_WEIGHT * wider + (1 - _WIDER_EYE_WEIGHT) * narrower
    events = []
    for dip in _shut_spans(timeline, both):
        span = _timed(timeline, dip, both)
        if span.seconds > _LONGEST_BLINK:
            events.append(Event("closure", span.start, span.end))
        elif span.whole:  # otherwise nothing says how long it was
            events.append(Event("blink", span.start, span.end))
    for eye, other in ((right, left), (left, right)):
        other_is_open = (other > _OTHER_EYE_OPEN) & (abs(yaw) < _WIDEST_WINK_YAW)
        for span in _reaching(timeline, eye, _SHUT_DEPTH, _QUICK_LEVEL):
            alone = other_is_open[span.samples]
            if span.whole and span.seconds >= _SHORTEST_WINK and alone.mean() > 2 / 3:
                shut = _timed(timeline, span, eye)
                events.append(Event("wink", shut.start, shut.end))
    return events


def _shut_spans(timeline: Timeline, openings: Doubles) -> list[Span]:
    dips = _reaching(timeline, openings, _QUICK_DEPTH, _QUICK_LEVEL)
    quick = [span for span in dips if span.seconds <= _LONGEST_QUICK_DIP]
    is_quick = np.zeros(len(openings), bool)
    for span in quick:
        is_quick[span.samples] = True
    shut = _reaching(timeline, openings, _SHUT_DEPTH, _SHUT_LEVEL)
    return quick + [span for span in shut if not is_quick[span.samples.start]]


def _timed(timeline: Timeline, span: Span, openings: Doubles) -> Span:
    """The part in which the lids are nearly as low as they go, without their slow reopening."""
    floor = np.nanpercentile(openings[span.samples], 25, method="lower")
    return timeline.trimmed(span, openings, float(floor) + _TIMED_WITHIN)


def _reaching(timeline: Timeline, openings: Doubles, depth: float, level: float) -> list[Span]:
    spans = timeline.spans_below(openings, level)
    return [span for span in spans if np.nanmin(openings[span.samples]) < depth]
