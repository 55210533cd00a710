"""Columns that predictions cannot give, such as price, typed in by the admin."""

import math
from collections.abc import Mapping

from sqlalchemy import select

from core.errors import ChestrankError
from core.evaluation.catalogue import Criterion, Origin, spelt_as
from core.store.database import transaction
from core.store.panel_tables import FiguresRow
from services.benchmarks import Benchmark
from services.leaderboard.explanations import counted_method, recorded_figures
from services.panel.rounds import Round
from services.roles import Account, Role
from services.trail import Action, note


def open_columns(benchmark: Benchmark, round_: Round) -> list[Criterion]:
    """The round's criteria that neither the benchmark nor its predictions can give."""
    own = benchmark.typed.matrix.criteria if benchmark.typed else ()
    method = counted_method(benchmark, None)
    return [
        criterion
        for criterion in round_.criteria
        if criterion.origin is Origin.OUTSIDE
        and not (recorded_figures(benchmark, criterion.key, method) or spelt_as(criterion.key, own))
    ]


def typed_figures(benchmark_id: str) -> dict[str, dict[str, float]]:
    """By criterion, then by technique."""
    with transaction() as database:
        rows = database.scalars(select(FiguresRow).filter_by(benchmark_id=benchmark_id))
        return {row.criterion: row.by_technique for row in rows}


def type_in(
    actor: Account, benchmark_id: str, criterion: str, figures: Mapping[str, float | None]
) -> None:
    """Replaces the column. None leaves a technique's cell empty."""
    actor.require(Role.ADMIN)
    given = {technique: figure for technique, figure in figures.items() if figure is not None}
    if not all(map(math.isfinite, given.values())):
        raise ChestrankError("Each figure must be an ordinary number. Correct it, or clear it.")
    with transaction(write=True) as database:
        row = FiguresRow(benchmark_id=benchmark_id, criterion=criterion, by_technique=given)
        database.merge(row)
        note(database, actor, Action.CHANGED, f"{criterion} on leaderboard {benchmark_id}")
