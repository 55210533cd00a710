"""`chestrank rank`: VIKOR on a decision matrix."""

from pathlib import Path
from typing import Annotated

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_text
from cli.results import Strategy, WeightsFile, print_ranking, ranking_json
from core.errors import ChestrankError


def rank(
    matrix: Annotated[Path, typer.Argument(help="Table with a technique a row, named first.")],
    weights: WeightsFile = None,
    v: Strategy = 0.5,
    drop: Annotated[
        list[str] | None, typer.Option(help="Leaves out a technique or criterion; repeatable.")
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Rank the techniques of a decision matrix by VIKOR."""
    from core.decision.matrix_table import MissingCellsError, read_matrix
    from core.decision.vikor import vikor
    from core.decision.weights_table import read_weights

    try:
        typed = read_matrix(matrix, read_weights(weights) if weights else None, drop or ())
    except MissingCellsError as error:
        raise ChestrankError(f"{error} --drop NAME leaves out either.") from None
    ranking = vikor(typed.matrix, typed.weights, v)
    if as_json:
        print_json(ranking_json(ranking) | {"unused": typed.unused, "notes": typed.notes})
        return
    print_ranking(ranking)
    if typed.unused:
        print_text(f"Unused columns: {', '.join(typed.unused)}")
    for note in typed.notes:
        print_text(f"Note: {note}")
