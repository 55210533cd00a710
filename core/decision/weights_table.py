"""The weights table, which picks the criteria that count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from core.decision.matrix import DecisionMatrix, Direction
from core.errors import ChestrankError
from core.evaluation.catalogue import spelt_as
from core.tables.numbers import read_numbers
from core.tables.read import read_table
from core.tables.rows import Source
from core.tables.write import csv_bytes

_DIRECTIONS = {
    **dict.fromkeys(("max", "maximum", "maximise", "maximize", "benefit"), Direction.MAX),
    **dict.fromkeys(("min", "minimum", "minimise", "minimize", "cost"), Direction.MIN),
}


@dataclass(frozen=True)
class WeightRow:
    criterion: str
    weight: float
    direction: Direction | None
    place: str


WeightsTable = tuple[WeightRow, ...]


def read_weights(source: Source) -> WeightsTable:
    table = read_table(source, ("criterion", "weight"))
    weights = read_numbers(table, [table.index("weight")])[:, 0].tolist()
    columns = zip(table.filled("criterion"), weights, table.text("direction"), strict=True)
    rows = []
    for row, (criterion, weight, direction) in enumerate(columns):
        if not weight >= 0:
            fault = "negative" if weight < 0 else "missing"
            cause = f"the weight of {criterion!r} is {fault}. Give 0 or more."
            raise table.error(row, "weight", cause)
        way = _DIRECTIONS.get(direction.casefold())
        if direction and way is None:
            raise table.error(row, "direction", f"{direction!r} is no direction. Use max or min.")
        rows.append(WeightRow(criterion, weight, way, table.place(row, "criterion")))
    if not any(weights):
        raise ChestrankError(f"{table.name}: every weight is 0. Give at least one above 0.")
    return tuple(rows)


def weights_csv(weights: Mapping[str, float]) -> bytes:
    return csv_bytes(["criterion", "weight"], weights.items())


def match_criteria(weights: WeightsTable, criteria: Sequence[str]) -> dict[str, WeightRow]:
    """Each row under the criterion that it names, by any known spelling."""
    matched: dict[str, WeightRow] = {}
    for row in weights:
        found = spelt_as(row.criterion, criteria)
        if len(found) != 1:
            raise ChestrankError(
                f"{row.place}: {row.criterion!r} must name exactly one of the criteria "
                f"{', '.join(criteria)}."
            )
        if found[0] in matched:
            raise ChestrankError(f"{row.place}: {found[0]!r} already has a weight. Keep one.")
        matched[found[0]] = row
    return matched


def apply_weights(
    matrix: DecisionMatrix, weights: WeightsTable | None
) -> tuple[DecisionMatrix, dict[str, float] | None]:
    """The first two arguments of `vikor`: the matrix with the table's directions, and weights."""
    if weights is None:
        return matrix, None
    rows = match_criteria(weights, matrix.criteria)
    matrix = matrix.select(list(rows))
    pairs = zip(rows.values(), matrix.directions, strict=True)
    matrix = replace(matrix, directions=tuple(row.direction or own for row, own in pairs))
    return matrix, {criterion: row.weight for criterion, row in rows.items()}
