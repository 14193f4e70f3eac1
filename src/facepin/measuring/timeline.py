"""The moments at which one person was seen, and the spans of them in which a signal is low."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from facepin.geometry import Doubles

EventKind = Literal["blink", "closure", "wink", "yawn"]

_BRIDGED_GAP = 0.25  # seconds for which a face may be unseen in the middle of an event
_BRIDGED_STEPS = 2.5  # and frames, in a video that has few
_SHORTEST_BREAK = 0.08  # seconds: lids and lips do not come back so soon, so it was a bad frame


class Event(NamedTuple):
    """Something that one person did, from `start` to `end` in the video's seconds."""

    event: EventKind
    start: float
    end: float


class Span(NamedTuple):
    """A run of samples below a level. Its times are those at which the signal crosses that."""

    samples: slice
    start: float
    end: float
    level: float
    whole: bool
    """Whether both crossings were seen."""

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Timeline:
    """Rising times in seconds, which may be uneven and have gaps."""

    times: Doubles

    @cached_property
    def step(self) -> float:
        """The usual time from one sample to the next."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    @cached_property
    def longest_step(self) -> float:
        """Nothing is assumed about what happened in a longer one."""
        return max(_BRIDGED_GAP, _BRIDGED_STEPS * self.step)

    @cached_property
    def durations(self) -> Doubles:
        """The seconds for which each sample stands."""
        steps = np.diff(self.times, append=np.inf)
        return np.where(steps <= self.longest_step, steps, self.step)

    def spans_below(self, values: Doubles, level: float) -> list[Span]:
        """Where `values` are under `level`. NaN is a sample that was not taken."""
        spans: list[Span] = []
        for span in self._spans(values, level, 0, len(values)):
            if spans and span.start - spans[-1].end < _SHORTEST_BREAK:
                before = spans.pop()
                samples = slice(before.samples.start, span.samples.stop)
                span = Span(samples, before.start, span.end, level, before.whole and span.whole)
            spans.append(span)
        return spans

    def trimmed(self, span: Span, values: Doubles, level: float) -> Span:
        """`span` from the first to the last time that it is under `level`, if that is lower."""
        if level >= span.level:
            return span
        reach = [span.start - self.longest_step, span.end + self.longest_step]
        near = self._spans(values, level, *self.times.searchsorted(reach).tolist())
        parts = [
            part for part in near if span.samples.start <= part.samples.start < span.samples.stop
        ]
        return span._replace(start=parts[0].start, end=parts[-1].end, level=level)

    def running_median(self, values: Doubles, seconds: float) -> Doubles:
        """The median of the `values` within a window this long; where all are NaN, the nearest."""
        known = np.isfinite(values)
        times, values = self.times[known], values[known]
        if not len(times):
            return np.full(len(self.times), np.nan)
        # It changes slowly, so a few places in each window will do.
        places = times[np.unique(times // (seconds / 12), return_index=True)[1]]
        starts, stops = (times.searchsorted(places + side * seconds / 2) for side in (-1, 1))
        medians = [np.median(values[start:stop]) for start, stop in zip(starts, stops, strict=True)]
        return np.interp(self.times, places, medians)

    def _spans(self, values: Doubles, level: float, start: int, stop: int) -> list[Span]:
        taken = start + np.flatnonzero(np.isfinite(values[start:stop]))
        times, values = self.times[taken], values[taken]
        low = values < level
        # Entry i of these is about the step into sample i, and the last about that out of the last.
        joined = np.diff(times, prepend=-np.inf, append=np.inf) <= self.longest_step
        stays_low = joined & np.append(False, low) & np.append(low, False)

        def crossing(inside: int, outside: int) -> float:
            if not joined[max(inside, outside)]:
                return float(times[inside])
            pair = [inside, outside]
            return float(np.interp(level, values[pair], times[pair]))

        firsts, lasts = (np.flatnonzero(low & ~ends) for ends in (stays_low[:-1], stays_low[1:]))
        return [
            Span(
                slice(taken[first], taken[last] + 1),
                crossing(first, first - 1),
                crossing(last, last + 1),
                level,
                bool(joined[first] and joined[last + 1]),
            )
            for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
        ]
