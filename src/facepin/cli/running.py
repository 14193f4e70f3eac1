"""The run over many files that `find`, `align` and `anonymize` share."""

import os
import signal
import sys
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2

from facepin.batch.formats import printable
from facepin.batch.inputs import Inputs
from facepin.batch.jobs import Job, is_video
from facepin.batch.ledger import Ledger
from facepin.batch.results import NoResults, Results, Sink, StandardOutput
from facepin.batch.tasks import Outcome, Task, is_uri
from facepin.cli.progress import Progress
from facepin.errors import FacepinError, needs_extra

_INTERRUPTED = 130


@dataclass
class Run:
    job: Job
    inputs: Inputs
    results: Results
    jobs: int | None
    ray: str | None

    def to_the_end(self) -> None:
        """Exits with 1 if an input failed, in this run or in the one that it resumes."""
        self._lone = self.inputs.lone_file if self.ray is None else None
        self._files = self._faces = self._failures = 0
        self._progress = Progress("files", self.inputs.count)
        if self._lone is not None and is_video(Task(self._lone)):
            self._progress = Progress("frames", partial(_frame_count, self._lone))
            # The networks' threads stand in for workers. One photo does not repay starting them.
            models = replace(self.job.models, threads=self.jobs)
            self.job = replace(self.job, models=models, on_frame=self._progress.advance)
        if self.jobs:
            cv2.setNumThreads(self.jobs)
        # Faulty settings show before any output is touched. Only Ray's nodes need the device.
        (replace(self.job.models, device="cpu") if self.ray else self.job.models).finder()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with closing(Ledger()) as ledger:
            try:
                with self._progress, self.results.open(ledger) as sink:
                    self._progress.earlier = ledger.earlier
                    may_repeat = self._lone is None or ledger.earlier
                    tasks = ledger.unmet(self.inputs) if may_repeat else self.inputs
                    self._store(self._outcomes(tasks, sink), sink)
            except BrokenPipeError:  # the reader, such as `head`, has had enough
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                sys.exit(1)
            except KeyboardInterrupt:
                self._report_stop(ledger)
                sys.exit(_INTERRUPTED)
            except (FacepinError, OSError):
                if self._files:
                    self._report_stop(ledger)
                raise
        if self._lone is None or ledger.earlier:
            print(self._summary(ledger), file=sys.stderr)
        if self._failures or ledger.earlier_failures:
            sys.exit(1)

    def _outcomes(self, tasks: Iterable[Task], sink: Sink) -> Generator[Outcome, None, None]:
        if self.ray is not None:
            with needs_extra("ray"):
                from facepin.batch import cluster

            yield from cluster.outcomes(self.job, tasks, self.ray, self.jobs)
        elif self._lone is None:
            from facepin.batch import local

            # The clients of remote file systems do not survive a fork.
            fork = not any(map(is_uri, self.inputs.arguments))
            yield from local.outcomes(self.job, tasks, self.jobs, fork)
        elif isinstance(self.results, StandardOutput):
            show = partial(self._write, sink=sink)
            yield from (self.job.stream(task, show) for task in tasks)
        else:
            import tempfile

            with tempfile.TemporaryDirectory(prefix="facepin-") as spool:
                yield from (self.job(task, Path(spool)) for task in tasks)

    def _store(self, outcomes: Generator[Outcome, None, None], sink: Sink) -> None:
        with closing(outcomes):
            for outcome in outcomes:
                self._write(outcome.lines, sink)
                self._files += 1
                self._faces += outcome.faces
                if outcome.error is not None:
                    self._failures += 1
                    self._progress.clear()
                    print(printable(f"facepin: {outcome.name}: {outcome.error}"), file=sys.stderr)
                if self._lone is None:
                    self._progress.advance()

    def _write(self, lines: bytes | Path, sink: Sink) -> None:
        if isinstance(self.results, StandardOutput) and sys.stdout.isatty():
            self._progress.clear()
        sink(lines)

    def _report_stop(self, ledger: Ledger) -> None:
        print(f"Stopped after {self._summary(ledger)}", file=sys.stderr)
        if not isinstance(self.results, StandardOutput | NoResults):
            print("The same command with --resume goes on from here.", file=sys.stderr)

    def _summary(self, ledger: Ledger) -> str:
        seconds = self._progress.seconds
        text = f"{self._files:,} files in {seconds:.1f} s ({self._files / seconds:,.1f}/s): "
        text += f"{self._faces:,} faces, {self._failures:,} failed"
        if ledger.earlier:
            text += (
                f"; {ledger.earlier:,} done earlier, of which {ledger.earlier_failures:,} failed"
            )
        return text


def _frame_count(path: str) -> int | None:
    from facepin.media.video_reader import VideoReader

    with VideoReader(path) as clip:
        seconds = (getattr(clip.stream.container, "duration", None) or 0) / 1e6
        return clip.stream.frames or round(seconds * clip.rate) or None
