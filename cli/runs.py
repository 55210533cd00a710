"""`chestrank runs` and `chestrank resume`: list benchmarks, and finish one that was cut short."""

from typing import Annotated

import typer

from cli import results
from cli.delivery import Export, Keep, delivery
from cli.following import follow
from cli.options import AsJson, Home, Scheduler
from cli.output import print_json, print_table
from core.errors import ChestrankError


def runs(home: Home = None, as_json: AsJson = False) -> None:
    """List benchmark runs, the newest first."""
    from services.runs.records import find_run, run_titles

    header = ("run", "name", "started_utc", "state")
    rows = [
        (run.id, run.plan.name, f"{run.created_at:%Y-%m-%d %H:%M}", run.state)
        for run in map(find_run, run_titles())
    ]
    if as_json:
        print_json({"runs": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        print_table(("Run", "Name", "Started (UTC)", "State"), rows)


def resume(
    run: Annotated[str, typer.Argument(help="As `chestrank runs` lists it.")],
    beta: results.Beta = 1.0,
    weights: results.WeightsFile = None,
    v: results.Strategy = 0.5,
    keep: Keep = None,
    export: Export = None,
    scheduler: Scheduler = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a run that was cut short, and try its failed techniques again."""
    from services.runs.conduct import claimed
    from services.runs.records import ACTIVE, State, find_run, move_run, reopen_run

    deliver = delivery(find_run(run).plan, weights, v, beta, keep, export, as_json)
    with claimed(run):
        if find_run(run).is_complete:
            raise ChestrankError("That run is finished. Its ranking is on the leaderboard.")
        move_run(run, ACTIVE, State.CANCELLED)  # if a kill left it so; nobody holds it now
        reopen_run(run)
        leaderboards = follow(run)
    deliver(find_run(run), leaderboards)
