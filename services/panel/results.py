"""A panel's weights, and who stands behind them, as tables."""

import math
from collections.abc import Sequence
from itertools import product

from core.decision.ahp import MAX_CR, ahp
from core.decision.judgement import Judgement, in_words
from core.decision.panel import panel
from core.evaluation.catalogue import criterion_name
from services.panel.ballots import Ballot
from services.panel.weighing import MERGE_NAMES, METHOD_NAMES, Weighing
from services.sections import Cell, Figure, Section


def said(first: str, second: str, ratio: float) -> str:
    return in_words(criterion_name(first), criterion_name(second), ratio)


def answers_section(name: str, judgement: Judgement) -> Section:
    weights = ahp(judgement).weights
    most = (key for key, weight in weights.items() if math.isclose(weight, max(weights.values())))
    strongest = sorted(judgement.answers.items(), key=lambda item: min(item[1], 1 / item[1]))
    rows = [[said(*pair, ratio)] for pair, ratio in strongest]
    finding = f"Matters most: {', '.join(map(criterion_name, most))}."
    return Section(name, ["Answers, the strongest first"], rows, finding)


def _standing(weighing: Weighing, name: str) -> list[Cell]:
    own = weighing.priorities[name]
    left_out = f"Left out: the answers contradict each other (ratio above {MAX_CR})"
    return [own.cr, "Counted" if own.acceptable else left_out]


def progress_section(weighing: Weighing, ballots: Sequence[Ballot]) -> Section:
    """Those who do not count yet come first, as in a long list they are the ones to look for."""
    pairs, counted = len(weighing.round.blank.unanswered), weighing.counted
    rows: list[list[Cell]] = []
    for ballot in sorted(ballots, key=lambda ballot: ballot.name in counted):
        done = len(ballot.draft.answers)
        state: list[Cell] = [None, "Not submitted" if done else "Not started"]
        if ballot.name in weighing.submitted:
            state = _standing(weighing, ballot.name)
        progress = Figure(done, f"{done} of {pairs}", bar=(0, done / pairs))
        rows.append([ballot.name, progress, *state])
    finding = f"{len(weighing.submitted)} of {len(ballots)} submitted."
    header = ["Expert", "Answered", "Consistency ratio", "Status"]
    return Section("Experts", header, rows, finding if ballots else "No expert has joined yet.")


def panel_section(weighing: Weighing) -> Section:
    rows = [[name, *_standing(weighing, name)] for name in weighing.submitted]
    header = ["Expert", "Consistency ratio", "Status"]
    return Section("Panel", header, rows, weighing.summary, agreement(weighing))


def agreement(weighing: Weighing) -> str:
    merged = weighing.panel
    if merged is None or merged.consensus is None:
        return ""
    return (
        f"Consensus is {merged.consensus:.0%}, where 100% means the same weights from everyone. "
        f"Experts were merged by the {MERGE_NAMES[merged.merge]}; "
        f"the merged answers have a consistency ratio of {merged.cr:.3f}."
    )


def methods_section(weighing: Weighing) -> Section:
    ways = list(product(MERGE_NAMES, METHOD_NAMES))
    each = [panel(weighing.submitted, method, merge).weights for merge, method in ways]
    header = [f"{METHOD_NAMES[method]}, {MERGE_NAMES[merge]}" for merge, method in ways]
    rows: list[list[Cell]] = [
        [criterion.name, *(weights[criterion.key] for weights in each)]
        for criterion in weighing.round.criteria
    ]
    return Section("Weights by each method", ["Criterion", *map(str.capitalize, header)], rows)
