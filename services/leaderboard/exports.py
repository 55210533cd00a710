"""A ranking's two files: made on request, or frozen when it is published."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from core.evaluation.task import TaskKind
from core.home import home
from core.store.database import transaction
from core.store.files import new_id, writing
from core.store.panel_tables import PublicationRow
from core.store.scratch import pending
from services.leaderboard.report import report_html
from services.leaderboard.standing import Choice, Standing, standing
from services.leaderboard.workbook import workbook_xlsx
from services.panel.ballots import require_sight
from services.roles import Account, NotAllowedError, Role
from services.trail import Action, note, note_alone

REPORT, WORKBOOK = "ranking.html", "ranking.xlsx"
_MAKERS = {REPORT: report_html, WORKBOOK: workbook_xlsx}
_ABSENT = "There is no such export."


@dataclass(frozen=True)
class Publication:
    id: str
    name: str
    verdict: str
    created_at: datetime


def export(actor: Account, choice: Choice, file_name: str) -> bytes:
    if file_name not in _MAKERS:
        raise NotAllowedError(_ABSENT)
    content = _MAKERS[file_name](standing(actor, choice))
    note_alone(actor, Action.EXPORTED, f"the ranking of leaderboard {choice.benchmark_id}")
    return content


def _file(publication_id: str, file_name: str) -> Path:
    return home() / "published" / publication_id / file_name


def publish(actor: Account, shown: Standing) -> str:
    """Takes the ranking that the admin saw, so that a late answer cannot slip in."""
    actor.require(Role.ADMIN)
    benchmark = shown.benchmark
    row = PublicationRow(
        id=new_id(), kind=benchmark.kind, name=benchmark.name, verdict=shown.verdict
    )
    contents = {name: make(shown) for name, make in _MAKERS.items()}
    with pending(_file(row.id, REPORT).parent), transaction() as database:
        for file_name, content in contents.items():
            with writing(_file(row.id, file_name)) as file:
                file.write(content)
        database.add(row)
        note(database, actor, Action.PUBLISHED, f"ranking {row.id} of leaderboard {benchmark.id}")
    return row.id


def list_publications(actor: Account, kind: TaskKind) -> list[Publication]:
    require_sight(actor, kind)
    rows = select(PublicationRow).filter_by(kind=kind).order_by(PublicationRow.created_at.desc())
    with transaction() as database:
        return [Publication(r.id, r.name, r.verdict, r.created_at) for r in database.scalars(rows)]


def published_file(actor: Account, publication_id: str, file_name: str) -> bytes:
    with transaction() as database:
        row = database.get(PublicationRow, publication_id)
    if row is None or file_name not in _MAKERS:
        raise NotAllowedError(_ABSENT)
    require_sight(actor, TaskKind(row.kind))
    note_alone(actor, Action.EXPORTED, f"published ranking {row.id}")
    return _file(row.id, file_name).read_bytes()
