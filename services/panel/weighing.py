"""What a round's submitted answers come to."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from core.decision.ahp import Priorities, ahp
from core.decision.choices import Merge, Method
from core.decision.judgement import Judgement
from core.decision.panel import Panel, panel
from core.store.database import transaction
from core.store.tables import now
from services.accounts import list_accounts
from services.panel.ballots import Ballot, read_ballots, require_sight
from services.panel.rounds import Round, hold_open, read_round
from services.roles import Account, Role
from services.trail import Action, note

METHOD_NAMES = {
    Method.COLUMN_MEAN: "column mean",
    Method.EIGENVECTOR: "eigenvector",
    Method.GEOMETRIC_MEAN: "geometric mean",
}
MERGE_NAMES = {
    Merge.JUDGEMENTS: "geometric mean of answers",
    Merge.WEIGHTS: "average of weights",
}


@dataclass(frozen=True)
class Weighing:
    round: Round
    submitted: dict[str, Judgement]

    @cached_property
    def priorities(self) -> dict[str, Priorities]:
        return {name: ahp(own, self.round.method) for name, own in self.submitted.items()}

    @property
    def counted(self) -> dict[str, dict[str, float]]:
        """The own weights of each expert who is consistent enough to count."""
        return {name: own.weights for name, own in self.priorities.items() if own.acceptable}

    @cached_property
    def panel(self) -> Panel | None:
        return panel(self.submitted, self.round.method, self.round.merge) if self.counted else None

    @property
    def weights(self) -> dict[str, float] | None:
        if self.round.closed_at:
            return self.round.frozen_weights
        return self.panel.weights if self.panel else None

    @property
    def summary(self) -> str:
        count, number = len(self.counted), self.round.number
        if self.weights is None:
            answers = "consistent answers" if self.submitted else "answers"
            return f"Weights are equal, as no expert has submitted {answers} in round {number}."
        state = f"closed on {day:%d %b %Y}" if (day := self.round.closed_at) else "still open"
        left_out = len(self.submitted) - count
        return (
            f"Weights come from {count} expert{'s' * (count > 1)} in round {number}, {state} "
            f"(AHP, {METHOD_NAMES[self.round.method]})."
            + f" {left_out} more answered too inconsistently to count."
            * bool(left_out)
        )


def _weighing(database: Session, round_: Round) -> Weighing:
    ballots = read_ballots(database, round_)
    return Weighing(round_, {own.name: own.submitted for own in ballots if own.submitted})


def weighing(actor: Account, round_id: int) -> Weighing:
    with transaction() as database:
        found = _weighing(database, read_round(database, round_id))
    require_sight(actor, found.round.kind)
    return found


def roll_call(actor: Account, round_: Round) -> list[Ballot]:
    """Everyone who has begun, then each invited expert who has not. The revoked are not awaited."""
    active = {account.id: account for account in list_accounts(actor)}
    experts = [account for account in active.values() if account.role is Role.EXPERT]
    with transaction() as database:
        ballots = [b for b in read_ballots(database, round_) if b.submitted or b.user_id in active]
    begun = {ballot.user_id for ballot in ballots}
    awaited = (expert for expert in experts if round_.asks(expert) and expert.id not in begun)
    return ballots + [Ballot(expert.name, expert.id, round_.blank, None) for expert in awaited]


def close_round(actor: Account, round_id: int) -> None:
    actor.require(Role.ADMIN)
    with transaction() as database:
        weights = _weighing(database, hold_open(database, round_id)).weights
        round_ = hold_open(database, round_id, closed_at=now(), frozen_weights=weights)
        note(database, actor, Action.STOPPED, round_.title)
