"""The Parquet file of `facepin find`: the records of JSON Lines, with null for a key they lack."""

from typing import Any

from facepin.datasets import jsonl
from facepin.datasets.labels import Labels
from facepin.datasets.places import Source
from facepin.datasets.text import PointCount, faults_at
from facepin.errors import needs_extra
from facepin.schemes import Scheme


def read(source: Source) -> Labels:
    with needs_extra("parquet"):
        import pyarrow.parquet

    images, points = [], PointCount()
    with faults_at(source.path), source.path.open("rb") as file:
        batches = pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=1000)
        for row in (row for batch in batches for row in batch.to_pylist()):
            row["faces"] = list(map(_without_nulls, row["faces"] or ()))
            images.append(jsonl.image_from(_without_nulls(row)))
            for face in images[-1].faces:
                points.check(face.landmarks)
    source.locate_pictures(images)
    return Labels(images, Scheme.numbered(points.count))


def _without_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}
