"""Cells as spreadsheets write them."""

import math
import re
from collections.abc import Callable, Iterable

from facepin.encoding import FORMULA

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a thousand, or three decimals?
_NUMBER = re.compile(r"[+-]?[\d.,]*([.,])\d+(e[+-]?\d+)?", re.IGNORECASE)


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def number_reader(cells: Iterable[str], delimiter: str) -> Callable[[str], float]:
    """Reads numbers with the decimal mark that these cells, a whole table's, show they use."""
    mark = None
    for cell in map(str.strip, cells):
        if (number := _NUMBER.fullmatch(cell)) and not _EITHER.fullmatch(cell):
            mark = number[1]
            break
    decimal, grouping = (",", ".") if mark == "," else (".", ",")
    grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{grouping} \xa0\u202f']\d{{3}})+([{decimal}]\d*)?")
    undecided = mark is None and delimiter != ","

    def read_any(cell: str) -> float:
        cell = cell.strip().replace("\N{MINUS SIGN}", "-")
        if cell.lower() in _BLANKS:
            return math.nan
        if mark is None and _EITHER.fullmatch(cell) and (undecided or "," in cell):
            raise ValueError(
                f"{cell!r} may hold a decimal mark or a thousands separator: "
                "save the numbers without separators, and with two or four decimals"
            )
        digits = re.sub(rf"[^\d+\-{decimal}]", "", cell) if grouped.fullmatch(cell) else cell
        try:
            return float("?" if grouping in digits else digits.replace(decimal, "."))
        except ValueError:
            raise ValueError(f"expected a number such as 12{decimal}5, got {cell[:40]!r}") from None

    def read_plain(cell: str) -> float:
        try:
            return float(cell)
        except ValueError:
            return read_any(cell)

    return read_any if decimal == "," or undecided else read_plain
