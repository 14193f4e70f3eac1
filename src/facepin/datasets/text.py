"""What the text formats share: lines, numbers, and faults that name their place."""

import csv
import json
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from facepin.datasets.labels import LabelledFace
from facepin.encoding import rounded_array
from facepin.errors import ImageError, LabelError
from facepin.geometry import Floats

DIGITS = 3  # of a pixel; float32 holds no more in a large photo
MISSING = (math.nan, math.nan)
MAX_POINTS = 10_000
_FARTHEST = 1e7  # pixels; no picture is as large
_MOST_WARNINGS = 20

log = logging.getLogger("facepin.datasets")
"""Says what was passed over. Unless the program sets logging up, that goes to standard error."""


@contextmanager
def faults_at(path: Path, line: int | None = None, item: str = "") -> Iterator[None]:
    """Report a fault inside the block as one of this file, and of this line or item in it."""
    item = f"line {line}" if line else item
    place = f"{path}, {item}" if item else str(path)
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LabelError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"{path}, line {line or error.lineno}"
        raise LabelError(f"{place}: not valid JSON: {error.msg} at column {error.colno}") from None
    except KeyError as error:
        raise LabelError(f"{place}: {error} is missing") from None
    except OSError as error:
        raise LabelError(f"{place}: {error.strerror}") from None
    except RecursionError:
        raise LabelError(f"{place}: its lists or objects are nested too deeply") from None
    except AttributeError as error:  # a list or a number, where the format has an object
        raise LabelError(f"{place}: a value is of the wrong kind ({error})") from None
    except (ValueError, TypeError, OverflowError, csv.Error, ImageError) as error:
        raise LabelError(f"{place}: {error}") from None


def warn_of_each(sentences: Sequence[str]) -> None:
    """Log the first few, and how many more there are."""
    for sentence in sentences[:_MOST_WARNINGS]:
        log.warning(sentence)
    if len(sentences) > _MOST_WARNINGS:
        log.warning(f"The same goes for {len(sentences) - _MOST_WARNINGS:,} more.")


def read_text(path: Path) -> str:
    with faults_at(path):
        return path.read_text(encoding="utf-8-sig")


def lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    stripped = map(str.strip, read_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def numbers(words: Iterable[Any]) -> list[float]:
    values = []
    for word in words:
        try:
            values.append(float(word))
        except (ValueError, TypeError):
            raise ValueError(f"expected a number such as 12.5, got {word!r:.42}") from None
    return values


def as_box(values: Any, *, any_order: bool = False) -> Floats:
    """`any_order` is for public benchmarks, which must be scored as they are, slips and all."""
    try:
        x0, y0, x1, y1 = values
        sound = abs(x0) + abs(y0) + abs(x1) + abs(y1) < _FARTHEST
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise ValueError(f"expected a box as four numbers, got {values!r:.80}")
    if not any_order and (x1 < x0 or y1 < y0):
        raise ValueError(f"the box {values} ends before it starts: expected x0, y0, x1, y1")
    return np.array(values, np.float32)


def as_point(values: Any) -> tuple[float, float]:
    """One x and y. NaN in either makes the point missing."""
    x, y = numbers(values)
    if not abs(x) + abs(y) < _FARTHEST:
        x, y = as_points([(x, y)])[0]
    return x, y


def as_points(values: Any) -> Floats:
    """(K, 2) from pairs, of which some may be None or NaN."""
    try:
        points = np.array([MISSING if pair is None else pair for pair in values], np.float64)
        sound = points.ndim == 2 and points.shape[1] == 2
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise ValueError(f"expected points as [x, y] or null, got {values!r:.80}")
    if not abs(points).max() < _FARTHEST:
        if (abs(points) >= _FARTHEST).any():
            raise ValueError(f"a point lies at {np.nanmax(abs(points)):g}, outside any picture")
        points[np.isnan(points).any(axis=1)] = np.nan
    return points.astype(np.float32)


def flagged_face(box: Floats | None, triples: Any) -> LabelledFace:
    """From x, y, visibility triples, as COCO and YOLO have: 0 missing, 1 covered, 2 visible."""
    rows = np.array(triples, np.float64).reshape(-1, 3)
    points, flags = rows[:, :2], rows[:, 2]
    points[flags <= 0] = np.nan
    face = LabelledFace(box, as_points(points) if (flags > 0).any() else None)
    if covered := np.flatnonzero(flags == 1).tolist():
        face.extra["occluded"] = covered
    return face


def drop_marks_if_all_covered(faces: Sequence[LabelledFace]) -> None:
    """Some tools, mmpose among them, flag every point with 1 and mean only that it is there."""
    for face in faces:
        present = 0 if face.landmarks is None else np.isfinite(face.landmarks[:, 0]).sum()
        if len(face.extra.get("occluded", ())) < present:
            return
    for face in faces:
        face.extra.pop("occluded", None)


def flagged_points(face: LabelledFace, count: int) -> list[tuple[float, float, int]]:
    """The reverse of `flagged_face`."""
    points = [MISSING] * count if face.landmarks is None else rounded(face.landmarks)
    covered = set(face.extra.get("occluded", ()))
    return [
        (0, 0, 0) if math.isnan(x) else (x, y, 1 if i in covered else 2)
        for i, (x, y) in enumerate(points)
    ]


def face_class(names: Iterable[str], plural: str) -> str | None:
    """Which of a file's classes holds the faces: the only one, or else the one called "face"."""
    distinct = list(dict.fromkeys(names))
    candidates = [name for name in distinct if name.strip().lower() == "face"] or distinct
    if len(candidates) > 1:
        listed = f"{candidates[0]!r:.40} and {candidates[1]!r:.40}"
        raise ValueError(f'there are several {plural}, as {listed}: name the one of faces "face"')
    return candidates[0] if candidates else None


def rounded(values: Any, digits: int = DIGITS) -> Any:
    """Nested lists of floats that print short."""
    return rounded_array(values, digits).tolist()


class PointCount:
    """Holds every face of a set to the first one's number of points."""

    def __init__(self, count: int = 0) -> None:
        self.count = count

    def check(self, points: Floats | None) -> None:
        if points is not None:
            self.count = self.count or len(points)
            if len(points) != self.count:
                raise ValueError(f"{len(points)} points, where earlier faces have {self.count}")
