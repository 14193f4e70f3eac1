"""`facepin measure`: a table of what every face shows, and each person's events."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facepin.batch.destination import refuse_unwritable
from facepin.batch.event_tables import check_events_file, write_events
from facepin.batch.inputs import Inputs, Paths
from facepin.batch.jobs import Attempt, Job
from facepin.batch.measure_formats import MeasuresCsv, MeasuresJsonLines, MeasuresTable
from facepin.batch.models import Models
from facepin.batch.names import is_uri
from facepin.batch.notes import Note, Policy
from facepin.batch.people_file import WithPeople
from facepin.batch.results import Results, StandardOutput, beside
from facepin.batch.run import Run
from facepin.batch.storing import Layout, stored
from facepin.batch.summary import Summary
from facepin.batch.tasks import MEDIA_SUFFIXES, Record
from facepin.drafts import scratch_folder
from facepin.engine.finder import Finder
from facepin.engine.protocols import Detector, Landmarker
from facepin.errors import FacepinError
from facepin.files import StrPath, require_suffix
from facepin.measuring.measures import Measures, measure_faces, require_mesh
from facepin.measuring.people import PeopleLog
from facepin.media.images import ImageLike
from facepin.tracking.tracker import Tracker


def measure(
    paths: Paths,
    output: StrPath | None = None,
    *,
    events: StrPath | None = None,
    report: StrPath | None = None,
    detector: StrPath | Detector = "fast",
    landmarker: StrPath | Landmarker = "mesh",
    min_face: float = 20,
    threshold: float = 0.5,
    device: str = "cpu",
    jobs: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    ray: str | None = None,
    progress: bool = False,
) -> Summary:
    """Measure the faces in many photos and videos, and store that, as `facepin measure` does.

    Its other arguments, its result and its errors are those of `batch.find`.

    Args:
        output: for the table. If it is None, and so are `events` and `report`, rows are printed.
        events: a `.jsonl`, `.csv` or `.parquet` file for the blinks, closures, winks and yawns.
        report: an `.html` file for a page about each person in the videos.

    Example:
        >>> from facepin import batch
        >>> batch.measure("clip.mp4", "table.csv", events="events.csv", report="people.html").ok
        True
    """
    if resume and output is None:
        raise FacepinError("--resume needs the table to go on with: name it with -o")
    inputs, policy = Inputs(paths, MEDIA_SUFFIXES, None), Policy(resume, overwrite)
    models = Models(detector, landmarker, min_face, threshold, device)
    run = Run(inputs, models, policy, jobs, ray, progress)
    require_mesh(run.no_faces)
    columns, job = Measures.columns(run.no_faces.scheme), Measure(thumbnails=report is not None)
    products = _checked_products(output, events, report)
    if output is None and not products:
        return run.execute(job, StandardOutput(MeasuresTable(columns), MeasuresJsonLines(columns)))

    def finish(results: WithPeople) -> None:
        if events is not None:
            write_events(Path(events), results.people())
        if report is not None:
            from facepin.reports.people import people_report

            people_report(results.people()).write(report)

    with ExitStack() as stack:
        if output is None:
            table, anchor = Results(MeasuresCsv(columns)), None
        else:
            name = os.fspath(output)
            table = _stored_table(name, columns, run)
            anchor = next(iter(products), None) if is_uri(name) else Path(name)
        people = beside(anchor or stack.enter_context(scratch_folder()) / "table", "people")
        may_replace = overwrite or (resume and people.exists())
        if not may_replace and (taken := next(filter(Path.exists, products), None)):
            raise FacepinError(f"{taken} exists: add --overwrite to replace it")
        return run.execute(job, WithPeople(table, people, products, finish))


@dataclass(frozen=True)
class Measure(Job):
    """A record for each photo, and for each frame with a face; and the people of each video."""

    thumbnails: bool = False

    def records(self, attempt: Attempt) -> Iterator[Record]:
        if attempt.task.is_video():
            yield from self._frames(attempt)
        else:
            yield photo_record(attempt.finder, attempt.task.source())

    def _frames(self, attempt: Attempt) -> Iterator[Record]:
        from facepin.media.video_reader import VideoReader

        # Even light smoothing would take something off a blink of two frames.
        tracker, log = Tracker(attempt.finder, smooth=False), PeopleLog(self.thumbnails)
        try:
            with attempt.input_file() as source, VideoReader(source) as clip:
                for index, frame in enumerate(clip.frames()):
                    view = next(frame.views())  # in square pixels, or ratios would be off
                    faces, (height, width) = (
                        tracker.update(view, frame.time),
                        frame.pixels.shape[:2],
                    )
                    if len(faces):
                        measures = measure_faces(view, faces)
                        log.add(frame.time, faces, measures, view)
                        rows = measures._replace(boxes=frame.to_stored(faces.boxes)).rows()
                        yield Record(
                            faces, width, height, index, round(frame.time, 6), measures=rows
                        )
                    if attempt.on_frame:
                        attempt.on_frame()
        finally:  # a broken video's good frames count
            attempt.people = log.people()
        if not attempt.people:
            yield Record(width=width, height=height)


def photo_record(finder: Finder, image: ImageLike, bgr: bool = False) -> Record:
    """The faces of one picture, with their measures."""
    picture = finder.load(image, bgr=bgr)
    faces = finder.find(picture)
    rows = measure_faces(picture.rgb, faces).rows() if len(faces) else None
    return Record(faces, picture.width, picture.height, measures=rows)


def _stored_table(output: str, columns: list[str], run: Run) -> Results:
    def arrow_schema(_: object) -> Any:
        from facepin.batch import parquet

        return parquet.flat_schema(columns)

    layout = Layout(MeasuresCsv(columns), MeasuresJsonLines(columns), arrow_schema)
    return stored(output, layout, Note(run.models.fingerprint() | {"command": "measure"}), run)


def _checked_products(
    output: StrPath | None, events: StrPath | None, report: StrPath | None
) -> list[Path]:
    """The files of the events and the report. They come last, so faults are looked for first."""
    names = [os.fspath(name) for name in (events, report) if name is not None]
    if any(map(is_uri, names)):
        raise FacepinError("the events and the report are written to local files only: give a path")
    if events is not None:
        check_events_file(Path(events))
        if output is not None and Path(output).resolve() == Path(events).resolve():
            raise FacepinError(f"the table and the events need a file each; got {events} for both")
    if report is not None:
        require_suffix(Path(report), ".html")
    products = list(map(Path, names))
    for path in products:
        refuse_unwritable(path.parent)
    return products
