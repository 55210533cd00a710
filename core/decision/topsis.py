"""TOPSIS (Hwang and Yoon 1981) as a cross-check on VIKOR."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import Floats
from core.decision.vikor import TIE, Ranking, ranks


@dataclass(frozen=True, eq=False)
class Topsis:
    """Arrays follow the matrix. `agrees` says that a technique is first by both methods."""

    closeness: Floats
    rank: NDArray[np.intp]
    agrees: bool


def topsis(ranking: Ranking) -> Topsis:
    """Uses the ranking's matrix and weights, with each column scaled to unit length."""
    benefits = ranking.matrix.values * ranking.matrix.signs
    lengths = np.linalg.norm(benefits, axis=0)
    weighted = ranking.weight_vector * benefits / np.where(lengths > 0, lengths, 1)
    to_best, to_worst = (
        np.linalg.norm(weighted - ideal, axis=1) for ideal in (weighted.max(0), weighted.min(0))
    )
    span = to_best + to_worst
    closeness = np.divide(to_worst, span, out=np.full(len(span), 0.5), where=span > TIE)
    rank = ranks(-closeness)
    return Topsis(closeness, rank, bool(((rank == 1) & (ranking.rank == 1)).any()))
