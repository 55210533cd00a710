"""A ranking in plain sentences."""

from collections.abc import Sequence

from core.decision.uncertainty import FEWEST_UNITS, Uncertainty
from core.decision.vikor import Ranking

_MOST_NAMED = 5


def verdict(ranking: Ranking, uncertainty: Uncertainty | None = None) -> str:
    """Holds the techniques' names as given: escape it before showing it as Markdown or HTML."""
    if len(ranking.rank) == 1:
        return f"{ranking.leaders[0]} is the only technique, so there is nothing to compare."
    if not ranking.matrix.measured:
        return f"{_by_vikor(ranking)}; the figures were typed in, so the uncertainty is unknown."
    if uncertainty is None:
        return f"{_by_vikor(ranking)}; the uncertainty has not been estimated."
    if uncertainty.units < FEWEST_UNITS:
        return (
            f"The techniques cannot be told apart on so few patients ({uncertainty.units}; "
            f"at least {FEWEST_UNITS} are needed), though {_lead(ranking)}."
        )
    if uncertainty.clear_winner is None:
        why = _short_of_clear(ranking, uncertainty)
        return f"{listed(uncertainty.contenders)} cannot be told apart on these cases: {why}."
    chance = percent(uncertainty.chance_first[ranking.order[0]])
    sentence = f"{uncertainty.clear_winner} is the clear winner, first in {chance} of resamples"
    if others := ranking.compromise[1:]:
        sentence += f", though VIKOR also accepts {listed(others)} as a compromise"
    return f"{sentence}."


def conditions(ranking: Ranking) -> list[str]:
    """VIKOR's compromise set and, given a rival, the two conditions that decide it."""
    lines = [f"Compromise set: {', '.join(ranking.compromise)}."]
    if ranking.dq is not None:
        met = {True: "met", False: "not met"}
        lines += [
            f"Acceptable advantage (a lead in Q of at least {ranking.dq:.3g}): "
            f"{met[bool(ranking.advantage)]}.",
            f"Acceptable stability (also first on S or R): {met[bool(ranking.stability)]}.",
        ]
    return lines


def _short_of_clear(ranking: Ranking, uncertainty: Uncertainty) -> str:
    if ranking.leaders == uncertainty.contenders:
        return "they tie for first"
    if len(ranking.leaders) > 1:
        return _lead(ranking)
    rival = min(ranking.order[1:], key=lambda row: uncertainty.behind[row])
    return (
        f"{_lead(ranking)}, but beats {ranking.matrix.techniques[rival]} in "
        f"{uncertainty.behind[rival]:.1%} of resamples, short of the "
        f"{uncertainty.lead_needed:.0%} that a clear win needs on {uncertainty.units:,} patients"
    )


def _by_vikor(ranking: Ranking) -> str:
    lead, others = _lead(ranking), listed(ranking.compromise[len(ranking.leaders) :])
    if len(ranking.leaders) > 1:
        return f"{lead}, with {others} close behind" if others else lead
    if not ranking.advantage:
        return f"{lead}, but by too little to set it apart from {others}"
    if not ranking.stability:
        return (
            f"{lead}, but is best neither overall nor on its weakest criterion, "
            f"so consider {others} as well"
        )
    return f"{lead} and meets both of VIKOR's conditions for a sole choice"


def _lead(ranking: Ranking) -> str:
    verb = "ranks first" if len(ranking.leaders) == 1 else "tie for first"
    return f"{listed(ranking.leaders)} {verb}"


def listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def percent(share: float) -> str:
    """Near certainty is not rounded to certainty."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
