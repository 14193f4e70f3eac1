"""A step for your own Ray Data pipeline."""

from typing import Any

import numpy as np

from facepin import tables
from facepin.batch.formats import as_dict
from facepin.batch.jobs import explain
from facepin.batch.models import Models, no_faces
from facepin.batch.names import readable
from facepin.batch.tasks import Record, Task
from facepin.engine.finder import Finder
from facepin.engine.protocols import Detector, Landmarker
from facepin.errors import FacepinError, needs_extra
from facepin.files import StrPath

with needs_extra("parquet"):
    import pyarrow as pa

    from facepin.batch.parquet import arrow_schema

_LIKELY_COLUMNS = ("bytes", "image", "path")
_ADDED_COLUMNS = ("width", "height", "error", "faces")


class FindFaces:
    """For `map_batches`: adds `width`, `height`, `error` and `faces` to a batch of images.

    The columns are those of `facepin find`'s Parquet. A row stays one row, so a video is an error.

    Args:
        column: holds encoded images, RGB arrays, paths or URIs. By default it is the first of
            `bytes`, `image` and `path` that the batch has.
        detector: as for `Finder`, like `landmarker`, `min_face`, `threshold` and `device`. The
            models are loaded where the step runs, so every node must see their files.
        threads: for each network.

    Example:
        >>> found = FindFaces(min_face=40)({"path": ["photo.jpg", "absent.jpg"]})
        >>> [len(faces) for faces in found["faces"].to_pylist()], found["error"][1].as_py()
        ([1, 0], 'No such file or directory')
    """

    def __init__(
        self,
        column: str | None = None,
        *,
        detector: StrPath | Detector = "fast",
        landmarker: StrPath | Landmarker | None = "fast",
        min_face: float = 20,
        threshold: float = 0.5,
        threads: int | None = 1,
        device: str = "cpu",
    ) -> None:
        self._columns = (column,) if column else _LIKELY_COLUMNS
        self._models = Models(detector, landmarker, min_face, threshold, device, threads)

    def __call__(self, batch: Any) -> Any:
        """Find the faces in a PyArrow table, a pandas frame or a dictionary of arrays.

        Returns:
            A PyArrow table with the batch's columns, less one that held bytes or pixels.

        Raises:
            FacepinError: the batch lacks the column, or a model or setting is faulty.
        """
        names = batch.column_names if isinstance(batch, pa.Table) else list(batch)
        column = next((name for name in self._columns if name in names), None)
        if column is None:
            raise FacepinError(f"expected a column named {' or '.join(self._columns)}; got {names}")
        # Ray may unpickle the step anew for each task.
        images, finder = _values(batch[column]), self._models.lasting_finder
        if column == "bytes" or not all(map(_is_name, images)):
            names.remove(column)
        columns = {name: _for_arrow(batch[name]) for name in names}
        empty = no_faces(finder)
        fields = tables.extra_fields(empty)
        rows = [as_dict("", _record(image, finder), fields) for image in images]
        found = pa.Table.from_pylist(rows, arrow_schema(empty.scheme, fields))
        return pa.table(columns | {name: found[name] for name in _ADDED_COLUMNS})


def _record(image: Any, finder: Finder) -> Record:
    task = Task(image or "") if _is_name(image) else Task("", image)
    try:
        picture = finder.load(task.source())
        return Record(finder.find(picture), picture.width, picture.height)
    except Exception as error:  # as in a run, a bad file costs only its own row
        return Record(error=readable(explain(error, task)))


def _is_name(image: object) -> bool:
    return image is None or isinstance(image, str)


def _values(column: Any) -> list[Any]:
    if not isinstance(column, pa.ChunkedArray):
        return list(column)
    if isinstance(column.type, pa.FixedShapeTensorType):
        return list(column.combine_chunks().to_numpy_ndarray())
    return [np.asarray(value) if isinstance(value, list) else value for value in column.to_pylist()]


def _for_arrow(column: Any) -> Any:
    """Arrow takes no array of more than one dimension."""
    return column.tolist() if getattr(column, "ndim", 1) > 1 else column
