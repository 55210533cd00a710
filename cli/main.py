"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import sys

import typer

from cli.add_technique import add_technique, remove_technique
from cli.audit import audit
from cli.backup import backup, restore
from cli.benchmark import benchmark
from cli.cluster import scheduler, worker
from cli.convert import convert
from cli.fetch import fetch
from cli.inspect import inspect
from cli.options import Home
from cli.output import print_text
from cli.rank import rank
from cli.read import read
from cli.recompute import recompute
from cli.recover_admin import recover_admin
from cli.resample import resample
from cli.runs import resume, runs
from cli.score import score
from cli.serve import serve
from cli.techniques import techniques
from cli.weights import weights
from core.disk import full_disk_explained
from core.errors import ChestrankError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    *(serve, fetch, recover_admin),
    *(scheduler, worker),
    *(backup, restore),
    *(inspect, resample, read, convert),
    *(techniques, add_technique, remove_technique),
    *(audit, benchmark, runs, resume, score, weights, rank, recompute),
):
    app.command()(command)


@app.callback()
def chestrank(home: Home = None) -> None:
    """Which chest-imaging classifier should we trust? For research use, not diagnosis."""


def run() -> None:
    try:
        with full_disk_explained():
            app(prog_name="chestrank")
    except (ChestrankError, OSError) as error:
        print_text(f"Error: {error}", stderr=True)
        sys.exit(1)
