"""`chestrank backup` and `chestrank restore`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_text
from core.home import home as home_folder

if TYPE_CHECKING:
    from services.backups import Contents


def _report(done: str, found: Contents, as_json: bool) -> None:
    if as_json:
        print_json(asdict(found))
    else:
        print_text(
            f"{done} ({found.megabytes:,.1f} MB).\n"
            f"Studies: {found.studies:,}. Cohorts: {found.cohorts:,}. Models: {found.models:,}."
        )


def backup(
    file: Annotated[Path, typer.Argument(help="A new file, best on another disk.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Save the database and all scans, cohorts and models in one file, even while the app runs."""
    from services.backups import back_up

    _report(f"Backed up {home_folder()} to {file}", back_up(file), as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="What `chestrank backup` wrote.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Fill an empty home folder, and its database, from a backup."""
    from services import backups

    _report(f"Restored {home_folder()} from {file}", backups.restore(file), as_json)
