"""`chestrank score`: criteria from per-case predictions."""

from pathlib import Path
from typing import Annotated

import typer

from cli import results
from cli.options import AsJson, Home
from cli.output import print_json, print_text


def score(
    predictions: Annotated[
        Path, typer.Argument(help="Table of case, technique, truth, prediction.")
    ],
    kind: results.Kind,
    positive: results.Positive = None,
    labels: results.Labels = None,
    beta: results.Beta = 1.0,
    also: Annotated[
        list[str] | None, typer.Option(help="Adds roc_auc, g_mean or brier_score; repeatable.")
    ] = None,
    rank: Annotated[
        bool, typer.Option("--rank", help="Also rank, with uncertainty. --weights implies it.")
    ] = False,
    weights: results.WeightsFile = None,
    v: results.Strategy = 0.5,
    seed: Annotated[int, typer.Option(help="Seed of the resampling.")] = 0,
    save: Annotated[Path | None, typer.Option(help="Write the criteria to this CSV file.")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Compute each technique's criteria from its per-case predictions."""
    from core.decision.matrix_table import matrix_csv
    from core.decision.weights_table import read_weights
    from core.evaluation.breakdown import label_doubts
    from core.evaluation.catalogue import default_keys
    from core.evaluation.contest import contest
    from core.evaluation.criteria import decision_matrix
    from core.evaluation.predictions_table import read_predictions

    table = read_weights(weights) if weights else None
    scored = read_predictions(predictions, kind, positive, labels or ())
    matrix = decision_matrix(
        scored, beta, list(dict.fromkeys([*default_keys(kind), *(also or ())]))
    )
    ranked = None
    if rank or table:
        ranked = contest(scored, table, criteria=matrix.criteria, v=v, beta=beta, seed=seed)
    if save:
        save.write_bytes(matrix_csv(matrix))
    notes = label_doubts(scored)
    if as_json:
        result = results.criteria_json(matrix)
        result |= {"cases": len(scored.cases), "labels": scored.task.labels, "notes": notes}
        if ranked:
            result |= results.ranking_json(ranked.ranking, ranked.uncertainty)
        print_json(result)
        return
    if ranked:
        results.print_ranking(ranked.ranking, ranked.uncertainty)
    results.print_criteria(matrix)
    print_text(f"{len(scored.cases):,} cases. Labels: {', '.join(scored.task.labels)}")
    for note in notes:
        print_text(f"Note: {note}")
