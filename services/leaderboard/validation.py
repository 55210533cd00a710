"""The two validations of Albahri et al. 2020: by groups of the ranking, and by experts."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from core.decision.validation import objective_validation
from core.decision.verdict import listed
from core.errors import ChestrankError
from core.store.database import transaction
from core.store.panel_tables import OpinionRow
from services.leaderboard.standing import Standing
from services.panel.ballots import require_sight
from services.roles import Account, Role
from services.sections import Cell, Section
from services.trail import Action, note

LONGEST_REASON = 1000


@dataclass(frozen=True)
class Opinion:
    """`is_current` is false if the techniques stood in another order when it was given."""

    expert: str
    agrees: bool
    reason: str
    is_current: bool


def give_opinion(actor: Account, standing: Standing, agrees: bool, reason: str) -> None:
    actor.require(Role.EXPERT)
    require_sight(actor, standing.benchmark.kind)
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= LONGEST_REASON:
        raise ChestrankError(f"Say why, in up to {LONGEST_REASON:,} characters.")
    opinion = {"user_id": actor.id, "seen": standing.order, "agrees": agrees, "reason": reason}
    with transaction(write=True) as database:
        database.merge(OpinionRow(**_subject(standing), **opinion))
        note(database, actor, Action.ANSWERED, f"on leaderboard {standing.benchmark.id}")


def _subject(standing: Standing) -> dict[str, object]:
    return {"benchmark_id": standing.benchmark.id, "round_id": standing.weighing.round.id}


def opinions(standing: Standing) -> list[Opinion]:
    rows = select(OpinionRow).filter_by(**_subject(standing)).order_by(OpinionRow.user_id)
    rows = rows.options(joinedload(OpinionRow.user))
    with transaction() as database:
        return [
            Opinion(row.user.name, row.agrees, row.reason, row.seen == standing.order)
            for row in database.scalars(rows)
        ]


def subjective_section(standing: Standing) -> Section:
    given = opinions(standing)
    current = [opinion.agrees for opinion in given if opinion.is_current]
    rows = [
        [
            opinion.expert,
            ("Agrees" if opinion.agrees else "Disagrees")
            + " with an earlier order" * (not opinion.is_current),
            opinion.reason,
        ]
        for opinion in sorted(given, key=lambda opinion: (not opinion.is_current, opinion.agrees))
    ]
    finding = "No expert has judged this order yet."
    if current:
        finding = f"Experts who agree with this order: {sum(current)} of {len(current)}."
    return Section("Subjective validation", ["Expert", "View", "Reason"], rows, finding)


def objective_section(standing: Standing) -> Section:
    title = "Objective validation"
    if len(standing.order) < 2:
        return Section(title, [], [], "It needs two techniques or more.")
    found = objective_validation(standing.ranking)
    rows: list[list[Cell]] = [
        [number, listed(group.techniques), group.mean, group.sd]
        for number, group in enumerate(found.groups, 1)
    ]
    finding = (
        "Passed: better-ranked groups fall less short of the best."
        if found.passed
        else "Not passed: the groups' shortfalls do not grow down the ranking."
    )
    note = "The same shortfalls made the ranking, so even pure chance usually passes."
    if standing.uncertainty:
        note += " The chance of being first is the better guide."
    return Section(title, ["Group", "Techniques", "Mean shortfall", "SD"], rows, finding, note)
