"""`chestrank fetch`: the one download that working offline needs."""

from typing import Annotated

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_text
from core.errors import ChestrankError


def fetch(
    techniques: Annotated[
        list[str] | None, typer.Argument(help="Default: every listed technique.")
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Download the techniques' pretrained backbones into the home folder."""
    from services.backbones import backbones_of, fetch_backbone

    files, failures = {}, {}
    for backbone in backbones_of(techniques or ()):
        try:
            files[backbone] = str(fetch_backbone(backbone))
        except ChestrankError as error:
            failures[backbone] = str(error)
        if not as_json:
            print_text(failures.get(backbone) or f"{backbone} is in {files[backbone]}")
    if as_json:
        print_json({"fetched": files, "failed": failures})
    elif not files and not failures:
        print_text("These techniques need no download.")
    if failures:
        raise ChestrankError(f"Not fetched: {', '.join(failures)}. Any others are kept.")
