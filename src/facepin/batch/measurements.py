"""`facepin.measure`: the tables of `facepin measure`, in memory."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from facepin.batch.event_tables import EVENT_TYPES, event_rows
from facepin.batch.formats import name_in_csv
from facepin.batch.inputs import Inputs, Paths
from facepin.batch.ledger import Ledger
from facepin.batch.measure_formats import MeasuresCsv
from facepin.batch.measuring import Measure, photo_record
from facepin.batch.models import Models, no_faces
from facepin.batch.notes import Policy
from facepin.batch.results import Results, append
from facepin.batch.run import Run
from facepin.batch.tasks import MEDIA_SUFFIXES, Outcome
from facepin.engine.protocols import Detector, Landmarker
from facepin.errors import FacepinError, ImageError, needs_extra
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.measuring.measures import Measures, require_mesh
from facepin.measuring.people import PERSON_COLUMNS, Person
from facepin.media.images import ImageLike
from facepin.media.picture import Picture

if TYPE_CHECKING:
    import pandas

_WHOLE_NUMBERS = ("frame", "width", "height", "faces", "face", "id")


@dataclass(frozen=True, eq=False)
class Measurements:
    """What `facepin.measure` gives. It unpacks as `table, events`."""

    table: "pandas.DataFrame"
    """A row for each face of each photo or frame."""
    events: "pandas.DataFrame"
    """A row for each blink, closure, wink and yawn."""
    people: "pandas.DataFrame"
    """A row for each id of each video, with its time in view and its blink rate."""

    def __iter__(self) -> Iterator["pandas.DataFrame"]:
        return iter((self.table, self.events))

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(rows):,} rows" for name, rows in vars(self).items())
        return f"Measurements({', '.join(sizes)})"


def measure(
    source: Paths | ImageLike,
    *,
    bgr: bool = False,
    detector: StrPath | Detector = "fast",
    landmarker: StrPath | Landmarker = "mesh",
    min_face: float = 20,
    threshold: float = 0.5,
    device: str = "cpu",
    jobs: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Measurements:
    """Measure the faces in photos and videos, and find each person's blinks, winks and yawns.

    Args:
        source: one or several files, folders, globs, URIs or Parquet tables; or one picture as
            bytes, a PIL image or an array.
        bgr: an array is in OpenCV's channel order, not RGB.
        detector: as for `Finder`, like `landmarker`, `min_face`, `threshold` and `device`.
        jobs: how many cores to use; None takes all.
        ray: the address of a Ray cluster, or "local" to start one.
        progress: report progress and failures on standard error.

    Returns:
        The `table`, `events` and `people`, as pandas frames. What cannot be seen is NaN. Among
        several inputs, one that fails has a row with its `error`.

    Raises:
        FacepinError: a lone input cannot be read, a setting is faulty, or pandas is not installed.

    Example:
        >>> table, events = facepin.measure("clip.mp4")
        >>> table[["time", "id", "yaw", "left_eye_open"]].shape, list(events)
        ((6, 4), ['image', 'id', 'event', 'start', 'end'])
    """
    with needs_extra("pandas"):
        import pandas  # noqa: F401 (before the work, not after it)

    models = Models(detector, landmarker, min_face, threshold, device)
    if isinstance(source, bytes | np.ndarray | Image.Image | io.IOBase | Picture):
        finder = replace(models, threads=jobs).lasting_finder
        results = _InMemory(no_faces(finder))
        results.rows.write(results.format.encode("", photo_record(finder, source, bgr)))
        return results.measurements()
    inputs = Inputs(_checked_paths(source), MEDIA_SUFFIXES, None)
    run = Run(inputs, models, Policy(), jobs, ray, progress)
    results = _InMemory(run.no_faces)
    summary = run.execute(Measure(), results)
    if inputs.lone_file is not None and summary.failed:
        raise ImageError(f"{inputs.lone_file}: {summary.errors[inputs.lone_file]}")
    return results.measurements()


def _checked_paths(source: Any) -> list[StrPath]:
    paths = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    )
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise FacepinError(
                f"expected paths, or one picture as bytes, a PIL image or an array; "
                f"got {type(path).__name__}"
            )
    return paths


class _InMemory(Results):
    """It goes through the command's own CSV, which is compact, and keeps the two the same."""

    def __init__(self, no_faces: Faces) -> None:
        require_mesh(no_faces)
        self._columns = Measures.columns(no_faces.scheme)
        super().__init__(MeasuresCsv(self._columns))
        self.rows = io.BytesIO()
        self.rows.write(self.format.header())
        self._people: list[tuple[str, Person]] = []

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        append(self.rows, outcome.lines)
        name = name_in_csv(outcome.task.stored_name)
        self._people += [(name, person._replace(curves={})) for person in outcome.people]

    def measurements(self) -> Measurements:
        import pandas

        self.rows.seek(0)
        types = {"image": "string", "error": "string", "time": "float64"}
        types |= dict.fromkeys(_WHOLE_NUMBERS, "Int64") | dict.fromkeys(self._columns, "float64")
        table = pandas.read_csv(self.rows, dtype=types, keep_default_na=False, na_values=[""])
        events = pandas.DataFrame(event_rows(self._people), columns=list(EVENT_TYPES))
        rows = [(name, *person.row()) for name, person in self._people]
        people = pandas.DataFrame(rows, columns=["image", *PERSON_COLUMNS])
        rates = dict.fromkeys(("blink_rate", "shut_share"), "float64")
        return Measurements(table, events.astype(EVENT_TYPES), people.astype(rates))
