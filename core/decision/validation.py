"""The objective validation of Albahri et al. 2020: do better-ranked groups have smaller gaps?"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.decision.vikor import TIE, Ranking
from core.errors import ChestrankError


@dataclass(frozen=True)
class Group:
    """The mean and sample SD of the group's weighted gaps; one gap alone has no SD."""

    techniques: tuple[str, ...]
    mean: float
    sd: float | None


@dataclass(frozen=True)
class Validation:
    """The same gaps made the ranking, so passing says nothing about chance."""

    groups: tuple[Group, ...]

    @property
    def passed(self) -> bool:
        """The first group is strictly the best, and no later group beats an earlier one."""
        steps = [later.mean - earlier.mean for earlier, later in pairwise(self.groups)]
        return steps[0] > TIE and min(steps) >= -TIE


def objective_validation(ranking: Ranking, groups: int = 3) -> Validation:
    """Splits the ranking into near-equal groups, at most one for each technique."""
    groups = min(groups, len(ranking.rank))
    if groups < 2:
        raise ChestrankError("Validation compares groups. Give two techniques and groups or more.")
    found = []
    for rows in np.array_split(ranking.order, groups):
        gaps = ranking.gaps[rows]
        names = tuple(ranking.matrix.techniques[row] for row in rows)
        sd = float(gaps.std(ddof=1)) if gaps.size > 1 else None
        found.append(Group(names, float(gaps.mean()), sd))
    return Validation(tuple(found))
