"""Whether first place survives other reasonable choices, as tables."""

from collections.abc import Mapping
from itertools import groupby

from core.decision import sensitivity
from core.decision.topsis import topsis
from core.decision.verdict import listed
from core.decision.vikor import Ranking
from core.evaluation.catalogue import criterion_name
from services.leaderboard.standing import Standing
from services.sections import Cell, Figure, Section


def robustness_sections(standing: Standing) -> list[Section]:
    ranking = standing.ranking
    if len(ranking.rank) < 2:
        return []
    checks = (_over_v, _over_weights, _without_rivals, _merged, _cross_check)
    return [_by_expert(standing), *(check(ranking) for check in checks)]


def _first(ranking: Ranking) -> str:
    return listed(ranking.leaders)


def _upsets(ranking: Ranking, others: Mapping[str, Ranking]) -> dict[str, Ranking]:
    leaders = set(ranking.leaders)
    return {name: other for name, other in others.items() if not leaders & set(other.leaders)}


def _by_expert(standing: Standing) -> Section:
    title = "Each expert's own weights"
    own = {
        name: {column: weights[key] for column, key in standing.asked.items()}
        for name, weights in standing.weighing.counted.items()
    }
    if not (own and standing.asked):
        return Section(title, [], [], "No expert's weights are in this ranking.")
    each = sensitivity.by_expert(standing.ranking, own)
    upsets = _upsets(standing.ranking, each)
    held = len(each) - len(upsets)
    rows = [[name, _first(ranking)] for name, ranking in (upsets | each).items()]
    return Section(
        title, ["Expert", "First"], rows, f"First place holds for {held} of {len(each)}."
    )


def _over_v(ranking: Ranking) -> Section:
    rows, each = [], {f"{other.v:g}": other for other in sensitivity.over_v(ranking)}
    for first, (low, *rest) in groupby(each, lambda v: _first(each[v])):
        rows.append([" to ".join([low, *rest[-1:]]), first])
    finding = f"First place {'depends on' if _upsets(ranking, each) else 'holds for every'} v."
    note = "At v = 0 a technique's weakest criterion decides; at v = 1 the sum of all does."
    return Section("The balance v", ["v", "First"], rows, finding, note)


def _over_weights(ranking: Ranking) -> Section:
    found = sensitivity.tipping_points(ranking)
    rows: list[list[Cell]] = [
        [
            criterion_name(tipping.criterion),
            *(Figure(weight, f"{weight:.1%}") for weight in (tipping.weight, tipping.tips_at)),
            tipping.winner,
        ]
        for tipping in found
    ]
    finding = "No single weight can change first place."
    if found:
        least = found[0]
        finding = (
            f"The smallest change that unseats the leader moves {criterion_name(least.criterion)} "
            f"from {least.weight:.1%} to {least.tips_at:.1%}."
        )
    header = ["Criterion", "Weight now", "Tips at", "Then first"]
    return Section("Changing one weight", header, rows, finding)


def _without_rivals(ranking: Ranking) -> Section:
    upsets = _upsets(ranking, sensitivity.without_each_rival(ranking))
    rows = [[rival, _first(other)] for rival, other in upsets.items()]
    finding = "First place holds whichever rival is left out."
    if upsets:
        finding = (
            "First place depends on who else takes part, as VIKOR scales by the worst present."
        )
    return Section("Leaving out a rival", ["Without", "First"], rows, finding)


def _merged(ranking: Ranking) -> Section:
    title, sets = "Counting redundant criteria once", sensitivity.redundant_criteria(ranking)
    if not sets:
        return Section(title, [], [], "No two criteria measure the same thing.")
    merged = sensitivity.with_redundant_merged(ranking)
    changed = _upsets(ranking, {title: merged})
    finding = f"First place goes to {_first(merged)}." if changed else "First place holds."
    rows = [[", ".join(map(criterion_name, names))] for names in sets]
    return Section(title, ["Counted as one"], rows, finding)


def _cross_check(ranking: Ranking) -> Section:
    other, names = topsis(ranking), ranking.matrix.techniques
    rows: list[list[Cell]] = [
        [names[row], int(ranking.rank[row]), int(other.rank[row]), float(other.closeness[row])]
        for row in ranking.order
    ]
    finding = f"TOPSIS puts {names[other.rank.argmin()]} first instead."
    header = ["Technique", "VIKOR rank", "TOPSIS rank", "Closeness"]
    return Section(
        "Another method: TOPSIS", header, rows, "First place holds." if other.agrees else finding
    )
