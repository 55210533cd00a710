"""VIKOR (Opricovic and Tzeng 2004). The arithmetic runs over any leading axes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import DecisionMatrix, Floats
from core.errors import ChestrankError

TIE = 1e-9
_ROUNDING_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Ranking:
    """Arrays follow the matrix's order. With one technique, DQ and both conditions are None."""

    matrix: DecisionMatrix
    weights: Mapping[str, float]
    v: float
    s: Floats
    r: Floats
    q: Floats
    rank: NDArray[np.intp]
    dq: float | None
    advantage: bool | None
    stability: bool | None
    compromise: tuple[str, ...]

    @property
    def order(self) -> list[int]:
        """The matrix's rows, best first."""
        return list(self.rank.argsort(kind="stable").tolist())

    @property
    def unbeaten(self) -> str | None:
        """The sole leader, if no rival is better on any criterion: no weights can unseat it."""
        merit = self.matrix.values * self.matrix.signs
        best_on_all = (merit[self.order[0]] >= merit).all()
        return self.leaders[0] if best_on_all and len(self.leaders) == 1 < len(merit) else None

    @property
    def leaders(self) -> tuple[str, ...]:
        return tuple(self.matrix.techniques[row] for row in np.flatnonzero(self.rank == 1))

    @property
    def weight_vector(self) -> Floats:
        return np.array(list(self.weights.values()))

    @property
    def gaps(self) -> Floats:
        """Techniques by criteria: the weighted distance from the best value."""
        return weighted_gaps(self.matrix.values * self.matrix.signs, self.weight_vector)


def vikor(
    matrix: DecisionMatrix, weights: Mapping[str, float] | None = None, v: float = 0.5
) -> Ranking:
    """Ranks on the criteria that have a weight; with no weights, on all equally."""
    if not 0 <= v <= 1:
        raise ChestrankError(f"v is {v:g}. Choose a value from 0 to 1.")
    shares = _shares(dict.fromkeys(matrix.criteria, 1.0) if weights is None else weights)
    matrix = matrix.select(list(shares))
    s, r, q = vikor_scores(matrix.values * matrix.signs, np.array(list(shares.values())), v)
    rank = ranks(q)
    chosen = rank == 1
    dq = advantage = stability = None
    if len(q) > 1:
        dq = 1 / (len(q) - 1)
        close = q - q.min() < dq - TIE
        advantage = bool(close.sum() == 1)
        stability = bool(((ranks(s) == 1) | (ranks(r) == 1))[chosen].all())
        if not advantage:
            chosen = close
        elif not stability:
            chosen = rank <= 2
    compromise = tuple(matrix.techniques[i] for i in np.argsort(rank, kind="stable") if chosen[i])
    return Ranking(matrix, shares, v, s, r, q, rank, dq, advantage, stability, compromise)


def vikor_scores(
    benefits: Floats, weights: Floats, v: float | Floats
) -> tuple[Floats, Floats, Floats]:
    """S, R and Q from [..., technique, criterion] values on which larger is better."""
    gaps = weighted_gaps(benefits, weights)
    s, r = gaps.sum(-1), gaps.max(-1)
    return s, r, mixed(s, r, v)


def mixed(s: Floats, r: Floats, v: float | Floats) -> Floats:
    """Q from S and R."""
    return v * _from_least(s, -1) + (1 - v) * _from_least(r, -1)


def weighted_gaps(benefits: Floats, weights: Floats) -> Floats:
    return _from_least(-benefits, -2) * weights[..., None, :]


def ranks(scores: Floats) -> NDArray[np.intp]:
    """Smallest first along the last axis. Ties share the best rank: 1, 1, 3."""
    count, order = scores.shape[-1], scores.argsort(-1)
    rising = np.take_along_axis(scores, order, -1)
    # Each score's bar is merged in among the scores: those that come before it are ahead.
    is_bar = np.concatenate([rising - TIE, rising], -1).argsort(-1, kind="stable") < count
    ahead = np.nonzero(is_bar)[-1].reshape(scores.shape) - np.arange(count)
    rank = np.empty_like(order)
    np.put_along_axis(rank, order, ahead + 1, -1)
    return rank


def _from_least(values: Floats, axis: int) -> Floats:
    least, most = values.min(axis, keepdims=True), values.max(axis, keepdims=True)
    # Stretched to 0…1, a range that is only rounding noise would decide the ranking.
    noise = _ROUNDING_NOISE * np.maximum(1, np.maximum(abs(least), abs(most)))
    scaled: Floats = (values - least) / np.where(most - least > noise, most - least, np.inf)
    return scaled


def _shares(weights: Mapping[str, float]) -> dict[str, float]:
    for criterion, weight in weights.items():
        if not 0 <= weight < np.inf:
            raise ChestrankError(f"The weight of {criterion!r} is {weight:g}. Give 0 or more.")
    total = sum(weights.values())
    if not total:
        raise ChestrankError("No criterion has any weight. Give at least one a weight above 0.")
    return {criterion: float(weight / total) for criterion, weight in weights.items()}
