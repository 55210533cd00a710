"""Turns the outcomes of a run's jobs into leaderboards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from core.evaluation.paired import validation_against_test
from core.evaluation.predictions import Predictions, Provenance
from models.classifier import Table
from models.job import Outcome, read_outcome
from services.benchmarks import Run, store_run
from services.cohorts.examine import Examined
from services.runs.keeping import record_test
from services.runs.records import RunRecord, State, run_row
from services.runs.sections import PAIRED_TITLE

Outcomes = Mapping[str, Sequence[Outcome]]  # by technique, then by fold


def _predictions(found: Examined, outcomes: Outcomes, marked: NDArray[np.bool_]) -> Predictions:
    """`marked` is folds by cases, true where that fold's model answers for the case."""
    rows = np.flatnonzero(marked.any(0))
    folds, cases = marked.argmax(0)[rows], [found.cases[row] for row in rows]
    sources = np.array([case.source for case in cases])
    return Predictions(
        found.task,
        cases=np.array([case.id for case in cases]),
        techniques=tuple(outcomes),
        truth=found.task.encode([case.label for case in cases]),
        calls=np.array(
            [np.array([o.calls for o in own])[folds, rows] for own in outcomes.values()]
        ),
        scores=np.array(
            [np.array([o.scores for o in own])[folds, rows] for own in outcomes.values()], float
        ),
        group=np.array(found.groups).astype(str)[rows],
        source=sources if any(sources) else None,
    )


def _in_fold(found: Examined, fold: int, partition: str) -> NDArray[np.bool_]:
    marked = np.zeros((len(found.splits), len(found.cases)), bool)
    marked[fold] = np.equal(found.splits[fold], partition)
    return marked


def _tables(found: Examined, technique: str, own: Sequence[Outcome], seed: int) -> dict[str, Table]:
    def on(fold: int, partition: str) -> Predictions:
        return _predictions(found, {technique: own}, _in_fold(found, fold, partition))

    paired = validation_against_test(on(0, "validation"), on(0, "test"), seed)
    tables: dict[str, Table] = {}
    if len(own) > 1:
        tested = [on(fold, "test") for fold in range(len(own))]
        tables["Folds"] = [
            {
                "Fold": fold + 1,
                "Test cases": len(each.cases),
                "Wholly right": float((each.calls[0] == each.truth).all(1).mean()),
                "Chosen": own[fold].settings,
            }
            for fold, each in enumerate(tested)
        ]
    return tables | own[0].tables | {PAIRED_TITLE: paired}


def gather(run: RunRecord, found: Examined, seconds_per_scan: Mapping[str, float]) -> list[Run]:
    """Stores the ranking on the cohort's own test cases, then any on the outside test."""
    outcomes: dict[str, list[Outcome]] = {}
    for job in run.jobs:
        if job.state is State.FINISHED:
            outcomes.setdefault(job.technique, []).append(read_outcome(job.outcome_file))
    first, seed = {name: own[0] for name, own in outcomes.items()}, run.plan.selection.seed
    provenance = Provenance(found.cohort_hash, seed, {k: o.model_hash for k, o in first.items()})

    def predictions(marked: NDArray[np.bool_]) -> Predictions:
        return replace(_predictions(found, outcomes, marked), provenance=provenance)

    failed = f" Not ranked, as they failed: {', '.join(run.failures)}." if run.failures else ""
    inside = Run(
        name=run.plan.name,
        about=found.about + failed,
        predictions=predictions(np.equal(found.splits, "test")),
        settings={name: outcome.settings for name, outcome in first.items()},
        figures={k: {"time_per_scan": seconds_per_scan[k]} | o.figures for k, o in first.items()},
        audit=found.audit,
        explanations={name: o.explanations for name, o in first.items() if o.explanations},
    )
    leaderboards = {run.id: inside}
    if found.outside_name:
        outside = predictions(_in_fold(found, 0, "outside"))
        assert outside.group is not None
        which = "first fold's models" if len(found.splits) > 1 else "models"
        leaderboards[f"outside-{run.id}"] = replace(
            inside,
            name=f"{run.plan.name}, tested on {found.outside_name}",
            about=f"The {which} of {run.plan.name}, on {len(outside.cases):,} cases of "
            f"{found.outside_name} in {len(set(outside.group))} patient groups.{failed}",
            predictions=outside,
            audit=found.outside_audit,
            explanations={},
        )

    own_test = predictions(_in_fold(found, 0, "test"))
    for job in run.models.values():
        record_test(job, own_test, [finding["message"] for finding in found.audit["findings"]])
    tables = {name: _tables(found, name, own, seed) for name, own in outcomes.items()}
    with run_row(run.id) as row:
        row.tables = tables
    for benchmark_id, leaderboard in leaderboards.items():
        store_run(leaderboard, benchmark_id)
    return list(leaderboards.values())
