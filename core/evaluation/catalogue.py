"""The criteria, with their directions and the words in which clinicians meet them."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from core.assets import ASSETS
from core.decision.matrix import Direction
from core.evaluation.task import TaskKind
from core.tables.table import name_key


class Origin(StrEnum):
    """The paper's criteria count by default. The others are optional."""

    PAPER = "paper"
    CALLS = "calls"
    SCORES = "scores"
    OUTSIDE = "outside"


@dataclass(frozen=True)
class Criterion:
    key: str
    name: str
    explanation: str
    direction: Direction
    origin: Origin
    tasks: tuple[TaskKind, ...]
    measures: str | None


_FILE = tomllib.loads((ASSETS / "criteria.toml").read_text(encoding="utf-8"))

CRITERIA = {
    key: Criterion(
        key,
        entry["name"],
        entry["explanation"],
        Direction(entry.get("direction", "max")),
        Origin(entry.get("origin", "paper")),
        tuple(map(TaskKind, entry.get("tasks", TaskKind))),
        entry.get("measures"),
    )
    for key, entry in _FILE["criteria"].items()
}
_SPELLINGS = {
    name_key(spelling): CRITERIA[key]
    for key, entry in _FILE["criteria"].items()
    for spelling in (key, entry["name"], *entry.get("spellings", ()))
}


def criteria_for(kind: TaskKind) -> tuple[Criterion, ...]:
    """The paper's criteria for a kind of task."""
    return tuple(c for c in CRITERIA.values() if kind in c.tasks and c.origin is Origin.PAPER)


def default_keys(kind: TaskKind) -> tuple[str, ...]:
    return tuple(criterion.key for criterion in criteria_for(kind))


def optional_criteria() -> tuple[Criterion, ...]:
    return tuple(c for c in CRITERIA.values() if c.origin is not Origin.PAPER)


def note_for(kind: TaskKind) -> str | None:
    """What experts should know about these criteria before they weigh them."""
    notes: dict[str, str] = _FILE["notes"]
    return notes.get(kind)


def known_criterion(heading: str) -> Criterion | None:
    """The criterion that a heading such as `Sensitivity (%)` or `Latency [ms]` names."""
    without_unit = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", heading)
    return _SPELLINGS.get(name_key(heading)) or _SPELLINGS.get(name_key(without_unit))


def spelt_as(heading: str, criteria: Sequence[str]) -> list[str]:
    """Those of `criteria` that a heading names: by their own spelling, or else by a known one."""
    same = [name for name in criteria if name_key(name) == name_key(heading)]
    known = known_criterion(heading)
    return same or [name for name in criteria if known and known_criterion(name) == known]


def criterion_name(key: str) -> str:
    """The clinician's name of a criterion, or the key itself for a user's own."""
    return CRITERIA[key].name if key in CRITERIA else key
