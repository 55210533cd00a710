"""One set of weights from several experts."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from core.decision.ahp import MAX_CR, Priorities, ahp, completed, named_shares, principal
from core.decision.choices import Merge, Method
from core.decision.judgement import Judgement
from core.decision.matrix import Floats, check_names
from core.errors import ChestrankError


@dataclass(frozen=True)
class Expert:
    """`priorities` is None if the answers do not connect; `left_out` gives the reason, if any."""

    name: str
    priorities: Priorities | None
    left_out: str | None


@dataclass(frozen=True)
class Panel:
    """`cr` is the merged table's. `consensus` runs from 0 to 1, and is None for one expert."""

    weights: dict[str, float]
    method: Method
    merge: Merge
    merged: Judgement
    cr: float
    acceptable: bool
    consensus: float | None
    experts: tuple[Expert, ...]


def panel(
    judgements: Mapping[str, Judgement],
    method: Method = Method.COLUMN_MEAN,
    merge: Merge = Merge.JUDGEMENTS,
) -> Panel:
    """Checks each expert before merging, since opposite contradictions cancel in the merge."""
    criteria = _shared_criteria(judgements)
    aligned = {name: judgement.among(criteria) for name, judgement in judgements.items()}
    experts = tuple(_expert(name, judgement, method) for name, judgement in aligned.items())
    kept = {e.name: e.priorities for e in experts if e.priorities and not e.left_out}
    if not kept:
        reasons = "; ".join(f"{expert.name}: {expert.left_out}" for expert in experts)
        raise ChestrankError(
            f"No expert is consistent enough to count ({reasons}). Ask them to look again."
        )
    tables = np.array([completed(aligned[name]) for name in kept])
    mean = np.exp(np.log(tables).mean(0))
    pairs = combinations(enumerate(criteria), 2)
    merged = Judgement(criteria, {(a, b): float(mean[i, j]) for (i, a), (j, b) in pairs})
    together = ahp(merged, method)
    weights = together.weights
    if merge == Merge.WEIGHTS:
        each = [list(priorities.weights.values()) for priorities in kept.values()]
        weights = named_shares(criteria, np.mean(each, axis=0))
    consensus = _consensus(tables)
    return Panel(
        weights, method, merge, merged, together.cr, together.acceptable, consensus, experts
    )


def _shared_criteria(judgements: Mapping[str, Judgement]) -> tuple[str, ...]:
    check_names("expert", list(judgements))
    first, reference = next(iter(judgements.items()))
    for name, judgement in judgements.items():
        if different := set(judgement.criteria) ^ set(reference.criteria):
            raise ChestrankError(
                f"{name} and {first} differ in their criteria: {', '.join(sorted(different))}. "
                "A panel must compare the same ones."
            )
    return reference.criteria


def _expert(name: str, judgement: Judgement, method: Method) -> Expert:
    if len(judgement.linked_sets) > 1:
        return Expert(name, None, "the answers do not connect all the criteria")
    priorities = ahp(judgement, method)
    reason = f"the consistency ratio is {priorities.cr:.3f}, above {MAX_CR}"
    return Expert(name, priorities, None if priorities.acceptable else reason)


def _consensus(tables: Floats) -> float | None:
    """Goepel's indicator, from the entropy between the experts' eigenvector weights."""
    experts, criteria = tables.shape[:2]
    if min(experts, criteria) < 2:
        return None
    weights = np.array([principal(table)[1] for table in tables])
    between = _entropy(weights.mean(0)) - _entropy(weights).mean()
    most_decided = np.array([9.0] + [1.0] * (criteria - 1)) / (criteria + 8)
    floor = np.exp(_entropy(most_decided)) / criteria
    return float(np.clip((np.exp(-between) - floor) / (1 - floor), 0, 1))


def _entropy(shares: Floats) -> Floats:
    return np.asarray(-(shares * np.log(shares)).sum(-1))
