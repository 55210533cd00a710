"""`chestrank recompute`: checks an exported ranking against its own inputs."""

from pathlib import Path
from typing import Annotated

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_text
from cli.results import print_ranking, ranking_json
from core.errors import ChestrankError

_MOST_NAMED = 10


def recompute(
    workbook: Annotated[Path, typer.Argument(help="ranking.xlsx, from the leaderboard.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Rank again from an exported workbook's predictions and answers, and check its numbers."""
    from services.leaderboard.recompute import recompute

    found = recompute(workbook)
    if as_json:
        result = ranking_json(found.ranking, found.uncertainty)
        print_json(result | {"matches": not found.differences, "differences": found.differences})
    else:
        print_ranking(found.ranking, found.uncertainty)
    if found.differences:
        count, named = len(found.differences), "\n".join(found.differences[:_MOST_NAMED])
        raise ChestrankError(f"{workbook} differs from its inputs ({count} in all):\n{named}")
    if not as_json:
        print_text("The workbook's weights, figures, ranking and verdict follow from its inputs.")
