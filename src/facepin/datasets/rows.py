"""The rows of a table, whatever separates its cells and whatever stands above its headings."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from facepin.datasets.formats import WHAT_IS_READ
from facepin.datasets.text import faults_at, read_text
from facepin.errors import LabelError

_SUMMARY = re.compile(r"(grand |sub)?total|sum|mean|average|median", re.IGNORECASE)
_MOST_TITLE_ROWS = 50


class Table(NamedTuple):
    delimiter: str
    rows: list[tuple[int, list[str]]]
    """From the headings on, each with the number of its line."""


def read_rows(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """`expected` describes the headings, for the error if no row passes for them."""
    text = read_text(path)
    with faults_at(path):
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            if header := next(filter(is_header, islice(reader, _MOST_TITLE_ROWS)), None):
                first = (reader.line_num, header)
                return Table(delimiter, [first, *((reader.line_num, row) for row in reader)])
    raise LabelError(f"{path}, line 1: expected {expected}. {WHAT_IS_READ}")


def holds_data(row: list[str]) -> bool:
    """False for an empty row, and for one of totals."""
    first = next(filter(None, map(str.strip, row)), None)
    return first is not None and not _SUMMARY.fullmatch(first.rstrip(":"))
