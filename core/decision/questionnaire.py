"""What an expert is shown while answering: weights so far, and the answers worth revisiting."""

from dataclasses import dataclass

import numpy as np

from core.decision.ahp import MAX_CR, ahp, completed
from core.decision.choices import Method
from core.decision.judgement import Judgement, Pair

SCALE = (*(1 / step for step in range(9, 1, -1)), *map(float, range(1, 10)))


@dataclass(frozen=True)
class Provisional:
    """Weights among the largest set of criteria that answers connect.

    `unweighed` lists the others. `cr` is None until some answer can contradict the rest.
    """

    weights: dict[str, float]
    unweighed: tuple[str, ...]
    cr: float | None
    answered: int
    pairs: int

    @property
    def complete(self) -> bool:
        return self.answered == self.pairs

    @property
    def acceptable(self) -> bool | None:
        return None if self.cr is None else self.cr <= MAX_CR


@dataclass(frozen=True)
class Misfit:
    """An answer beside the ratio that the weights imply; `factor` is how far apart they are."""

    pair: Pair
    given: float
    implied: float
    factor: float


@dataclass(frozen=True)
class Suggestion:
    """`cr` is what the consistency ratio becomes if only this answer changes."""

    pair: Pair
    given: float
    suggested: float
    cr: float


def provisional(judgement: Judgement, method: Method = Method.COLUMN_MEAN) -> Provisional:
    answered = len(judgement.answers)
    pairs = answered + len(judgement.unanswered)
    if pairs and not answered:
        return Provisional({}, judgement.criteria, None, answered, pairs)
    linked = judgement.among(judgement.linked_sets[0])
    priorities = ahp(linked, method)
    has_cycle = len(linked.answers) >= len(linked.criteria)
    cr = priorities.cr if has_cycle or answered == pairs else None
    unweighed = tuple(c for c in judgement.criteria if c not in linked.criteria)
    return Provisional(priorities.weights, unweighed, cr, answered, pairs)


def worst_judgements(judgement: Judgement) -> list[Misfit]:
    """Every answer, the furthest from the eigenvector weights first."""
    weights = ahp(judgement, Method.EIGENVECTOR).weights
    misfits = []
    for (first, second), given in judgement.answers.items():
        implied = weights[first] / weights[second]
        factor = max(given / implied, implied / given)
        misfits.append(Misfit((first, second), given, implied, factor))
    return sorted(misfits, key=lambda misfit: -round(misfit.factor, 9))


def suggestions(judgement: Judgement, limit: int = 3) -> list[Suggestion]:
    """Above the CR limit, the single changes on the 1-to-9 scale that lower CR most."""
    judgement = judgement.among(judgement.linked_sets[0])
    now = ahp(judgement)
    if now.acceptable:
        return []
    found = []
    for misfit in worst_judgements(judgement)[: 2 * limit]:
        others = judgement.with_answer(*misfit.pair, None)
        if len(others.linked_sets) > 1:
            continue
        implied = completed(others)[tuple(map(judgement.criteria.index, misfit.pair))]
        suggested = SCALE[np.abs(np.log(np.array(SCALE) / implied)).argmin()]
        cr = ahp(others.with_answer(*misfit.pair, suggested)).cr
        if cr < now.cr and not np.isclose(suggested, misfit.given):
            found.append(Suggestion(misfit.pair, misfit.given, suggested, cr))
    return sorted(found, key=lambda suggestion: suggestion.cr)[:limit]
