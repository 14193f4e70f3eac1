"""How many processor cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if a container's CPU quota allows fewer.

    Example:
        >>> 1 <= usable_cores() <= os.cpu_count()
        True
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota(_OWN_CGROUPS, _CGROUP_ROOT)))


@contextmanager
def opencv_threads(count: int | None) -> Iterator[None]:
    """Limit OpenCV's threads, which the whole process shares, in a block; None leaves them."""
    if count is None:
        yield
        return
    before = cv2.getNumThreads()
    cv2.setNumThreads(count)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


@cache
def _cpu_quota(own_cgroups: Path, root: Path) -> float:
    """In cores: the tightest limit on this process's cgroup or one above it."""
    quotas = [math.inf]
    for folder, files in _cpu_cgroups(own_cgroups, root):
        with suppress(OSError, ValueError):  # no limit is "max", -1 or no file
            text = " ".join((folder / name).read_text() for name in files)
            quota, period = map(int, text.split())
            if quota > 0:
                quotas.append(quota / period)
    return min(quotas)


def _cpu_cgroups(own_cgroups: Path, root: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each folder that may limit this process, with the files that hold its quota and period."""
    try:
        lines = own_cgroups.read_text().splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        _, controllers, name = line.split(":", 2)
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):  # a container sees its own at the top
            if not controllers:  # version 2
                yield root / group, ("cpu.max",)
            elif "cpu" in controllers.split(","):
                yield root / "cpu" / group, ("cpu.cfs_quota_us", "cpu.cfs_period_us")
