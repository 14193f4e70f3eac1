"""The one way in which results and labels become JSON Lines and CSV.

Python takes longer to print a mesh's numbers than the network takes to find them, so orjson
prints the numbers of both formats.
"""

import io
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

FORMULA = re.compile(r"'*[=+\-@\t\r]")
"""The start of a cell that a spreadsheet would run, with any quotes that keep it from that."""

_NUMBER_LISTS = frozenset({"box", "landmarks", "confidence", "depth", "pose", "gaze"})


def rounded_array(values: ArrayLike, digits: int) -> NDArray[np.float64]:
    """In double precision, since rounded singles would still print long."""
    return np.asarray(values, np.float64).round(digits)


def rounded(values: ArrayLike, digits: int) -> Any:
    """Nested lists of floats that print short, with None for what is not finite.

    Example:
        >>> rounded(np.array([0.123, np.nan], np.float32), 2)
        [0.12, None]
    """
    array = rounded_array(values, digits)
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array, np.array(None))).tolist()


def rounded_points(points: ArrayLike, digits: int) -> list[list[float] | None]:
    """(K, 2) points as `rounded` pairs, with None for a point that is missing."""
    array = rounded_array(points, digits)
    pairs: list[list[float] | None] = array.tolist()
    if not np.isfinite(array).all():
        for missing in np.flatnonzero(~np.isfinite(array).all(axis=1)):
            pairs[missing] = None
    return pairs


def json_line(record: dict[str, Any]) -> bytes:
    r"""One line of JSON Lines, with NaN as null and all other text than keys in ASCII.

    Example:
        >>> json_line({"image": "é.jpg", "faces": [{"score": float("nan")}]})
        b'{"image":"\\u00e9.jpg","faces":[{"score":null}]}\n'
    """
    return orjson.dumps(_escaped(record), option=orjson.OPT_APPEND_NEWLINE)


def json_numbers_line(about: dict[str, Any], numbers: dict[str, float | None]) -> bytes:
    """As `json_line` for both in one record, but quick for many `numbers`."""
    return orjson.dumps(_escaped(about) | numbers, option=orjson.OPT_APPEND_NEWLINE)


def _escaped(value: Any) -> Any:
    """orjson refuses file names that are not UTF-8 and long integers, so `json` prints those."""
    if isinstance(value, dict):
        return {
            str(key): item if key in _NUMBER_LISTS and isinstance(item, list) else _escaped(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return float(value) if isinstance(value, float) else orjson.Fragment(json.dumps(value))


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    r"""Rows of CSV, in which text stays text.

    Args:
        rows: of text, numbers, and None for an empty cell. A 1-D array fills a cell with each of
            its numbers, and leaves it empty for NaN.

    Example:
        >>> csv_lines([["=1+1", None, np.array([-1.5, np.nan, 2])]])
        "'=1+1,,-1.5,,2.0\r\n"
    """
    import csv

    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        cells: list[object] = []
        for cell in row:
            if isinstance(cell, np.ndarray):
                cells += _number_cells(cell)
            else:
                cells.append(f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell)
        writer.writerow(cells)
    return text.getvalue()


def _number_cells(numbers: np.ndarray) -> list[str]:
    listed = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return listed[1:-1].decode().replace("null", "").split(",") if len(numbers) else []
