"""The resumable run over many files that every job shares."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from time import monotonic

from facepin.batch.inputs import Inputs
from facepin.batch.jobs import Job, Work
from facepin.batch.ledger import Ledger
from facepin.batch.models import Models, no_faces
from facepin.batch.names import is_uri
from facepin.batch.notes import Policy
from facepin.batch.progress import Progress
from facepin.batch.results import Results, StandardOutput
from facepin.batch.summary import Summary
from facepin.batch.tasks import Outcome, Task, Version
from facepin.cores import opencv_threads
from facepin.drafts import remove_abandoned, scratch_folder
from facepin.errors import FacepinError, needs_extra
from facepin.faces import Faces
from facepin.files import refuse_overwrite

_REQUESTS_AT_ONCE, _VERSIONS_AT_ONCE = 32, 256


class Run:
    """Inputs, and how and where they are to be worked on. `execute` is called once.

    Args:
        jobs: how many cores to use; None takes all.
        ray: the address of a Ray cluster; None works on this machine.
        progress: whether to report on standard error.

    Raises:
        FacepinError: a setting or model is faulty. Nothing has been written then.
    """

    def __init__(
        self,
        inputs: Inputs,
        models: Models,
        policy: Policy,
        jobs: int | None,
        ray: str | None,
        progress: bool,
    ) -> None:
        if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
            raise FacepinError(f"jobs must be None or 1 or more; got {jobs!r}")
        self.inputs, self.models, self.policy = inputs, models, policy
        self._jobs, self._ray = jobs, ray
        self._lone = inputs.lone_file if ray is None else None
        self.progress = Progress("files", inputs.count, shown=progress)
        if self._lone is not None and Task(self._lone).is_video():
            self.progress = Progress("frames", partial(_frame_count, self._lone), shown=progress)
            # The networks' threads stand in for workers. One photo does not repay starting them.
            self.models = replace(models, threads=jobs)
        # Only Ray's nodes need the device.
        self._finder = self.models.finder if ray is None else self.models.cpu_finder
        # The clients of remote file systems do not survive a fork.
        self._may_fork = not any(map(is_uri, inputs.arguments))

    @cached_property
    def no_faces(self) -> Faces:
        """It has the scheme and the optional outputs of the faces to come."""
        return no_faces(self._finder)

    def execute(self, job: Job, results: Results) -> Summary:
        """Do every input that `results` lack or hold out of date.

        Raises:
            FacepinError, OSError: the run cannot go on. An input that fails is only counted.
        """
        self._refuse_to_replace_inputs(results)
        summary, started = Summary(), monotonic()
        try:
            with closing(Ledger(self.inputs.root)) as ledger, results.open(ledger), self.progress:
                if self.policy.resume and ledger.in_use:
                    self._drop_stale(job, results, ledger)
                summary.earlier, summary.earlier_failed = ledger.count_stored()
                self.progress.earlier = summary.earlier
                self._do_pending(job, results, ledger, summary)
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt) or summary.files
            if stopped and not isinstance(error, BrokenPipeError):  # `head` has had enough
                summary.seconds = monotonic() - started
                self.progress.say(f"Stopped after {summary}")
                if results.resumable:
                    self.progress.say("The same command with --resume goes on from here.")
            raise
        summary.seconds = monotonic() - started
        self._remove_drafts(job, summary)
        self._report(summary)
        return summary

    def _refuse_to_replace_inputs(self, results: Results) -> None:
        if existing := [path for path in results.files() if path.exists()]:
            # Finding them all takes a pass of its own, and only --overwrite can reach them.
            read = self.inputs.all_files() if self.policy.overwrite else self.inputs.named_files()
            refuse_overwrite(existing, chain(self.models.files().values(), read))

    def _drop_stale(self, job: Job, results: Results, ledger: Ledger) -> None:
        """Forget the inputs that have changed or lack an output, so that they are done again."""
        self.inputs.make_repeatable()
        destination, any_stale = job.destination(), False

        @cache  # it takes a pass of its own, which few runs need
        def may_remove_outputs() -> bool:
            return destination is not None and destination.endangered(self.inputs) is None

        tasks = ledger.renamed(self.inputs.tasks())
        stored = ((task, earlier) for task in tasks if (earlier := ledger.earlier(task)))
        while some := list(islice(stored, _VERSIONS_AT_ONCE)):
            versions = self._versions([task for task, _ in some])
            for (task, earlier), version in zip(some, versions, strict=True):
                if version is None:  # the results of an input that has gone are all there is
                    continue
                outputs = job.outputs(task, earlier.faces)
                del outputs[earlier.outputs :]  # what it did not write may be someone else's
                changed = ledger.has_changed(earlier, version)
                # With --overwrite, they stay until they are replaced.
                if changed and outputs and not self.policy.overwrite and may_remove_outputs():
                    _remove(outputs)
                if changed or not all(path.exists() for path in outputs):
                    ledger.mark_stale(task)
                    any_stale = True
        if any_stale:
            results.drop_stale(ledger)

    def _versions(self, tasks: list[Task]) -> list[Version | None]:
        if not any(task.is_remote and task.listed_version is None for task in tasks):
            return [task.version() for task in tasks]
        from concurrent.futures import ThreadPoolExecutor

        self._may_fork = False
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(Task.version, tasks))

    def _do_pending(self, job: Job, results: Results, ledger: Ledger, summary: Summary) -> None:
        work = Work(job, self.models, results.format, self.policy.overwrite)
        tasks = self.inputs.tasks(summary.skipped)
        if self._lone is None or ledger.in_use:
            tasks = ledger.pending(tasks)
        if self._lone is None:
            outcomes = self._in_workers(work, tasks)
        else:
            outcomes = self._here(work, tasks, results)
        with closing(outcomes):
            for outcome in outcomes:
                # Of an input that has gone, the old output may be the last copy.
                if self.policy.overwrite and outcome.version is not None:
                    earlier = ledger.earlier(outcome.task)
                    outputs = job.outputs(outcome.task, earlier.faces if earlier else 0)
                    _remove(outputs[outcome.outputs :])
                self._make_way(results)
                results.add(outcome, ledger)
                summary.add(outcome)
                if outcome.error is not None:
                    self.progress.say(f"facepin: {outcome.task.name}: {outcome.error}")
                if self._lone is None:
                    self.progress.advance()

    def _in_workers(self, work: Work, tasks: Iterable[Task]) -> Generator[Outcome, None, None]:
        if self._ray is None:
            from facepin.batch import local

            return local.outcomes(work, tasks, self._jobs, self._may_fork)
        with needs_extra("ray"):
            from facepin.batch import cluster

        return cluster.outcomes(work, tasks, self._ray, self._jobs)

    def _here(
        self, work: Work, tasks: Iterable[Task], results: Results
    ) -> Generator[Outcome, None, None]:
        """Do a lone input in this process."""

        def print_now(output: StandardOutput, lines: bytes) -> None:
            self._make_way(output)
            output.write(lines)

        with opencv_threads(self._jobs):
            for task in tasks:
                if isinstance(results, StandardOutput):
                    yield work.stream(task, partial(print_now, results), self.progress.advance)
                elif task.is_video():
                    with scratch_folder(tidy=True) as spool:
                        yield work(task, spool, self.progress.advance)
                else:
                    yield work(task)

    def _make_way(self, results: Results) -> None:
        if isinstance(results, StandardOutput) and results.is_terminal:
            self.progress.clear()

    def _remove_drafts(self, job: Job, summary: Summary) -> None:
        """Writing an output clears its own draft. This finds those of outputs never written."""
        destination = job.destination()
        may_have_any = self.policy.resume or self.policy.overwrite or summary.failed
        if destination and may_have_any and self.inputs.lone_file is None:
            remove_abandoned(destination.folder, recursive=True)

    def _report(self, summary: Summary) -> None:
        for kind, count in summary.skipped.counts.items():
            example = summary.skipped.examples[kind]
            self.progress.say(f"Skipped as unsupported: {count:,} {kind}, such as {example}")
        for folder in summary.skipped.folders:
            self.progress.say(f"facepin: {folder}: it holds only unsupported formats")
        if self._lone is None or summary.earlier:
            self.progress.say(str(summary))


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_file():
            path.unlink()


def _frame_count(path: str) -> int | None:
    from facepin.media.video_reader import VideoReader

    with VideoReader(path) as clip:
        return clip.frame_count
