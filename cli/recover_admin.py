"""`chestrank recover-admin`: for a forgotten admin password."""

from typing import Annotated

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_text
from core.addresses import URL_VARIABLE
from core.errors import ChestrankError
from core.home import home as home_folder


def recover_admin(
    url: Annotated[
        str, typer.Option(envvar=URL_VARIABLE, help="Where the app is served.")
    ] = "http://127.0.0.1:8501",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Print a one-time link that sets a new password for the admin."""
    from services.accounts import admin_link, find_admin

    if find_admin() is None:
        raise ChestrankError(
            f"{home_folder()} has no admin. Give the app's own --home, "
            "or start the app: it prints the link that creates one."
        )
    link = f"{url.rstrip('/')}/{admin_link()}"
    if as_json:
        print_json({"link": link})
    else:
        print_text(f"With chestrank running, open this one-time link:\n{link}")
