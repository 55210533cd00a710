"""What an admin asks of a run."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from core.errors import ChestrankError
from models.catalogue import all_techniques, technique_named
from models.explain.methods import Method
from models.form import Input
from services.cohorts.selection import Selection

MOST_EPOCHS = 1000
MOST_TECHNIQUES = 1000
EXPLAINED_CASES, MOST_EXPLAINED_CASES = 30, 10_000


@dataclass(frozen=True)
class Plan:
    """With no techniques named, the quick ones that suit the cohort are run."""

    name: str
    selection: Selection
    techniques: tuple[str, ...] = ()
    epochs: int | None = None
    fold_study: bool = False
    explain: tuple[Method, ...] = ()
    explained_cases: int = EXPLAINED_CASES

    def __post_init__(self) -> None:
        for what, number, most in (
            ("techniques", len(self.techniques) or 1, MOST_TECHNIQUES),
            ("epochs", 1 if self.epochs is None else self.epochs, MOST_EPOCHS),
            ("explained cases", self.explained_cases, MOST_EXPLAINED_CASES),
        ):
            if not 1 <= number <= most:
                raise ChestrankError(f"A run takes 1 to {most:,} {what}, not {number:,}.")

    def techniques_for(self, reads: Input) -> tuple[str, ...]:
        quick = (each.name for each in all_techniques() if each.by_default and reads in each.inputs)
        return self.techniques or tuple(quick)

    @property
    def has_networks(self) -> bool:
        """Not known for sure before the audit, as the quick techniques depend on the cohort."""
        with suppress(ChestrankError):  # a technique that was since removed fails in its turn
            return not self.techniques or any(technique_named(n).demand for n in self.techniques)
        return False

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"selection": self.selection.to_dict()}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        rebuilt = {
            "selection": Selection.from_dict(record["selection"]),
            "techniques": tuple(record["techniques"]),
            "explain": tuple(map(Method, record["explain"])),
        }
        return cls(**{**record, **rebuilt})


def technique_names(written: list[str]) -> tuple[str, ...]:
    """Each once, in its standard spelling. An unknown name is an error."""
    return tuple(dict.fromkeys(technique_named(name).name for name in written))
