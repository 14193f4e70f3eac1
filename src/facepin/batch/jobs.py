"""What is done to one input: the same code in this process, in a worker and on Ray."""

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from facepin.batch.destination import Destination
from facepin.batch.formats import Format
from facepin.batch.models import Models
from facepin.batch.names import without_query
from facepin.batch.tasks import Outcome, Record, Task
from facepin.drafts import reserved, scratch_folder
from facepin.engine.finder import Finder
from facepin.errors import BrokenVideoError, FacepinError, ImageError, ModelError
from facepin.files import refuse_overwrite

if TYPE_CHECKING:
    from facepin.measuring.people import Person

# These are no input's fault, so they end the run.
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


@dataclass
class Attempt:
    """What a job is given for one input, and where it counts what it has done."""

    task: Task
    finder: Finder
    replace: bool = False
    """Whether outputs that are there may be replaced."""
    on_frame: Callable[[], None] | None = None
    """To be called after each frame of a video."""
    faces: int = 0
    """Those in records are counted for the job."""
    outputs: int = 0
    people: Sequence["Person"] = ()

    @contextmanager
    def input_file(self) -> Iterator[str]:
        """The input as a local file."""
        source = self.task.source()
        if isinstance(source, str):
            yield source
            return
        with scratch_folder() as folder:
            path = folder / f"input{Path(without_query(self.task.name)).suffix}"
            path.write_bytes(source)
            del source
            try:
                yield str(path)
            except FacepinError as error:
                error.args = (str(error).replace(str(path), self.task.name),)
                raise

    @contextmanager
    def output_file(self, target: Path) -> Iterator[Path]:
        """The path to write `target` to. Without `replace`, a file there must come out the same."""
        refuse_overwrite(target, [self.task.name])
        is_trial, broken = target.exists() and not self.replace, None
        place = reserved(target.parent, "trial", target.suffix) if is_trial else nullcontext(target)
        with place as path:
            try:
                yield path
            except BrokenVideoError as error:  # its good frames are written, and are to stay
                broken = error
            if is_trial:
                import filecmp

                filecmp.clear_cache()  # it would take this trial for the last one of its size
                if not filecmp.cmp(path, target, shallow=False):
                    raise FacepinError(
                        f"{target} exists and differs: add --overwrite to replace it"
                    )
        self.outputs += 1
        if broken:
            raise broken


class Job(ABC):
    """One kind of work. It is pickled for workers, so it holds only settings."""

    @abstractmethod
    def records(self, attempt: Attempt) -> Iterator[Record]:
        """Do the work, and yield the input's records: at least one, unless this raises."""

    def destination(self) -> Destination | None:
        """The folder that it writes pictures to, if any."""
        return None

    def outputs(self, task: Task, faces: int) -> list[Path]:
        """The files in `destination` for an input with so many faces, in the order of writing."""
        return []


@dataclass(frozen=True)
class Work:
    """A job with its models and format: all that a worker needs."""

    job: Job
    models: Models
    format: Format
    replace: bool

    def __call__(
        self, task: Task, spool: Path | None = None, on_frame: Callable[[], None] | None = None
    ) -> Outcome:
        """Do one input. A video's lines wait in the folder `spool`, if given."""
        if spool and task.is_video():
            path = spool / os.urandom(8).hex()
            with path.open("wb") as file:
                return self.stream(task, file.write, on_frame)._replace(lines=path)
        lines: list[bytes] = []
        return self.stream(task, lines.append, on_frame)._replace(lines=b"".join(lines))

    def stream(
        self, task: Task, write: Callable[[bytes], object], on_frame: Callable[[], None] | None
    ) -> Outcome:
        """Pass each record's lines to `write` as they come; the outcome holds none."""
        version, finder = task.version(), self.models.finder
        attempt, failure = Attempt(task, finder, self.replace, on_frame), None
        for result in _until_failure(self.job.records(attempt)):
            if isinstance(result, Exception):
                failure, result = result, Record(error=explain(result, task))
            write(self.format.encode(task.stored_name, result))
            attempt.faces += len(result.faces)
        outcome = Outcome(task._replace(data=None), b"", version, attempt.faces, attempt.outputs)
        outcome = outcome._replace(people=attempt.people)
        if failure is None:
            return outcome
        return outcome._replace(error=explain(failure, task), retry=not _lies_in_content(failure))

    def lost(self, task: Task, cause: str) -> Outcome:
        """The outcome of an input that killed its worker."""
        lines = self.format.encode(task.stored_name, Record(error=cause))
        version = None if task.is_remote else task.version()
        return Outcome(task._replace(data=None), lines, version, error=cause, retry=True)


def explain(error: Exception, task: Task) -> str:
    """The text for an input's record. An error that is no input's fault is raised instead."""
    if isinstance(error, ModelError):
        raise error
    if any(getattr(cause, "errno", None) in _DISK_FAULTS for cause in _causes(error)):
        raise FacepinError(str(error)) from error
    text = str(error).removeprefix(f"{task.name}: ").removeprefix("image bytes: ")
    if isinstance(error, FacepinError | OSError):
        return text
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def _until_failure(records: Iterator[Record]) -> Iterator[Record | Exception]:
    try:
        yield from records
    except Exception as error:  # whatever a decoder makes of a bad file costs only that file
        yield error


def _lies_in_content(error: Exception) -> bool:
    """Whether the same bytes would fail again. The system's own errors come with a number."""
    from_system = any(isinstance(cause, OSError) and cause.errno for cause in _causes(error))
    return isinstance(error, ImageError) and not from_system


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
