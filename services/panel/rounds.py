"""A round: the criteria of one task kind, and the experts who weigh them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core.decision.choices import Merge, Method
from core.decision.judgement import Judgement
from core.decision.matrix import Direction, check_names
from core.errors import ChestrankError
from core.evaluation.catalogue import CRITERIA, Criterion, Origin, criteria_for, known_criterion
from core.evaluation.task import TaskKind
from core.store.database import transaction
from core.store.panel_tables import RoundRow
from core.tables.table import name_key
from services.names import clean_name
from services.roles import Account, NotAllowedError, Role
from services.trail import Action, note

# Saaty's random index ends here, and 15 criteria are already 105 questions.
MOST_CRITERIA = 15


@dataclass(frozen=True)
class Round:
    """With nobody in `invited`, every expert is."""

    id: int
    kind: TaskKind
    number: int
    criteria: tuple[Criterion, ...]
    invited: frozenset[int]
    method: Method
    merge: Merge
    closed_at: datetime | None
    frozen_weights: dict[str, float] | None

    @property
    def title(self) -> str:
        return f"{self.kind} round {self.number}"

    @property
    def blank(self) -> Judgement:
        return Judgement(tuple(criterion.key for criterion in self.criteria))

    def invites(self, account: Account) -> bool:
        chosen = not self.invited or account.id in self.invited
        return account.role is Role.ADMIN or (account.role is Role.EXPERT and chosen)

    def asks(self, account: Account) -> bool:
        return self.closed_at is None and self.invites(account)


def own_criterion(name: str, explanation: str, direction: Direction) -> Criterion:
    """A column of the admin's own, such as price, whose figures are typed in."""
    name = clean_name(name)
    if known := known_criterion(name):
        raise ChestrankError(f"{name!r} means {known.name}. Pick that, or choose another name.")
    return Criterion(name, name, explanation.strip(), direction, Origin.OUTSIDE, (), None)


def _criterion(stored: str | list[Any]) -> Criterion:
    if isinstance(stored, str):
        return CRITERIA[stored]
    name, explanation, direction = stored
    return Criterion(name, name, explanation, Direction(direction), Origin.OUTSIDE, (), None)


def _round(row: RoundRow) -> Round:
    kind = TaskKind(row.kind)
    return Round(
        row.id,
        kind,
        row.number,
        tuple(map(_criterion, row.criteria)) if row.criteria else criteria_for(kind),
        frozenset(row.invited or ()),
        Method(row.method),
        Merge(row.merge),
        row.closed_at,
        row.frozen_weights,
    )


def list_rounds(kind: TaskKind) -> list[Round]:
    """The current round first. There is always one."""
    with transaction() as database:
        rows = select(RoundRow).filter_by(kind=kind).order_by(RoundRow.number.desc())
        return [_round(row) for row in database.scalars(rows)]


def read_round(database: Session, round_id: int) -> Round:
    row = database.get(RoundRow, round_id)
    if row is None:
        raise NotAllowedError("There is no such round.")
    return _round(row)


def hold_open(database: Session, round_id: int, **changes: object) -> Round:
    """Locks the round for this transaction, so that no answer races another or the closing."""
    still_open = update(RoundRow).filter_by(id=round_id, closed_at=None)
    row = database.scalar(still_open.values(changes or {"closed_at": None}).returning(RoundRow))
    if row is None:
        raise NotAllowedError("This round is closed, so nothing in it can change.")
    return _round(row)


def open_round(
    actor: Account, kind: TaskKind, criteria: Sequence[Criterion], experts: Collection[Account] = ()
) -> Round:
    """With no experts named, all are invited, including those who join later."""
    actor.require(Role.ADMIN)
    if not 2 <= len(criteria) <= MOST_CRITERIA:
        raise ChestrankError(f"Choose 2 to {MOST_CRITERIA} criteria.")
    check_names("criterion", [name_key(criterion.key) for criterion in criteria])
    for criterion in criteria:
        if criterion.tasks and kind not in criterion.tasks:
            raise ChestrankError(f"{criterion.name} is not for a {kind} task. Leave it out.")
    last = list_rounds(kind)[0]
    if last.closed_at is None:
        raise ChestrankError(f"Round {last.number} is still open. Close it first.")
    row = RoundRow(
        kind=kind,
        number=last.number + 1,
        criteria=[c.key if c.tasks else [c.name, c.explanation, c.direction] for c in criteria],
        invited=[expert.id for expert in experts],
        method=last.method,
        merge=last.merge,
    )
    with transaction(write=True) as database:
        if database.scalar(select(RoundRow.id).filter_by(kind=kind, number=row.number)):
            raise ChestrankError(f"Round {row.number} has just been opened. Reload the page.")
        database.add(row)
        note(database, actor, Action.STARTED, _round(row).title)
    return _round(row)


def add_expert(actor: Account, round_id: int, expert: Account) -> None:
    actor.require(Role.ADMIN)
    with transaction() as database:
        if invited := hold_open(database, round_id).invited:
            round_ = hold_open(database, round_id, invited=sorted(invited | {expert.id}))
            note(database, actor, Action.INVITED, f"{expert.name} to {round_.title}")


def choose_methods(actor: Account, round_id: int, method: Method, merge: Merge) -> None:
    actor.require(Role.ADMIN)
    with transaction() as database:
        round_ = hold_open(database, round_id, method=method, merge=merge)
        note(database, actor, Action.CHANGED, f"the methods of {round_.title}: {method}, {merge}")
