"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from core.home import HOME_VARIABLE


def _use_home(folder: Path | None) -> None:
    # Through the environment, so that worker processes use the same home.
    if folder is not None:
        os.environ[HOME_VARIABLE] = str(folder)


Home = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=_use_home,
        help=f"Folder for all state. Default: {HOME_VARIABLE}, or your data folder.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
