"""A typed-in decision matrix: a technique a row, names in the first column."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.decision.matrix import DecisionMatrix, Direction, Floats
from core.decision.weights_table import WeightsTable, apply_weights, match_criteria
from core.errors import ChestrankError
from core.evaluation.catalogue import known_criterion
from core.evaluation.task import label_key
from core.tables.numbers import read_numbers
from core.tables.read import read_table
from core.tables.rows import Source
from core.tables.table import Table, name_key
from core.tables.write import csv_bytes

MAX_TECHNIQUES = 10_000
_MOST_NAMED = 10
_TOTALS = {"total", "totals", "grandtotal", "sum"}
_SUMMARIES = {"mean", "average", "median", "sd", "weight", "weights"}


class MissingCellsError(ChestrankError):
    """Carries every empty (technique, criterion), so that the user can choose what to drop."""

    def __init__(self, message: str, cells: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(message)
        self.cells = tuple(cells)


@dataclass(frozen=True)
class TypedMatrix:
    """`weights` is None for equal weights. `notes` are doubts that the user should see."""

    matrix: DecisionMatrix
    weights: dict[str, float] | None
    unused: tuple[str, ...]
    notes: tuple[str, ...]


def read_matrix(
    source: Source,
    weights: WeightsTable | None = None,
    drop: Collection[str] = (),
    also: Mapping[str, Direction] | None = None,
) -> TypedMatrix:
    """The columns that have a weight or, with no weights, those named like known criteria.

    `drop` names techniques and criteria to leave out, and `also` more criteria to know.
    """
    table = read_table(source)
    headings = [heading for heading in table.header[1:] if heading]
    if known_criterion(table.header[0]):
        raise ChestrankError(
            f"{table.name}: the first column, {table.header[0]!r}, is a criterion. "
            "Put the techniques' names first."
        )
    totals = [name for name in table.text(0) if name_key(name) in _TOTALS]
    table, dropped = _without(table, [*drop, *totals])
    ways = {name_key(name): way for name, way in (also or {}).items()}
    ways |= {name_key(h): known.direction for h in headings if (known := known_criterion(h))}
    if weights is None:
        chosen = dict.fromkeys(heading for heading in headings if name_key(heading) in ways)
    else:
        chosen = dict(match_criteria(weights, headings))
    criteria = tuple(name for name in chosen if label_key(name) not in dropped)
    if not criteria:
        raise ChestrankError(
            f"{table.name}: none of the columns {', '.join(headings)} counts as a known "
            "criterion. Name those that count in a weights table."
        )
    techniques = _techniques(table)
    values = _values(table, criteria)
    directions = tuple(ways.get(name_key(name), Direction.MAX) for name in criteria)
    rows = tuple(row for name in criteria if (row := chosen[name]))
    matrix, shares = apply_weights(
        DecisionMatrix(techniques, criteria, directions, values), rows or None
    )
    notes = [f"The row {name!r} was left out as a total." for name in totals]
    notes += [
        f"{name!r} has no direction, so larger is taken as better."
        for name in criteria
        if (row := chosen[name]) and not row.direction and name_key(name) not in ways
    ]
    unused = tuple(heading for heading in headings if heading not in criteria)
    return TypedMatrix(matrix, shares, unused, (*notes, *_doubts(matrix)))


def matrix_csv(matrix: DecisionMatrix) -> bytes:
    rows = ([name, *values.values()] for name, values in matrix.by_technique().items())
    return csv_bytes(["technique", *matrix.criteria], rows)


def _doubts(matrix: DecisionMatrix) -> Iterator[str]:
    for name in matrix.techniques:
        if name_key(name) in _SUMMARIES:
            yield f"The row {name!r} was ranked as a technique. Drop it if it is a summary."
    for name, column in zip(matrix.criteria, matrix.values.T, strict=True):
        known = known_criterion(name)
        if known and known.key == "auc" and name_key(name) != name_key(known.name):
            yield (
                f"{name!r} counts as balanced accuracy, which Albahri et al. call AUC. "
                "If it is the area under the ROC curve, name it 'ROC AUC'."
            )
        # Every known criterion on which larger is better is a rate.
        is_rate = known and known.direction is Direction.MAX
        if is_rate and column.max() > 10 and ((column > 0) & (column <= 1)).any():
            yield f"{name!r} seems to mix fractions with percentages. Check that it has one unit."


def _without(table: Table, drop: Collection[str]) -> tuple[Table, set[str]]:
    rows = [label_key(name) for name in table.text(0)]
    for name in drop:
        if label_key(name) not in [*rows, *map(label_key, table.header[1:])]:
            raise ChestrankError(f"{table.name} has no technique or column {name!r} to drop.")
    dropped = set(map(label_key, drop))
    return table.take([row for row, key in enumerate(rows) if key not in dropped]), dropped


def _techniques(table: Table) -> tuple[str, ...]:
    if len(table) > MAX_TECHNIQUES:
        raise ChestrankError(f"{table.name} has more than {MAX_TECHNIQUES:,} techniques.")
    names, seen = table.filled(0), set()
    for row, name in enumerate(names):
        if name in seen:
            raise table.error(row, 0, f"{name!r} is listed twice. Rename or delete one.")
        seen.add(name)
    return tuple(names)


def _values(table: Table, criteria: Sequence[str]) -> Floats:
    values = read_numbers(table, [table.index(name) for name in criteria])
    empty = [(row, criteria[column]) for row, column in np.argwhere(np.isnan(values)).tolist()]
    if empty:
        names = table.text(0)
        listed = "; ".join(
            f"{table.cell(row, criterion)} ({names[row]}, {criterion})"
            for row, criterion in empty[:_MOST_NAMED]
        )
        more = f" and {len(empty) - _MOST_NAMED} more" if len(empty) > _MOST_NAMED else ""
        raise MissingCellsError(
            f"{table.name}: a value is missing in cell {listed}{more}. "
            "Fill it in, or drop the technique or the criterion.",
            [(names[row], criterion) for row, criterion in empty],
        )
    return values
