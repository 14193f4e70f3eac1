"""Running a job on this machine's cores."""

from collections.abc import Generator, Iterable
from functools import partial

from facepin.batch.jobs import Work
from facepin.batch.tasks import Outcome, Task
from facepin.cores import usable_cores
from facepin.drafts import scratch_folder
from facepin.workers import Workers

_MOST_ON_A_GPU = 4  # each process holds a CUDA context of several hundred megabytes


def outcomes(
    work: Work, tasks: Iterable[Task], jobs: int | None, fork: bool
) -> Generator[Outcome, None, None]:
    """In order. Each is to be stored before the next is asked for."""
    on_cpu = work.models.device == "cpu"
    jobs = jobs or (usable_cores() if on_cpu else min(usable_cores(), _MOST_ON_A_GPU))
    with (
        scratch_folder(tidy=True) as spool,
        Workers(partial(work, spool=spool), jobs, work.lost, fork=fork and on_cpu) as workers,
    ):
        yield from workers.map(tasks, Task.named_like_video)
