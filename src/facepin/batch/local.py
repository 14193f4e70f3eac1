"""Running a job on this machine's cores."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from facepin.batch.jobs import Job, named_like_video
from facepin.batch.tasks import Outcome, Task
from facepin.cores import usable_cores
from facepin.workers import Workers

_MOST_ON_A_GPU = 4  # each process holds a CUDA context of several hundred megabytes


def outcomes(job: Job, tasks: Iterable[Task], jobs: int | None, fork: bool) -> Iterator[Outcome]:
    """In order. Each is to be stored before the next is asked for."""
    on_cpu = job.models.device == "cpu"
    jobs = jobs or (usable_cores() if on_cpu else min(usable_cores(), _MOST_ON_A_GPU))
    with (
        tempfile.TemporaryDirectory(prefix="facepin-") as spool,
        Workers(partial(job, spool=Path(spool)), jobs, job.lost, fork=fork and on_cpu) as workers,
    ):
        yield from workers.map(tasks, named_like_video)
