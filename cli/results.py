"""The options and the output that `score`, `rank` and `benchmark` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.output import print_table, print_text
from core.errors import ChestrankError
from core.evaluation.task import TaskKind

if TYPE_CHECKING:
    from core.decision.matrix import DecisionMatrix
    from core.decision.uncertainty import Uncertainty
    from core.decision.vikor import Ranking


def _needed_if_binary(context: typer.Context, label: str | None) -> str | None:
    if label is None and context.params.get("kind") == TaskKind.BINARY:
        raise ChestrankError("A binary task needs --positive LABEL: the label that it looks for.")
    return label


Kind = Annotated[TaskKind, typer.Option("--task", case_sensitive=False, help="The kind of task.")]
Positive = Annotated[
    str | None,
    typer.Option(
        "--positive", callback=_needed_if_binary, help="The label that a binary task looks for."
    ),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", help="Declares the label set; repeat for each.")
]
Beta = Annotated[
    float, typer.Option("--beta", help="How many times recall outweighs precision in F scores.")
]
WeightsFile = Annotated[
    Path | None,
    typer.Option("--weights", help="Table of criterion, weight and, optionally, direction."),
]
Strategy = Annotated[
    float, typer.Option("--v", help="From 0 (the weakest criterion decides) to 1 (the sum does).")
]


def criteria_json(matrix: DecisionMatrix) -> dict[str, Any]:
    undefined = {
        technique: [key for key in matrix.criteria if (technique, key) in matrix.undefined]
        for technique in matrix.techniques
    }
    return {"criteria": matrix.by_technique(), "undefined": undefined}


def print_criteria(matrix: DecisionMatrix) -> None:
    """The longer of techniques and criteria runs down the page."""
    from core.evaluation.catalogue import criterion_name

    rows = [["Technique", *map(criterion_name, matrix.criteria)]]
    for technique, values in matrix.by_technique().items():
        marked = (
            f"{value:.4f}" + "*" * ((technique, key) in matrix.undefined)
            for key, value in values.items()
        )
        rows.append([technique, *marked])
    if len(matrix.techniques) < len(matrix.criteria):
        rows = [list(column) for column in zip(*rows, strict=True)]
        rows[0][0] = "Criterion"
    print_table(rows[0], rows[1:])
    if matrix.undefined:
        print_text("* The formula met 0/0, so this value rests on a convention.")


def ranking_json(ranking: Ranking, uncertainty: Uncertainty | None = None) -> dict[str, Any]:
    from core.decision.verdict import verdict

    matrix = ranking.matrix
    columns: dict[str, Any] = {"technique": matrix.techniques}
    columns |= {name: getattr(ranking, name).tolist() for name in ("s", "r", "q", "rank")}
    if uncertainty:
        columns["chance_first"] = uncertainty.chance_first.tolist()
        columns["rank_interval"] = uncertainty.rank_intervals.tolist()
        columns["intervals"] = [
            dict(zip(matrix.criteria, intervals, strict=True))
            for intervals in uncertainty.criterion_intervals.tolist()
        ]
    return {
        "ranking": [{name: cells[row] for name, cells in columns.items()} for row in ranking.order],
        "compromise": ranking.compromise,
        "advantage": ranking.advantage,
        "stability": ranking.stability,
        "dq": ranking.dq,
        "v": ranking.v,
        "weights": ranking.weights,
        "directions": dict(zip(matrix.criteria, matrix.directions, strict=True)),
        "clear_winner": uncertainty and uncertainty.clear_winner,
        "verdict": verdict(ranking, uncertainty),
    }


def print_ranking(ranking: Ranking, uncertainty: Uncertainty | None = None) -> None:
    from core.decision.verdict import conditions

    result = ranking_json(ranking, uncertainty)
    print_text(result["verdict"])
    header = ["Rank", "Technique", "S", "R", "Q"]
    rows = [[entry[name.lower()] for name in header] for entry in result["ranking"]]
    if uncertainty:
        header += ["Chance of first", "Rank, 95% interval"]
        for row, entry in zip(rows, result["ranking"], strict=True):
            row += [f"{entry['chance_first']:.1%}", "{} to {}".format(*entry["rank_interval"])]
    print_table(header, rows)
    print_text(f"Lower S, R and Q are better; v = {ranking.v:g}.")
    print_text("\n".join(conditions(ranking)))
    equal = len(set(ranking.weights.values())) == 1
    weights = (f"{c} {w:.3f} ({result['directions'][c]})" for c, w in ranking.weights.items())
    print_text(f"{'Equal weights' if equal else 'Weights'}: {', '.join(weights)}")
