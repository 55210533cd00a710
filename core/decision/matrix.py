"""Techniques by criteria: what a ranking is made from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from core.errors import ChestrankError

Floats = NDArray[np.float64]


class Direction(StrEnum):
    MAX = "max"
    MIN = "min"


@dataclass(frozen=True, eq=False)
class DecisionMatrix:
    """`undefined` holds the (technique, criterion) cells whose formula met 0/0.

    `measured` holds the criteria computed from per-case predictions; the rest were typed in.
    """

    techniques: tuple[str, ...]
    criteria: tuple[str, ...]
    directions: tuple[Direction, ...]
    values: Floats
    undefined: frozenset[tuple[str, str]] = frozenset()
    measured: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        check_names("technique", self.techniques)
        check_names("criterion", self.criteria)
        shape = (len(self.techniques), len(self.criteria))
        if self.values.shape != shape or len(self.directions) != shape[1]:
            raise ChestrankError("Give each criterion a direction and a value for each technique.")
        for row, column in np.argwhere(~np.isfinite(self.values)):
            raise ChestrankError(
                f"{self.techniques[row]!r} has no value for {self.criteria[column]!r}. "
                "Fill it in, or drop the technique or the criterion."
            )

    @property
    def signs(self) -> Floats:
        """Multiplying by these makes larger better on every criterion."""
        return np.array([1.0 if way == Direction.MAX else -1.0 for way in self.directions])

    def select(
        self, criteria: Sequence[str] | None = None, techniques: Sequence[str] | None = None
    ) -> DecisionMatrix:
        """The named columns and rows, in the order given."""
        criteria = self.criteria if criteria is None else tuple(criteria)
        techniques = self.techniques if techniques is None else tuple(techniques)
        columns = positions("criterion", criteria, self.criteria)
        rows = positions("technique", techniques, self.techniques)
        kept = set(techniques)
        return DecisionMatrix(
            techniques,
            criteria,
            tuple(self.directions[column] for column in columns),
            self.values[rows][:, columns],
            frozenset((t, c) for t, c in self.undefined if t in kept and c in criteria),
            self.measured & set(criteria),
        )

    def with_criterion(
        self, criterion: str, direction: Direction, values: Mapping[str, float]
    ) -> DecisionMatrix:
        """Adds a column that does not come from predictions, such as time per scan."""
        column = [values.get(technique, np.nan) for technique in self.techniques]
        return replace(
            self,
            criteria=(*self.criteria, criterion),
            directions=(*self.directions, direction),
            values=np.column_stack([self.values, column]),
        )

    def by_technique(self) -> dict[str, dict[str, float]]:
        return {
            technique: dict(zip(self.criteria, row, strict=True))
            for technique, row in zip(self.techniques, self.values.tolist(), strict=True)
        }


def check_names(what: str, names: Sequence[str]) -> None:
    if not names:
        raise ChestrankError(f"There is no {what} to compare. Give at least one.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ChestrankError(f"The {what} {name!r} appears {count} times. Keep or rename one.")


def positions(what: str, names: Sequence[str], among: tuple[str, ...]) -> list[int]:
    places = {name: place for place, name in enumerate(among)}
    for name in names:
        if name not in places:
            raise ChestrankError(f"There is no {what} {name!r}. Choose from {', '.join(among)}.")
    return [places[name] for name in names]
