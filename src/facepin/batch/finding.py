"""`facepin find`: the faces of many photos and videos."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from facepin import tables
from facepin.batch.destination import Destination
from facepin.batch.formats import Csv, JsonLines, Table
from facepin.batch.inputs import Inputs, Paths
from facepin.batch.jobs import Attempt, Job
from facepin.batch.models import Models
from facepin.batch.names import absolute
from facepin.batch.notes import Note, Policy
from facepin.batch.poses import with_poses
from facepin.batch.results import Results, StandardOutput
from facepin.batch.run import Run
from facepin.batch.storing import Layout, stored
from facepin.batch.summary import Summary
from facepin.batch.tasks import MEDIA_SUFFIXES, Record, Task
from facepin.edit.draw import draw as draw_faces
from facepin.engine.protocols import Detector, Landmarker
from facepin.errors import FacepinError
from facepin.files import StrPath
from facepin.media import images


def find(
    paths: Paths,
    output: StrPath | None = None,
    *,
    draw: StrPath | None = None,
    detector: StrPath | Detector = "fast",
    landmarker: StrPath | Landmarker | None = "fast",
    min_face: float = 20,
    threshold: float = 0.5,
    device: str = "cpu",
    smooth: bool = True,
    jobs: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    ray: str | None = None,
    progress: bool = False,
) -> Summary:
    """Find the faces in many photos and videos, and store them, as `facepin find` does.

    Args:
        paths: one or several files, folders, globs, URIs or Parquet tables.
        output: a `.jsonl`, `.csv` or `.parquet` file, or a URI for Parquet parts. None prints.
        draw: a folder for copies with the faces drawn.
        detector: as for `Finder`, like `landmarker`, `min_face`, `threshold` and `device`.
        smooth: False gives a video's points as the landmarker gave them.
        jobs: how many cores to use; None takes all.
        resume: keep the results that are there and up to date, and do the other inputs.
        overwrite: replace earlier outputs.
        ray: the address of a Ray cluster, or "local" to start one.
        progress: report progress, failures and the summary on standard error.

    Returns:
        The run's counts. An input that fails is counted and recorded, and raises nothing.

    Raises:
        FacepinError: a setting is faulty, the output would replace results or an input, or the
            run cannot go on.
        OSError: the results cannot be written.

    Example:
        >>> from facepin import batch
        >>> batch.find("photos", "faces.csv", resume=True).files
        2
        >>> batch.find("photos", "faces.csv", resume=True).files
        0
    """
    if resume and output is None:
        raise FacepinError("--resume needs the results file to go on with: name it with -o")
    folder = None if draw is None else Path(draw)
    inputs = Inputs(paths, MEDIA_SUFFIXES, folder)
    models = Models(detector, landmarker, min_face, threshold, device)
    run = Run(inputs, models, Policy(resume, overwrite), jobs, ray, progress)
    drawings = Destination.checked(folder, inputs, overwrite) if folder else None
    job = Find(drawings, smooth)
    if output is None:
        return run.execute(job, StandardOutput(Table(), JsonLines()))
    return run.execute(job, _stored(os.fspath(output), run, job))


@dataclass(frozen=True)
class Find(Job):
    """A record for each photo or frame, and perhaps a copy with the faces drawn."""

    drawings: Destination | None = None
    smooth: bool = True

    def destination(self) -> Destination | None:
        return self.drawings

    def outputs(self, task: Task, faces: int = 0) -> list[Path]:
        return [self.drawings.copy_of(task, ".jpg")] if self.drawings else []

    def records(self, attempt: Attempt) -> Iterator[Record]:
        if attempt.task.is_video():
            yield from with_poses(self._frames(attempt))
            return
        picture = attempt.finder.load(attempt.task.source())
        faces = attempt.finder.find(picture)
        for target in self.outputs(attempt.task):
            with attempt.output_file(target) as path:
                # A photo's ids are its faces' places, as `anonymize --keep-id` takes them.
                images.save(path, draw_faces(picture, replace(faces, ids=np.arange(len(faces)))))
        yield Record(faces, picture.width, picture.height)

    def _frames(self, attempt: Attempt) -> Iterator[Record]:
        from facepin.edit.clips import track_video

        with ExitStack() as stack:
            source, path = stack.enter_context(attempt.input_file()), None
            for target in self.outputs(attempt.task):
                path = stack.enter_context(attempt.output_file(target))
            for frame in track_video(source, attempt.finder, draw_to=path, smooth=self.smooth):
                time = round(frame.time, 6)
                yield Record(frame.faces, frame.width, frame.height, frame.frame, time)
                if attempt.on_frame:
                    attempt.on_frame()


def _stored(output: str, run: Run, job: Find) -> Results:
    settings = run.models.fingerprint()
    if not job.smooth:
        settings["smoothing"] = "off"
    if drawings := job.drawings:
        settings |= {"drawings": absolute(str(drawings.folder)), "root": str(drawings.root)}
    scheme = run.no_faces.scheme

    def arrow_schema(fields: Sequence[str]) -> Any:
        from facepin.batch import parquet

        return parquet.arrow_schema(scheme, fields)

    note = Note(settings, tables.extra_fields(run.no_faces))
    return stored(output, Layout(Csv(scheme), JsonLines(), arrow_schema), note, run)
