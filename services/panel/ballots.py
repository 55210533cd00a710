"""Experts' answers. Each is saved at once, and counts when its expert submits them all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core.decision.judgement import Judgement, Pair
from core.decision.pairwise_table import read_judgement
from core.errors import ChestrankError
from core.evaluation.catalogue import criterion_name
from core.evaluation.task import TaskKind
from core.store.database import transaction
from core.store.panel_tables import BallotRow
from core.upload import Upload
from services.names import clean_name
from services.panel.rounds import Round, hold_open, list_rounds
from services.roles import Account, NotAllowedError, Role
from services.trail import Action, note


@dataclass(frozen=True)
class Ballot:
    """`submitted` keeps counting while its expert changes the `draft`."""

    name: str
    user_id: int | None
    draft: Judgement
    submitted: Judgement | None


def _stored(judgement: Judgement) -> list[Any]:
    return [[*pair, ratio] for pair, ratio in judgement.answers.items()]


def _judgement(round_: Round, stored: list[Any]) -> Judgement:
    return replace(round_.blank, answers={(a, b): ratio for a, b, ratio in stored})


def read_ballots(database: Session, round_: Round, **where: object) -> list[Ballot]:
    rows = select(BallotRow).filter_by(round_id=round_.id, **where).order_by(BallotRow.id)
    return [
        Ballot(
            row.name,
            row.user_id,
            _judgement(round_, row.draft),
            _judgement(round_, row.submitted) if row.submitted else None,
        )
        for row in database.scalars(rows)
    ]


def own_ballot(actor: Account, round_: Round) -> Ballot:
    actor.require(Role.EXPERT)
    with transaction() as database:
        found = read_ballots(database, round_, user_id=actor.id)
    return found[0] if found else Ballot(actor.name, actor.id, round_.blank, None)


@contextmanager
def _changing(actor: Account, round_id: int, deed: Action) -> Iterator[tuple[BallotRow, Judgement]]:
    with transaction() as database:
        round_ = hold_open(database, round_id)
        if not round_.invites(actor):
            raise NotAllowedError("You are not on this round's panel. Ask the admin to add you.")
        whose = {"round_id": round_id, "user_id": actor.id}
        row = database.scalar(select(BallotRow).filter_by(**whose))
        row = row or BallotRow(**whose, name=actor.name, draft=[])
        database.add(row)
        note(database, actor, deed, round_.title)
        yield row, _judgement(round_, row.draft)


def answer(actor: Account, round_id: int, pair: Pair, ratio: float) -> None:
    """`ratio` is how many times the first of the pair outweighs the second."""
    with _changing(actor, round_id, Action.ANSWERED) as (row, draft):
        row.draft = _stored(draft.with_answer(*pair, ratio))


def submit(actor: Account, round_id: int) -> None:
    with _changing(actor, round_id, Action.SUBMITTED) as (row, draft):
        _require_every_pair(draft)
        row.submitted = row.draft


def _require_every_pair(judgement: Judgement) -> None:
    if missing := judgement.unanswered:
        example = " against ".join(map(criterion_name, missing[0]))
        raise ChestrankError(f"Answer every pair first: {len(missing)} to go, such as {example}.")


def unfinished_task(actor: Account) -> TaskKind | None:
    """Where an expert has answers that are not submitted yet."""
    for kind in TaskKind:
        if (round_ := list_rounds(kind)[0]).asks(actor):
            ballot = own_ballot(actor, round_)
            if ballot.draft.answers and ballot.draft != ballot.submitted:
                return kind
    return None


def may_see_results(actor: Account, kind: TaskKind) -> bool:
    """An expert who knew the ranking or colleagues' views could answer to suit them."""
    if actor.role is not Role.EXPERT:
        return True
    rounds = list_rounds(kind)
    counted = rounds[:1] if rounds[0].asks(actor) else rounds
    return any(own_ballot(actor, round_).submitted for round_ in counted)


def require_sight(actor: Account, kind: TaskKind) -> None:
    if not may_see_results(actor, kind):
        raise NotAllowedError(f"Submit your own answers for the {kind} task to see its results.")


def read_table_for(round_: Round, upload: Upload) -> Judgement:
    """A pairwise table filled in elsewhere, if it answers exactly this round's questions."""
    keys = round_.blank.criteria
    judgement = read_judgement(upload, keys)
    if different := set(judgement.criteria) ^ set(keys):
        raise ChestrankError(
            f"{upload.name} and this round differ in their criteria: "
            f"{', '.join(sorted(map(criterion_name, different)))}. Start from the blank table."
        )
    _require_every_pair(judgement)
    return judgement.among(keys)


def import_table(actor: Account, round_id: int, expert: str, upload: Upload) -> None:
    actor.require(Role.ADMIN)
    name = f"{clean_name(expert)} (imported)"
    with transaction() as database:
        round_ = hold_open(database, round_id)
        if read_ballots(database, round_, name=name):
            raise ChestrankError(f"{name} is already on the panel. Withdraw that table first.")
        answers = _stored(read_table_for(round_, upload))
        database.add(BallotRow(round_id=round_id, name=name, draft=answers, submitted=answers))
        note(database, actor, Action.UPLOADED, f"the table of {name} in {round_.title}")


def withdraw_table(actor: Account, round_id: int, name: str) -> None:
    """Only an imported table: answers given here are never removed."""
    actor.require(Role.ADMIN)
    with transaction() as database:
        round_ = hold_open(database, round_id)
        database.execute(delete(BallotRow).filter_by(round_id=round_id, user_id=None, name=name))
        note(database, actor, Action.DELETED, f"the table of {name} in {round_.title}")
