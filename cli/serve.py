"""`chestrank serve`: the web app."""

import sys
from typing import Annotated

import typer

from cli.options import Home, Scheduler


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: 8501.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    scheduler: Scheduler = None,
    home: Home = None,
) -> None:
    """Start the web app."""
    from app import app
    from core.addresses import sub_path
    from services.accounts import find_admin
    from services.executors.addresses import scheduler_address
    from services.provider import configured_provider

    # A wrong setting, or a home that cannot be opened, ends here with one message.
    sub_path()
    configured_provider()
    scheduler_address()
    find_admin()
    # Streamlit looks for .streamlit/config.toml beside the program that was started.
    sys.argv = [str(app.script_path)]
    app.run(config={"server.address": host} | ({"server.port": port} if port else {}))
