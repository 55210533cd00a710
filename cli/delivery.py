"""What the command line does with a finished run: exports it, keeps its models and prints it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli import results
from cli.output import print_json, print_table, print_text

if TYPE_CHECKING:
    from core.evaluation.contest import Contest
    from core.evaluation.predictions import Predictions
    from services.benchmarks import Run
    from services.runs.plan import Plan
    from services.runs.records import RunRecord

Keep = Annotated[str | None, typer.Option(help="Offers each model for reading, as KEEP-TECHNIQUE.")]
Export = Annotated[Path | None, typer.Option(help="Also write predictions to a folder.")]


def delivery(
    plan: Plan,
    weights: Path | None,
    v: float,
    beta: float,
    keep: str | None,
    export: Path | None,
    as_json: bool,
) -> Callable[[RunRecord, list[Run]], None]:
    """It is rehearsed now, so that a mistake in these options shows before the training."""
    from core.decision.weights_table import read_weights
    from core.evaluation.contest import contest
    from core.evaluation.predictions import predictions_from_texts
    from core.evaluation.task import build_task
    from services.benchmarks import export_run
    from services.runs import keeping
    from services.trail import Action, Nobody, note_alone

    table, kind, pair = read_weights(weights) if weights else None, plan.selection.kind, ["a", "b"]
    rank = partial(contest, weights=table, v=v, beta=beta, seed=plan.selection.seed)
    task = build_task(kind, pair, positive="a" if kind == "binary" else None)
    rank(predictions_from_texts(task, pair, pair, {"a": pair}, {"a": [[1, 0], [0, 1]]}))
    if keep is not None:
        keeping.check_prefix(keep, plan)
    if export:
        export.mkdir(parents=True, exist_ok=True)

    def deliver(record: RunRecord, leaderboards: list[Run]) -> None:
        if export:
            for leaderboard, folder in zip(
                leaderboards, (export, export / "outside"), strict=False
            ):
                export_run(leaderboard, folder)
            note_alone(Nobody.COMMAND_LINE, Action.EXPORTED, f"the predictions of run {record.id}")
        for card in keeping.keep_all(record, keep) if keep is not None else ():
            kept = f"model {card.name} from run {record.id}"
            note_alone(Nobody.COMMAND_LINE, Action.PUBLISHED, kept)
            print_text(f"{card.name} is in the reading room.", stderr=True)
        _print_run(record, leaderboards, rank, beta, as_json)

    return deliver


def _print_run(
    record: RunRecord,
    leaderboards: list[Run],
    rank: Callable[[Predictions], Contest],
    beta: float,
    as_json: bool,
) -> None:
    """With an outside test, that is the JSON's ranking, and the other stands under `inside`."""
    from cli.findings import print_findings
    from core.evaluation.criteria import decision_matrix
    from models.catalogue import technique_named
    from services.leaderboard.explanations import explanation_rows
    from services.runs.sections import PAIRED_TITLE, technique_sections

    whole: dict[str, Any] = {}
    for run in leaderboards:
        ranked, matrix = rank(run.predictions), decision_matrix(run.predictions, beta)
        if as_json:
            ranking = results.ranking_json(ranked.ranking, ranked.uncertainty)
            inside = {"inside": whole} if whole else {}
            whole = results.criteria_json(matrix) | ranking | run.details | inside
            continue
        print_text(f"\n{run.name}\n{run.about}\n")
        results.print_ranking(ranked.ranking, ranked.uncertainty)
        results.print_criteria(matrix)
        if rows := explanation_rows(run.explanations):
            print_table(list(rows[0]), [list(row.values()) for row in rows])
        assert run.audit
        print_findings(run.audit)
    if as_json:
        print_json(whole | {"run": record.id, "failures": record.failures, "tables": record.tables})
    else:
        for technique in record.tables:
            # Each table is printed where its paper has it. The Runs page shows them all.
            on_volumes = technique_named(technique).form.is_volume
            for section in technique_sections(record, technique):
                if on_volumes if section.title == PAIRED_TITLE else record.plan.fold_study:
                    print_text(f"\n{technique}: {section.title}. {section.note}".strip(" "))
                    print_table(section.header, section.rows)
        print_text("\nThe run is on the leaderboard, and its details are on the Runs page.")
    for technique, cause in record.failures.items():
        print_text(f"{technique} failed, and is not ranked. {cause}", stderr=True)
