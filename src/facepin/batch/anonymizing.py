"""`facepin anonymize`: copies of many photos and videos with every face hidden."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from facepin.batch.destination import Destination, refuse_nonlocal
from facepin.batch.formats import Receipts
from facepin.batch.inputs import Inputs, Paths
from facepin.batch.jobs import Attempt, Job
from facepin.batch.models import Models
from facepin.batch.names import absolute, digest, without_query
from facepin.batch.notes import Note, Policy
from facepin.batch.results import Journal, Results
from facepin.batch.run import Run
from facepin.batch.summary import Summary
from facepin.batch.tasks import MEDIA_SUFFIXES, Record, Task
from facepin.drafts import reserved
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.edit.masks.file import MasksFile, fingerprint
from facepin.edit.masks.painting import Method, Shape, check_style
from facepin.engine.protocols import Detector
from facepin.errors import FacepinError
from facepin.files import StrPath, atomic, refuse_overwrite

_RECEIPTS = ".anonymized.jsonl"


def anonymize(
    paths: Paths,
    output: StrPath,
    *,
    method: Method = "solid",
    keep_ids: Collection[int] = (),
    shape: Shape | None = None,
    margin: float | None = None,
    masks: StrPath | None = None,
    save_masks: StrPath | None = None,
    detector: StrPath | Detector = RECALL_SETTINGS["detector"],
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
        keep_ids: for one input, the people to leave clear, as `find` numbers them by default.
        shape: "rectangle" or "ellipse"; by default a rectangle, or what `masks` states.
        margin: as for `facepin.anonymize`.
        masks: a masks file to render, in place of looking for faces. An input that it was not
            made for fails.
        save_masks: a masks file to write, for all the inputs.

    Example:
        >>> from facepin import batch
        >>> batch.anonymize("photos", "hidden", method="blur").ok
        True
    """
    from facepin.edit.anonymize_files import check_masks_options

    check_style(method, shape, margin)
    target, kept = Path(output), tuple(sorted(map(int, keep_ids)))
    refuse_nonlocal(target)
    inputs = Inputs(paths, MEDIA_SUFFIXES, target)
    lone = inputs.lone_file
    if kept and lone is None:
        raise FacepinError("--keep-id needs one video or photo as the input: each has its own ids")
    check_masks_options([target], masks, save_masks, kept, margin)
    if save_masks is not None:
        _check_masks_target(Path(save_masks), inputs, resume, overwrite)
    models = Models(detector, RECALL_SETTINGS["landmarker"], min_face, threshold, device)
    run = Run(inputs, models, Policy(resume, overwrite), jobs, ray, progress)
    id_models = Models(device=device, threads=run.models.threads)
    given = None if masks is None else MasksFile(masks)
    job = Anonymize(target, method, shape, margin, kept, id_models, given, inputs.root)
    results = Results(Receipts())

    if _names_one_file(os.fspath(output), lone is not None):
        if lone is None:
            raise FacepinError(f"{output} names one file: for several inputs, give a folder")
        refuse_overwrite(target, [lone])
        if target.exists() and not (overwrite or resume):
            raise FacepinError(f"{target} exists: add --overwrite to replace it")
    else:
        folder = Destination.checked(target, inputs, overwrite)
        job = replace(job, output=folder)
        # With no list of finished inputs, a shell loop can fill one folder file by file.
        if lone is None or resume:
            folder.refuse_foreign_files(inputs, target / _RECEIPTS)
            root = digest(str(inputs.root)).hex()
            note = Note(models.fingerprint() | job.settings() | {"root": root})
            results = Journal(target / _RECEIPTS, Receipts(), note, run.policy)
    if save_masks is None:
        return run.execute(job, results)
    with _joined_parts(Path(save_masks)) as parts:
        return run.execute(replace(job, masks_parts=parts), results)


def _check_masks_target(path: Path, inputs: Inputs, resume: bool, overwrite: bool) -> None:
    refuse_nonlocal(path)
    if resume:
        raise FacepinError("--save-masks needs a whole run: leave out --resume")
    if path.is_dir() or path.suffix.lower() in MEDIA_SUFFIXES:
        raise FacepinError(f"{path}: --save-masks names a text file, such as masks.jsonl")
    if path.exists():
        if not overwrite:
            raise FacepinError(f"{path} exists: add --overwrite to replace it")
        refuse_overwrite(path, inputs.all_files())


@contextmanager
def _joined_parts(path: Path) -> Iterator[Path]:
    """Yield a folder in which workers write each input's masks, and then join those in `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with reserved(path.parent.absolute(), "masks") as folder:
        folder.mkdir()
        yield folder
        if parts := sorted(folder.glob("[!.]*"), key=_first_line):
            with atomic(path) as draft, draft.open("wb") as whole:
                for part in parts:
                    with part.open("rb") as file:
                        shutil.copyfileobj(file, whole)


def _first_line(path: Path) -> bytes:
    """That of a masks file starts with its input's name."""
    with path.open("rb") as file:
        return file.readline()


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
    shape: Shape | None
    margin: float | None
    keep_ids: tuple[int, ...]
    id_models: Models
    """Those that gave the ids."""
    masks: MasksFile | None
    root: Path
    """The folder from which a masks file names the inputs."""
    masks_parts: Path | None = None
    """The folder in which each input's masks are saved."""

    def settings(self) -> dict[str, object]:
        """What decides the outputs, besides the models."""
        masks = self.masks and fingerprint(self.masks.path)
        chosen = {"shape": self.shape, "margin": self.margin, "masks": masks}
        settings: dict[str, object] = {"method": self.method, "kept ids": list(self.keep_ids)}
        return settings | {key: value for key, value in chosen.items() if value is not None}

    def destination(self) -> Destination | None:
        return self.output if isinstance(self.output, Destination) else None

    def outputs(self, task: Task, faces: int = 0) -> list[Path]:
        # A file that the user named may be anything, so a failure never removes it.
        return [self.output.copy_of(task, ".png")] if isinstance(self.output, Destination) else []

    def records(self, attempt: Attempt) -> Iterator[Record]:
        from facepin.edit.anonymize_files import anonymize_file

        target = self.output if isinstance(self.output, Path) else self.outputs(attempt.task)[0]
        id_finder = self.id_models.finder if self.keep_ids else None
        name = self._name_in_masks(attempt.task)
        part = self.masks_parts and self.masks_parts / digest(name).hex()
        with attempt.input_file() as source, attempt.output_file(target) as path:
            attempt.faces = anonymize_file(
                source,
                path,
                attempt.finder,
                self.method,
                self.keep_ids,
                id_finder,
                attempt.on_frame,
                shape=self.shape,
                margin=self.margin,
                masks=self.masks,
                save_masks=part,
                name=name,
            )
        yield Record()

    def _name_in_masks(self, task: Task) -> str:
        name = without_query(task.name)
        path = Path(absolute(name))
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else name
