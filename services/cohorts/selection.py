"""What an admin chooses to learn from, and how it is to be split."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from core.cohorts.manifest import cohort_name
from core.cohorts.presets import PRESETS
from core.errors import ChestrankError
from core.evaluation.task import TaskKind
from core.home import home

MOST_FOLDS = 20


def _portable(path: Path) -> str:
    """From the home folder if it lies within, since that may be restored elsewhere."""
    within = path.resolve().is_relative_to(home())
    return str(path.resolve().relative_to(home()) if within else path.absolute())


@dataclass(frozen=True)
class Selection:
    """`shares` are the percentages for training, validation and test. With several folds, the
    first two divide each fold's training cases."""

    cohorts: tuple[Path, ...]
    kind: TaskKind
    test: Path | None = None
    positive: str | None = None
    labels: tuple[str, ...] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    folds: int = 1
    shares: tuple[int, int, int] = (70, 10, 20)
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.cohorts:
            raise ChestrankError("Choose at least one cohort.")
        if not 1 <= self.folds <= MOST_FOLDS:
            raise ChestrankError(f"Choose 1 to {MOST_FOLDS} folds, not {self.folds}.")
        if sum(self.shares) != 100 or min(self.shares) < 1:
            raise ChestrankError(
                "The shares for training, validation and test must each be above 0 and add up to "
                f"100, unlike {'/'.join(map(str, self.shares))}."
            )

    @property
    def name(self) -> str:
        return " + ".join(map(cohort_name, self.cohorts))

    def with_preset(self, name: str) -> Self:
        if name not in PRESETS:
            raise ChestrankError(f"There is no preset {name!r}. Choose {' or '.join(PRESETS)}.")
        return replace(self, labels=PRESETS[name].labels, shares=PRESETS[name].shares)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "cohorts": [_portable(path) for path in self.cohorts],
            "test": self.test and _portable(self.test),
            "renames": dict(self.renames),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        rebuilt = {
            "cohorts": tuple(home() / path for path in record["cohorts"]),
            "kind": TaskKind(record["kind"]),
            "test": record["test"] and home() / record["test"],
            "labels": tuple(record["labels"]),
            "shares": tuple(record["shares"]),
        }
        return cls(**{**record, **rebuilt})
