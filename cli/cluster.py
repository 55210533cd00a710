"""`chestrank scheduler` and `chestrank worker`: spread runs over several machines."""

from functools import partial
from typing import Annotated

import typer

from cli.options import Home, use_scheduler
from cli.output import print_text
from core.errors import ChestrankError

Host = Annotated[str, typer.Option(help="This machine's name or address on the private network.")]
_LOOPBACK = "127.0.0.1"
_announce = partial(print_text, stderr=True)


def scheduler(
    host: Host = _LOOPBACK, port: Annotated[int, typer.Option(min=0, max=65535)] = 8786
) -> None:
    """Start a cluster's scheduler. Whoever can reach it can run any code on the cluster."""
    from services.executors.nodes import serve_scheduler

    serve_scheduler(host, port, _announce)


def worker(
    address: Annotated[
        str | None, typer.Argument(help="The scheduler's. Default: CHESTRANK_SCHEDULER.")
    ] = None,
    host: Host = _LOOPBACK,
    home: Home = None,
) -> None:
    """Join a cluster, and do its runs' jobs. The home folder must be the server's, shared."""
    from services.executors.addresses import scheduler_address
    from services.executors.nodes import serve_worker

    use_scheduler(address)
    if not (address := scheduler_address()):
        raise ChestrankError("Give the scheduler's address, as in tcp://HOST:8786.")
    serve_worker(address, host, _announce)
