"""Whether the winner survives other reasonable choices."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from core.decision.vikor import TIE, Ranking, mixed, vikor, weighted_gaps
from core.evaluation.catalogue import known_criterion

_WEIGHT_STEPS = 1000


@dataclass(frozen=True)
class Tipping:
    """At the weight `tips_at`, with the others kept in proportion, `winner` takes first place."""

    criterion: str
    weight: float
    tips_at: float
    winner: str

    @property
    def change(self) -> float:
        return self.tips_at - self.weight


def over_v(ranking: Ranking, steps: int = 20) -> list[Ranking]:
    return [vikor(ranking.matrix, ranking.weights, step / steps) for step in range(steps + 1)]


def by_expert(ranking: Ranking, weights: Mapping[str, Mapping[str, float]]) -> dict[str, Ranking]:
    return {name: vikor(ranking.matrix, own, ranking.v) for name, own in weights.items()}


def tipping_points(ranking: Ranking) -> list[Tipping]:
    """For each criterion that can, the nearest weight that unseats the winner; smallest first.

    Q is not monotonic in a weight, so the whole range is searched, in steps of 0.001.
    """
    matrix, weights = ranking.matrix, ranking.weight_vector
    tried = np.arange(_WEIGHT_STEPS + 1) / _WEIGHT_STEPS
    gaps = weighted_gaps(matrix.values * matrix.signs, np.ones_like(weights))
    found = []
    for column, criterion in enumerate(matrix.criteria):
        others = np.where(np.arange(len(weights)) == column, 0, weights)
        if not others.any():
            continue
        own, rest = np.outer(tried, gaps[:, column]), gaps * others / others.sum()
        s, r = (np.outer(1 - tried, total) for total in (rest.sum(1), rest.max(1)))
        q = mixed(s + own, np.maximum(r, own), ranking.v)
        unseated = np.flatnonzero(q[:, ranking.order[0]] > q.min(1) + TIE)
        if len(unseated):
            step = unseated[np.abs(tried[unseated] - weights[column]).argmin()]
            winner = matrix.techniques[q[step].argmin()]
            found.append(Tipping(criterion, float(weights[column]), float(tried[step]), winner))
    return sorted(found, key=lambda tipping: abs(tipping.change))


def without_each_rival(ranking: Ranking) -> dict[str, Ranking]:
    """VIKOR scales by the best and worst present, so a loser's absence can change the winner.

    Only rivals at an end of some scale are tried, as no other's absence changes any Q.
    """
    techniques, winner = ranking.matrix.techniques, ranking.leaders[0]
    scales = np.c_[ranking.matrix.values, ranking.s, ranking.r]
    at_ends = [techniques[row] for row in np.union1d(scales.argmin(0), scales.argmax(0))]
    return {
        rival: vikor(
            ranking.matrix.select(techniques=[name for name in techniques if name != rival]),
            ranking.weights,
            ranking.v,
        )
        for rival in at_ends
        if rival != winner
    }


def redundant_criteria(ranking: Ranking) -> list[tuple[str, ...]]:
    """Sets of criteria that are one quantity by definition, or equal for every technique here."""
    matrix = ranking.matrix
    sets: dict[object, list[str]] = {}
    for criterion, column in zip(matrix.criteria, (matrix.values * matrix.signs).T, strict=True):
        known = known_criterion(criterion)
        quantity = (known and known.measures) or tuple(column.round(9))
        sets.setdefault(quantity, []).append(criterion)
    return [tuple(names) for names in sets.values() if len(names) > 1]


def with_redundant_merged(ranking: Ranking) -> Ranking:
    """Each redundant set counts once, under its first name, with its members' mean weight."""
    weights = dict(ranking.weights)
    for first, *rest in redundant_criteria(ranking):
        weights[first] = (weights[first] + sum(map(weights.pop, rest))) / (1 + len(rest))
    return vikor(ranking.matrix, weights, ranking.v)
