"""Numbers as people type them: 0.5, 0,5, 50%, 1/2, 1 234,5."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.tables.table import Table

_LARGEST = 1e150
_NO_VALUE = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ’])\d{3}(?:\1\d{3})*(?!\1)([.,]\d+)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_FRACTION = re.compile(r"(\d+(?:[.,]\d+)?) ?[/:\u2044] ?(\d+(?:[.,]\d+)?)")
_DATE = re.compile(
    r"\d{4}[-/.](\d\d?)[-/.](\d\d?)(?:[ T][\d:]+)?|(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}"
    r"|(\d\d?)[-. ]+([a-z]{3})[a-z]*\.?(?:[- ]\d{2,4})?|([a-z]{3})[a-z]*[-. ]+(\d\d?)"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_numbers(table: Table, columns: Sequence[int]) -> NDArray[np.float64]:
    """The columns' values, rows by columns, with NaN where a cell gives none."""
    values = np.empty((len(table), len(columns)))
    marks: set[str] | None = None
    for position, column in enumerate(columns):
        cells = table.text(column)
        try:
            values[:, position] = [float(cell or "nan") for cell in cells]
            # Below 1, nothing can be a thousand written with a point.
            if not (np.abs(values[:, position]) > 1).any():
                continue
        except ValueError:
            pass
        if marks is None:
            marks = _decimal_marks(table, columns)
        values[:, position] = _column(table, column, cells, marks)
    return values


def day_and_month(text: str) -> tuple[int, int] | None:
    """The two numbers of a date, in the order written, or None if the text is no date."""
    match = _DATE.fullmatch(text.casefold())
    parts = [part for part in match.groups() if part] if match else []
    if not parts or not all(part.isdigit() or part in _MONTHS for part in parts):
        return None
    first, second = (int(part) if part.isdigit() else _MONTHS.index(part) + 1 for part in parts)
    return (first, second) if first and second else None


def _column(table: Table, column: int, cells: list[str], marks: set[str]) -> list[float]:
    parsed = {}
    for cell in dict.fromkeys(cells):
        try:
            parsed[cell] = _number(cell, marks)
        except ValueError as error:
            raise table.error(cells.index(cell), column, f"{cell!r} {error}") from None
    bare = [cell for cell, value in parsed.items() if "%" not in cell and value > 1]
    if bare and any("%" in cell for cell in parsed):
        cause = f"{bare[0]!r} has no % sign, unlike others in its column. Write them all one way."
        raise table.error(cells.index(bare[0]), column, cause)
    return [parsed[cell] for cell in cells]


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").lstrip("'=").rstrip("% ")


def _decimal_marks(table: Table, columns: Sequence[int]) -> set[str]:
    """The decimal marks shown by those cells that can be read in only one way."""
    marks = set()
    for cell in {cell for column in columns for cell in table.text(column)}:
        text = _tidy(cell)
        if grouped := _GROUPED.fullmatch(text):
            marks.add((grouped[2] or "")[:1])
        elif _PLAIN.fullmatch(text):
            marks.update(text)
    return marks & {".", ","}


def _number(cell: str, marks: set[str]) -> float:
    if cell.casefold() in _NO_VALUE:
        return math.nan
    text, per = _tidy(cell), 100.0 if "%" in cell else 1.0
    if fraction := _FRACTION.fullmatch(text):
        text, per = fraction[1], per * float(fraction[2].replace(",", "."))
    elif grouped := _GROUPED.fullmatch(text):
        separator = grouped[1]
        if not _EITHER_MARK.fullmatch(text) or (per == 1 and _groups_thousands(separator, marks)):
            text = text.replace(separator, "")
    elif day_and_month(text):
        raise ValueError("is a date. Format the cell as a number or text, and type it again.")
    if not _PLAIN.fullmatch(text) or not per:
        raise ValueError("is not a number. Write it like 0.95, 95% or 1/3.")
    value = float(text.replace(",", ".")) / per
    if not abs(value) < _LARGEST:
        raise ValueError("is too large to compute with. Use a larger unit.")
    return value


def _groups_thousands(separator: str, marks: set[str]) -> bool:
    if len(marks) == 1:
        return separator not in marks
    if not marks and separator == ".":
        return False
    raise ValueError(
        "could have decimals or thousands. Write thousands with no separator, "
        "and all decimals with a point."
    )
