"""`chestrank benchmark`: train techniques on a cohort, and rank them."""

from dataclasses import replace
from typing import Annotated

import typer

from cli import results
from cli.audit import Cohorts, Kept, Outside, Renames, parse_renames
from cli.delivery import Export, Keep, delivery
from cli.following import follow
from cli.options import AsJson, Home, Scheduler
from core.errors import ChestrankError
from models.explain.methods import Method


def _shares(text: str) -> tuple[int, int, int]:
    try:
        train, validation, test = map(int, text.split("/"))
    except ValueError:
        raise ChestrankError(f"--split {text!r} must read like 70/10/20.") from None
    return train, validation, test


def benchmark(
    cohorts: Cohorts,
    kind: results.Kind,
    technique: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: the quick ones.")
    ] = None,
    positive: results.Positive = None,
    renames: Renames = None,
    label: Kept = None,
    preset: Annotated[str | None, typer.Option(help="bsti-4 or bsti-3, for CT volumes.")] = None,
    split: Annotated[str | None, typer.Option(help="Percentages. Default: 70/10/20.")] = None,
    folds: Annotated[int, typer.Option(help="Tests every case once, over so many folds.")] = 1,
    test: Outside = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of split and training.")] = 0,
    epochs: Annotated[int | None, typer.Option(help="For networks trained throughout.")] = None,
    fold_study: Annotated[
        bool, typer.Option("--fold-study", help="Tries k = 2 to 10 for the SVM and ANN.")
    ] = False,
    explain: Annotated[
        list[Method] | None, typer.Option(case_sensitive=False, help="Scores it; repeatable.")
    ] = None,
    explained_cases: Annotated[int | None, typer.Option(help="Default: 30.")] = None,
    beta: results.Beta = 1.0,
    weights: results.WeightsFile = None,
    v: results.Strategy = 0.5,
    name: Annotated[str | None, typer.Option(help="Its name on the leaderboard.")] = None,
    keep: Keep = None,
    export: Export = None,
    scheduler: Scheduler = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Audit a cohort, train techniques on it, rank them, and add the run to the leaderboard."""
    from core.store.files import new_id
    from services.cohorts.selection import Selection
    from services.names import clean_name
    from services.runs import records
    from services.runs.conduct import claimed
    from services.runs.plan import EXPLAINED_CASES, Plan, technique_names

    if preset and label:
        raise ChestrankError("--preset names the labels. Give it or --label, not both.")
    labels, mapped = tuple(label or ()), parse_renames(renames)
    selection = Selection(tuple(cohorts), kind, test, positive, labels, mapped, folds, seed=seed)
    selection = selection.with_preset(preset) if preset else selection
    plan = Plan(
        clean_name(name) if name else selection.name,
        replace(selection, shares=_shares(split)) if split else selection,
        technique_names(technique or []),
        epochs,
        fold_study,
        tuple(dict.fromkeys(explain or ())),
        EXPLAINED_CASES if explained_cases is None else explained_cases,
    )
    deliver = delivery(plan, weights, v, beta, keep, export, as_json)
    with claimed(run_id := new_id()):
        records.add_run(run_id, plan)
        try:
            leaderboards = follow(run_id)
        finally:
            records.forget_false_start(run_id)
    deliver(records.find_run(run_id), leaderboards)
