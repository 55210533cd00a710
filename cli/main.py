"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import sys

import typer

from cli.inspect import inspect
from cli.options import Home
from cli.output import print_text
from cli.resample import resample
from cli.rank import rank
from cli.score import score
from cli.weights import weights
from core.errors import ChestrankError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(score)
app.command()(weights)
app.command()(rank)
app.command()(inspect)
app.command()(resample)


@app.callback()
def chestrank(home: Home = None) -> None:
    """Which chest-imaging classifier should we trust? For research use, not diagnosis."""


def run() -> None:
    try:
        app(prog_name="chestrank")
    except (ChestrankError, OSError) as error:
        print_text(f"Error: {error}", stderr=True)
        sys.exit(1)
