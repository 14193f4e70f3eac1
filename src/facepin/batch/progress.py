"""Telling the user, on standard error, how a run is going."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from time import monotonic
from typing import Any, Self

from facepin.batch.names import printable
from facepin.errors import FacepinError

_QUIET_SECONDS = 0.5  # a shorter run shows nothing, and counts nothing
_BAR_SECONDS, _LOG_SECONDS = 0.1, 10


class Progress:
    """A bar on a terminal, and otherwise a line now and then.

    Args:
        unit: what is counted, such as "files".
        count: gives the total. It may take long, so it runs beside the work.
        shown: False keeps all of it quiet.
    """

    def __init__(self, unit: str, count: Callable[[], int | None], *, shown: bool = True) -> None:
        self.done = self.earlier = 0
        self._unit, self._count, self._shown = unit, count, shown
        self.total: int | None = None
        self._bar: Any = None
        self._counting = False
        self._first_result = monotonic()
        self._due = self._first_result + _QUIET_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def say(self, line: str) -> None:
        """Print a line above the bar."""
        if self._shown:
            self.clear()
            print(printable(line), file=sys.stderr)

    def advance(self) -> None:
        """Count one more as done."""
        now = monotonic()
        if not self.done:
            self._first_result = now
        self.done += 1
        if now < self._due or not self._shown:
            return
        on_terminal = sys.stderr.isatty()
        self._due = now + (_BAR_SECONDS if on_terminal else _LOG_SECONDS)
        if not self._counting:
            self._counting = True
            threading.Thread(target=self._find_total, daemon=True).start()
        elif on_terminal:
            self._draw(self._status(now))
        else:
            print(self._status(now), file=sys.stderr)

    def clear(self) -> None:
        """Make way for a line on the terminal; the bar returns below it."""
        if self._bar:
            self._bar.stop()

    def _find_total(self) -> None:
        with suppress(FacepinError, OSError):  # the run itself meets the fault, and reports it
            self.total = self._count()

    def _status(self, now: float) -> str:
        done = self.earlier + self.done
        rate = (self.done - 1) / (now - self._first_result)  # start-up would spoil the estimate
        if self.total is None or done > self.total:
            return f"{done:,} {self._unit}, {rate:,.1f}/s"
        left = timedelta(seconds=round(max(0, self.total - done) / rate))
        return f"{done:,} of {self.total:,} {self._unit}, {rate:,.1f}/s, {left} left"

    def _draw(self, status: str) -> None:
        if self._bar is None:
            from rich import console, progress

            # No thread refreshes it, since a worker may be forked at any time.
            self._bar = progress.Progress(
                progress.BarColumn(24),
                "{task.description}",
                console=console.Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("")
        done = self.earlier + self.done
        self._bar.update(
            self._bar.task_ids[0], description=status, completed=done, total=self.total
        )
        self._bar.start()
        self._bar.refresh()
