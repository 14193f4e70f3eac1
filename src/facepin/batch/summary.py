"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field

from facepin.batch.tasks import Outcome

_MOST_ERRORS = 1000


@dataclass
class Skipped:
    """The pictures and videos that folders and globs held in formats that the job cannot take."""

    counts: Counter[str] = field(default_factory=Counter)
    """By kind, such as "camera RAW"."""
    examples: dict[str, str] = field(default_factory=dict)
    """The first file of each kind."""
    folders: list[str] = field(default_factory=list)
    """The folders and globs that held only such files."""

    def add(self, name: object, kind: str) -> None:
        """Count one file."""
        self.counts[kind] += 1
        self.examples.setdefault(kind, str(name))


@dataclass
class Summary:
    """The counts of a run, whose `str` is the command's closing line.

    Example:
        >>> summary = batch.find("photos", "counted.jsonl")
        >>> summary.ok, summary.files, summary.faces, summary.errors
        (True, 2, 2, {})
    """

    files: int = 0
    """The inputs that this run took, including those that failed."""
    faces: int = 0
    """Those in its inputs."""
    failed: int = 0
    """The inputs that it could not do."""
    errors: dict[str, str] = field(default_factory=dict, repr=False)
    """Why each of the first 1,000 that failed did so, by name."""
    earlier: int = 0
    """The inputs whose results were kept from the run that this one resumed."""
    earlier_failed: int = 0
    """Those of them that had failed."""
    skipped: Skipped = field(default_factory=Skipped, repr=False)
    """The files in unsupported formats: `skipped.counts` has their numbers by kind."""
    seconds: float = 0
    """How long it took."""

    @property
    def ok(self) -> bool:
        """No input failed, now or earlier, and no folder held only what had to be skipped."""
        return not (self.failed or self.earlier_failed or self.skipped.folders)

    def add(self, outcome: Outcome) -> None:
        """Count one input."""
        self.files += 1
        self.faces += outcome.faces
        if outcome.error is not None:
            self.failed += 1
            if len(self.errors) < _MOST_ERRORS:
                self.errors[outcome.task.name] = outcome.error

    def __str__(self) -> str:
        rate = self.files / self.seconds if self.seconds else 0
        text = f"{_counted(self.files, 'file')} in {self.seconds:.1f} s ({rate:,.1f}/s): "
        text += f"{_counted(self.faces, 'face')}, {self.failed:,} failed"
        if self.skipped.counts:
            text += f", {self.skipped.counts.total():,} skipped"
        if self.earlier:
            text += f"; {self.earlier:,} done earlier, of which {self.earlier_failed:,} failed"
        return text


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
