"""What an admin does with runs."""

from core.store.files import new_id
from models.card import ModelCard
from services.roles import Account, Role
from services.runs import keeping, records
from services.runs.conduct import claimed
from services.runs.plan import Plan
from services.runs.records import ACTIVE, RunRecord, State
from services.trail import Action, note_alone

_SECONDS_TO_STOP = 3


def submit_run(actor: Account, plan: Plan) -> str:
    """The server's queue takes it from here."""
    actor.require(Role.ADMIN)
    records.add_run(run_id := new_id(), plan, actor)
    return run_id


def list_runs(actor: Account) -> dict[str, str]:
    actor.require(Role.ADMIN)
    return records.run_titles()


def see_run(actor: Account, run_id: str) -> RunRecord:
    actor.require(Role.ADMIN)
    return records.find_run(run_id)


def cancel_run(actor: Account, run_id: str) -> None:
    actor.require(Role.ADMIN)
    records.stop_run(run_id, actor)


def resume_run(actor: Account, run_id: str) -> None:
    actor.require(Role.ADMIN)
    records.reopen_run(run_id, actor)


def remove_run(actor: Account, run_id: str) -> None:
    """Its leaderboards, and the models that were kept from it, stay."""
    actor.require(Role.ADMIN)
    records.move_run(run_id, ACTIVE, State.CANCELLED)
    with claimed(records.find_run(run_id).id, _SECONDS_TO_STOP):
        records.delete_run(run_id, actor)


def keep_model(actor: Account, run_id: str, technique: str, name: str) -> ModelCard:
    card = keeping.keep(see_run(actor, run_id), technique, name)
    note_alone(actor, Action.PUBLISHED, f"model {card.name} from run {run_id}")
    return card
