"""Follows a run in the terminal."""

from typing import TYPE_CHECKING

from cli.output import plain
from core.errors import ChestrankError

if TYPE_CHECKING:
    from services.benchmarks import Run


def follow(run_id: str) -> list[Run]:
    """The leaderboards of a claimed run."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    from services.executors.executor import ClusterError
    from services.runs.conduct import CancelledError, Conductor
    from services.runs.records import RunRecord, find_run, stop_run

    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    # On stderr, so that stdout stays the result.
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task("Starting", total=1)

        def watch(run: RunRecord) -> None:
            bars.update(bar, completed=run.share_done, description=plain(run.status).plain)

        try:
            return Conductor(run_id, watch).conduct()
        except ClusterError as error:
            if find_run(run_id).jobs:
                raise ClusterError(f"{error} To go on: chestrank resume {run_id}") from None
            raise
        except KeyboardInterrupt, CancelledError:
            stop_run(run_id)
            raise ChestrankError(
                f"Cancelled. To go on: chestrank resume {run_id}, with any --keep, --export, "
                "--weights, --v and --beta again."
            ) from None
