"""One expert's answers to "which matters more, and by how much?"."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.decision.graph import components
from core.decision.matrix import Floats, check_names
from core.errors import ChestrankError

MAX_CRITERIA = 50
MAX_RATIO = 1000
STRENGTHS = {1: "equally", 3: "moderately", 5: "strongly", 7: "very strongly", 9: "extremely"}

Pair = tuple[str, str]


@dataclass(frozen=True)
class Judgement:
    """`answers[a, b]` is how many times a outweighs b. Each pair is held once, or not at all."""

    criteria: tuple[str, ...]
    answers: Mapping[Pair, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_names("criterion", self.criteria)
        if len(self.criteria) > MAX_CRITERIA:
            raise ChestrankError(f"At most {MAX_CRITERIA} criteria can be compared in pairs.")
        known = set(self.criteria)
        for (first, second), ratio in self.answers.items():
            if first == second or first not in known or second not in known:
                fault = f"is not a pair among {', '.join(self.criteria)}."
            elif (second, first) in self.answers:
                fault = "is answered in both directions. Keep one."
            elif not 1 / MAX_RATIO <= ratio <= MAX_RATIO:
                fault = f"is {ratio:g}. Give a positive ratio, 1/9 to 9."
            else:
                continue
            raise ChestrankError(f"{first!r} against {second!r} {fault}")
        object.__setattr__(self, "answers", dict(self.answers))

    def __hash__(self) -> int:
        return hash((self.criteria, frozenset(self.answers.items())))

    def ratio(self, first: str, second: str) -> float | None:
        if (second, first) in self.answers:
            return 1 / self.answers[second, first]
        return self.answers.get((first, second))

    def with_answer(self, first: str, second: str, ratio: float | None) -> Judgement:
        """The same with one pair answered anew or, given None, unanswered."""
        answers = {pair: r for pair, r in self.answers.items() if set(pair) != {first, second}}
        if ratio is not None:
            answers[first, second] = ratio
        return Judgement(self.criteria, answers)

    def among(self, criteria: Sequence[str]) -> Judgement:
        """The answers that concern only these criteria, which it lists in this order."""
        if tuple(criteria) == self.criteria:
            return self
        kept = {pair: ratio for pair, ratio in self.answers.items() if set(pair) <= set(criteria)}
        return Judgement(tuple(criteria), kept)

    @property
    def unanswered(self) -> list[Pair]:
        """In the order in which to ask them."""
        return [pair for pair in pair_order(self.criteria) if self.ratio(*pair) is None]

    @cached_property
    def linked_sets(self) -> list[tuple[str, ...]]:
        """The sets of criteria that answers connect, largest first."""
        at = self.criteria.index
        roots = components(len(self.criteria), ((at(a), at(b)) for a, b in self.answers))
        sets = [tuple(c for c in self.criteria if roots[at(c)] == r) for r in sorted(set(roots))]
        return sorted(sets, key=len, reverse=True)

    def table(self) -> Floats:
        """The square table, with NaN where a pair is unanswered."""
        table = np.where(np.eye(len(self.criteria)), 1.0, np.nan)
        for pair, ratio in self.answers.items():
            row, column = map(self.criteria.index, pair)
            table[row, column], table[column, row] = ratio, 1 / ratio
        return table


def pair_order(criteria: Sequence[str]) -> list[Pair]:
    """Every pair, neighbours first: the first n − 1 questions chain all the criteria together."""
    count = len(criteria)
    return [(criteria[i], criteria[i + gap]) for gap in range(1, count) for i in range(count - gap)]


def in_words(first: str, second: str, ratio: float) -> str:
    """An answer read back, which shows a table entered transposed where CR cannot."""
    if ratio < 1:
        first, second, ratio = second, first, 1 / ratio
    times = f"{ratio:.3g}"
    if times == "1":
        return f"{first} and {second} matter equally."
    step = min(round(ratio), max(STRENGTHS))
    strength = "slightly" if step < 3 else STRENGTHS.get(step)
    strength = strength or f"{STRENGTHS[step - 1]} to {STRENGTHS[step + 1]}"
    return f"{first} matters {strength} more than {second} ({times} times)."


def read_back(judgement: Judgement, name: Callable[[str], str] = str) -> list[str]:
    return [in_words(name(a), name(b), ratio) for (a, b), ratio in judgement.answers.items()]
