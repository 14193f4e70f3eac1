"""Keeping a stream's timestamps in order."""


class Clock:
    """One stream's timestamps, filled in where missing and carried on where they restart."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._next = self._offset = 0

    def stamp(self, stated: int | None, duration: int) -> int:
        """The next frame's or packet's timestamp, which is later than the one before."""
        pts = self._next if stated is None else stated + self._offset
        if self._last is not None and pts <= self._last:
            restarted = pts < self._last - 2 * duration  # less is jitter
            if restarted:
                self._offset += self._next - pts
                pts = self._next
            else:
                pts = self._last + 1
        self._last, self._next = pts, pts + duration
        return pts
