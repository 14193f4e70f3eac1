"""A step for your own Ray Data pipeline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from facepin.batch.jobs import Job, describe, encoded
from facepin.batch.models import Models
from facepin.batch.tasks import Record, Task
from facepin.engine.finder import Finder
from facepin.errors import FacepinError, needs_extra

with needs_extra("parquet"):
    import pyarrow as pa

    from facepin.batch.parquet import LINES, from_lines

_LIKELY_COLUMNS = ("bytes", "image", "path")


class FindFaces:
    """For `map_batches`: adds `width`, `height`, `error` and `faces` to a batch of images.

    Args:
        column: holds encoded images, RGB arrays, paths or URIs. By default it is the first of
            `bytes`, `image` and `path` that the batch has.
        settings: those of `Finder`, with models by name or path. `threads` is 1 by default.
    """

    def __init__(self, column: str | None = None, **settings: Any) -> None:
        self._columns = (column,) if column else _LIKELY_COLUMNS
        self._job = _FindInPicture(Models(**settings), LINES)

    def __call__(self, batch: Any) -> Any:
        """A PyArrow table with the batch's columns, less one that held bytes or pixels."""
        names = batch.column_names if isinstance(batch, pa.Table) else list(batch)
        column = next((name for name in self._columns if name in names), None)
        if column is None:
            raise FacepinError(f"expected a column named {' or '.join(self._columns)}; got {names}")
        images = _values(batch[column])
        lines: list[bytes] = []
        for image in images:
            named = image is None or isinstance(image, str)
            self._job.stream(Task(image or "") if named else Task("", image), lines.append)
        found = from_lines(b"".join(lines)).drop_columns(["image", "frame", "time"])
        if column == "bytes" or not all(
            image is None or isinstance(image, str) for image in images
        ):
            names.remove(column)
        kept = {
            n: batch[n].tolist() if getattr(batch[n], "ndim", 1) > 1 else batch[n] for n in names
        }
        return pa.table(kept | dict(zip(found.column_names, found.columns, strict=True)))


class _FindInPicture(Job):
    """A row stays one row, so a video is an error here."""

    def records(self, task: Task, finder: Finder) -> Iterator[Record]:
        picture = finder.load(encoded(task))
        yield describe(picture, finder.find(picture))


def _values(column: Any) -> list[Any]:
    if not isinstance(column, pa.ChunkedArray):
        return list(column)
    if isinstance(column.type, pa.FixedShapeTensorType):
        return list(column.combine_chunks().to_numpy_ndarray())
    return [np.asarray(value) if isinstance(value, list) else value for value in column.to_pylist()]
