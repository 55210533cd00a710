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


def use_scheduler(address: str | None) -> None:
    if address is not None:
        from services.executors.addresses import SCHEDULER_VARIABLE, scheduler_address

        os.environ[SCHEDULER_VARIABLE] = address
        scheduler_address()


Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        callback=use_scheduler,
        help="A Dask cluster for the jobs, as tcp://HOST:8786. Default: CHESTRANK_SCHEDULER.",
    ),
]
Home = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=_use_home,
        help=f"Folder for all state. Default: {HOME_VARIABLE}, or your data folder.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
