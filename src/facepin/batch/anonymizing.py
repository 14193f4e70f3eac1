"""`facepin anonymize`: copies of many photos and videos with every face hidden."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from facepin.batch.destination import Destination, refuse_nonlocal
from facepin.batch.formats import Receipts
from facepin.batch.inputs import Inputs, Paths
from facepin.batch.jobs import Attempt, Job
from facepin.batch.models import Models
from facepin.batch.names import digest
from facepin.batch.notes import Note, Policy
from facepin.batch.results import Journal, Results
from facepin.batch.run import Run
from facepin.batch.summary import Summary
from facepin.batch.tasks import MEDIA_SUFFIXES, Record, Task
from facepin.edit.anonymize import RECALL_SETTINGS, Method, check_method
from facepin.engine.protocols import Detector
from facepin.errors import FacepinError
from facepin.files import StrPath, refuse_overwrite

_RECEIPTS = ".anonymized.jsonl"


def anonymize(
    paths: Paths,
    output: StrPath,
    *,
    method: Method = "solid",
    keep_ids: Collection[int] = (),
    detector: StrPath | Detector = "fast",
    min_face: float = RECALL_SETTINGS["min_face"],
    threshold: float = RECALL_SETTINGS["threshold"],
    device: str = "cpu",
    jobs: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    ray: str | None = None,
    progress: bool = False,
) -> Summary:
    """Write copies of many photos and videos with every face hidden, as `facepin anonymize` does.

    Its other arguments, its result and its errors are those of `batch.find`.

    Args:
        output: a folder; for one input also a file, whose suffix picks the format.
        method: "solid", "mosaic" or "blur".
        keep_ids: for one video, the tracks to leave clear, as `find` numbers them by default.

    Example:
        >>> from facepin import batch
        >>> batch.anonymize("photos", "hidden", method="blur").ok
        True
    """
    check_method(method)
    target, kept = Path(output), tuple(sorted(map(int, keep_ids)))
    refuse_nonlocal(target)
    inputs = Inputs(paths, MEDIA_SUFFIXES, target)
    lone = inputs.lone_file
    if kept and (lone is None or not Task(lone).is_video()):
        raise FacepinError("--keep-id needs one video as the input: each video has its own ids")
    models = Models(detector, RECALL_SETTINGS["landmarker"], min_face, threshold, device)
    run = Run(inputs, models, Policy(resume, overwrite), jobs, ray, progress)
    id_models = Models(device=device, threads=run.models.threads)
    results = Results(Receipts())

    if _names_one_file(os.fspath(output), lone is not None):
        if lone is None:
            raise FacepinError(f"{output} names one file: for several inputs, give a folder")
        refuse_overwrite(target, [lone])
        if target.exists() and not (overwrite or resume):
            raise FacepinError(f"{target} exists: add --overwrite to replace it")
        return run.execute(Anonymize(target, method, kept, id_models), results)

    folder = Destination.checked(target, inputs, overwrite)
    # With no list of finished inputs, a shell loop can fill one folder file by file.
    if lone is None or resume:
        folder.refuse_foreign_files(inputs, target / _RECEIPTS)
        settings = models.fingerprint() | {"method": method, "kept ids": list(kept)}
        note = Note(settings | {"root": digest(str(inputs.root)).hex()})
        results = Journal(target / _RECEIPTS, Receipts(), note, run.policy)
    return run.execute(Anonymize(folder, method, kept, id_models), results)


def _names_one_file(output: str, one_input: bool) -> bool:
    suffix = Path(output).suffix.lower()
    if Path(output).is_dir() or output.endswith(("/", os.sep)):
        return False
    return bool(suffix) if one_input else suffix in MEDIA_SUFFIXES


@dataclass(frozen=True)
class Anonymize(Job):
    """A copy of each input, and a record that says nothing of it."""

    output: Destination | Path
    """A folder, or the file for a lone input."""
    method: Method
    keep_ids: tuple[int, ...]
    id_models: Models
    """Those that gave the ids."""

    def destination(self) -> Destination | None:
        return self.output if isinstance(self.output, Destination) else None

    def outputs(self, task: Task, faces: int = 0) -> list[Path]:
        # A file that the user named may be anything, so a failure never removes it.
        return [self.output.copy_of(task, ".png")] if isinstance(self.output, Destination) else []

    def records(self, attempt: Attempt) -> Iterator[Record]:
        from facepin.edit.anonymize_files import anonymize_file

        target = self.output if isinstance(self.output, Path) else self.outputs(attempt.task)[0]
        id_finder = self.id_models.finder if self.keep_ids else None
        with attempt.input_file() as source, attempt.output_file(target) as path:
            attempt.faces = anonymize_file(
                source,
                path,
                attempt.finder,
                self.method,
                self.keep_ids,
                id_finder,
                attempt.on_frame,
            )
        yield Record()
