"""A pairwise table filled in elsewhere: names in the first row and column."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from core.decision.judgement import MAX_RATIO, Judgement
from core.decision.matrix import Floats
from core.errors import ChestrankError
from core.evaluation.catalogue import spelt_as
from core.tables.numbers import day_and_month, read_numbers
from core.tables.read import read_table
from core.tables.rows import Source, source_name
from core.tables.table import Table, name_key
from core.tables.write import csv_bytes

# Wide enough for a reciprocal to two places, too narrow to take 1/9 for 1/8.
_RECIPROCAL_TOLERANCE = 0.01
_ROUNDED_RECIPROCALS = {0.3: 1 / 3} | {
    cut(10**places / step) / 10**places: 1 / step
    for step in range(2, 10)
    for places in range(2, 7)
    for cut in (math.floor, lambda value: math.floor(value + 0.5))
}


def read_judgement(source: Source, criteria: tuple[str, ...] = ()) -> Judgement:
    """Either triangle is enough. A name for one of `criteria` takes its spelling."""
    table = read_table(source)
    rows = _rows_in_column_order(table)
    values = _values(table, rows)
    names = tuple(next(iter(spelt_as(name, criteria)), name) for name in table.header[1:])
    answers = {}
    for i, j in combinations(range(len(names)), 2):
        above, below = float(values[i, j]), float(values[j, i])
        if abs(np.minimum(above, below) - 1 / np.maximum(above, below)) > _RECIPROCAL_TOLERANCE:
            raise table.error(
                rows[j],
                i + 1,
                f"{names[j]!r} against {names[i]!r} is {below:.3g}, which is not the reciprocal "
                f"of {above:.3g} the other way round. Correct one, or leave one empty.",
            )
        # The larger of the two has lost less to rounding.
        ratio = 1 / below if math.isnan(above) or below > above else above
        if not math.isnan(ratio):
            answers[names[i], names[j]] = ratio
    try:
        return Judgement(names, answers)
    except ChestrankError as error:
        raise ChestrankError(f"{table.name}: {error}") from None


def read_judgements(sources: Sequence[Source]) -> dict[str, Judgement]:
    """A panel's tables under their file names, all spelling the criteria as the first does."""
    judgements: dict[str, Judgement] = {}
    criteria: tuple[str, ...] = ()
    for number, source in enumerate(sources, 1):
        name = source_name(source)
        name += f" (table {number})" if name in judgements else ""
        judgements[name] = read_judgement(source, criteria)
        criteria = criteria or judgements[name].criteria
    return judgements


def judgement_csv(judgement: Judgement) -> bytes:
    """Decimals, which no spreadsheet takes for dates. With no answers, this is a template."""
    rows = zip(judgement.criteria, judgement.table().tolist(), strict=True)
    return csv_bytes(
        ["criterion", *judgement.criteria],
        ([name, *(None if math.isnan(ratio) else ratio for ratio in row)] for name, row in rows),
    )


def _rows_in_column_order(table: Table) -> list[int]:
    names = table.filled(0)
    rows = [name_key(name) for name in names]
    columns = [name_key(name) for name in table.header[1:]]
    square = "A pairwise table names each criterion once in its first row and first column."
    for row, key in enumerate(rows):
        if key not in columns or rows.index(key) != row:
            fault = "is repeated" if key in columns else "has no column"
            raise table.error(row, 0, f"{names[row]!r} {fault}. {square}")
    for column, key in enumerate(columns):
        if key not in rows or columns.index(key) != column:
            heading = table.header[column + 1]
            raise ChestrankError(f"{table.name}: the column {heading!r} has no row. {square}")
    return [rows.index(key) for key in columns]


def _values(table: Table, rows: list[int]) -> Floats:
    texts = table.cells[rows, 1:]
    dates = {at: date for at, text in np.ndenumerate(texts) if (date := day_and_month(text))}
    cells = table.cells.copy()
    for i, j in dates:
        cells[rows[i], j + 1] = ""
    values = read_numbers(replace(table, cells=cells), range(1, len(rows) + 1))[rows]
    for (i, j), value in np.ndenumerate(values):
        cause = None
        if date := dates.get((i, j)):
            # 3 January may have been 1/3 or 3/1. Only the opposite cell can say which.
            if not np.isclose(values[j, i], [date[0] / date[1], date[1] / date[0]]).any():
                cause = "is a date, perhaps a fraction that a spreadsheet changed. Type a decimal."
        elif i == j and value != 1 and not math.isnan(value):
            cause = "compares a criterion with itself. Make it 1."
        elif value < 1 / MAX_RATIO or value > MAX_RATIO:
            cause = "is not a positive ratio from 1/9 to 9. Leave an unanswered pair empty."
        if cause:
            raise table.error(rows[i], j + 1, f"{texts[i, j]!r} {cause}")
    return np.array([[_ROUNDED_RECIPROCALS.get(value, value) for value in row] for row in values])
