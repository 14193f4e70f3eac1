"""Running a function over numbered rows on every core."""

from collections.abc import Callable

from facepin.cores import usable_cores
from facepin.workers import Workers


def for_each_row(work: Callable[[int], object], count: int) -> list:
    """Workers are forked, so `work` may hold large tables."""

    def lost(row: int, cause: str) -> None:
        raise RuntimeError(f"row {row}: {cause}")

    with Workers(work, usable_cores(), lost) as workers:
        return list(workers.map(range(count)))
