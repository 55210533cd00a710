"""A page asks the database equally often, however much there is to show."""

import pytest
from sqlalchemy import Engine, event

from benchmarks.width import home, synthetic
from models import own_techniques
from services import accounts
from services.leaderboard.exports import REPORT, export
from services.leaderboard.standing import Choice, standing
from services.leaderboard.validation import objective_section
from services.panel.results import progress_section
from services.panel.weighing import roll_call
from services.runs.plan import technique_names
from services.shared_cohort import count_offered
from services.study_exports import worklist_csv


def filled(count):
    return accounts.signed_in(home.fill(synthetic.Size(2, count, count, count)))


def queries_to_show_everything(admin):
    queries = []

    def note(*arguments):
        queries.append(arguments)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        export(admin, Choice(home.BENCHMARK), REPORT)
        worklist_csv(admin)
        count_offered(admin)
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    return len(queries)


@pytest.mark.usefixtures("on_sqlite")
def test_queries_do_not_grow_with_techniques_experts_or_studies(tmp_path, monkeypatch):
    few = queries_to_show_everything(filled(2))
    monkeypatch.setenv("CHESTRANK_HOME", str(tmp_path / "larger"))
    assert queries_to_show_everything(filled(20)) == few > 0


def test_naming_every_own_technique_reads_each_once(monkeypatch):
    filled(20)
    read, described = [], own_techniques.described
    monkeypatch.setattr(own_techniques, "described", lambda x: read.append(x) or described(x))
    names = [f"vendor-{number}" for number in range(20)]
    assert technique_names(names) == tuple(names)
    assert len(read) == len(names)


def test_long_tables_lead_with_what_matters():
    ranked = standing(admin := filled(30), Choice(home.BENCHMARK))
    experts = progress_section(ranked.weighing, roll_call(admin, ranked.weighing.round)).rows
    assert [row[0] for row in experts[:4]] == [f"Test expert {n}" for n in (9, 19, 29, 0)]
    assert objective_section(ranked).rows[0][1] == f"{', '.join(ranked.order[:4])} and 6 others"
