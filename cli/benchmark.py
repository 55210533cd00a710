"""`chestrank benchmark`: train techniques on a cohort, and rank them."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cli import results
from cli.options import AsJson, Home
from cli.output import print_json, print_text, progress_bars
from core.errors import ChestrankError


def _renames(pairs: list[str]) -> dict[str, str]:
    parts = [[side.strip() for side in pair.split("=", 1)] for pair in pairs]
    for pair, sides in zip(pairs, parts, strict=True):
        if len(sides) != 2 or not all(sides):
            raise ChestrankError(f"--map {pair!r} must read OLD=NEW.")
    return dict(parts)


def benchmark(
    cohorts: Annotated[
        list[Path], typer.Argument(help="labels.csv, or a folder of class folders.")
    ],
    kind: results.Kind,
    technique: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: all.")] = None,
    positive: results.Positive = None,
    renames: Annotated[
        list[str] | None, typer.Option("--map", help="OLD=NEW renames or merges a label.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="Keeps only these labels.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of split and training.")] = 0,
    beta: results.Beta = 1.0,
    weights: results.WeightsFile = None,
    v: results.Strategy = 0.5,
    name: Annotated[str | None, typer.Option(help="Its name on the leaderboard.")] = None,
    keep: Annotated[
        str | None, typer.Option(help="Keeps each CNN for reading, as KEEP-TECHNIQUE.")
    ] = None,
    export: Annotated[Path | None, typer.Option(help="Also write predictions to a folder.")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Train techniques on one split by patient, rank them, and add the run to the leaderboard."""
    from core.decision.weights_table import read_weights
    from core.evaluation.contest import contest
    from core.evaluation.criteria import decision_matrix
    from core.evaluation.predictions import predictions_from_texts
    from core.evaluation.task import build_task
    from services.benchmarks import export_run, store_run
    from services.names import clean_name
    from services.runs import Plan, run_benchmark

    table = read_weights(weights) if weights else None
    rank = partial(contest, weights=table, v=v, beta=beta, seed=seed)
    # A rehearsal on two cases, so that a mistake in the options shows before the training.
    pair = ["a", "b"]
    task = build_task(kind, pair, positive="a" if kind == "binary" else None)
    rank(predictions_from_texts(task, pair, pair, {"a": pair}, {"a": [[1, 0], [0, 1]]}))
    name = name and clean_name(name)

    plan = Plan(
        cohorts, kind, technique or (), positive, label or (), _renames(renames or []), seed, keep
    )
    with progress_bars() as progress:
        run = run_benchmark(plan, progress)
    run = replace(run, name=name or run.name)
    store_run(run)
    if export:
        export_run(run, export)
    ranked, matrix = rank(run.predictions), decision_matrix(run.predictions, beta)
    if as_json:
        ranking = results.ranking_json(ranked.ranking, ranked.uncertainty)
        print_json(results.criteria_json(matrix) | ranking | run.details)
        return
    results.print_ranking(ranked.ranking, ranked.uncertainty)
    results.print_criteria(matrix)
    print_text(f"{run.about} The run is on the leaderboard as {run.name}.")
