"""Times chestrank beside its peers. Without a NAME, runs every row and writes the docs' table."""

import argparse
import json
import pkgutil
import re
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_DOCS = _HERE.parent / "docs" / "performance.md"
NAMES = [row.name.replace("_", "-") for row in pkgutil.iter_modules([str(_HERE / "rows")])]
_HEADER = (
    "| Row | Work | chestrank | Peers, with their time ÷ ours | Target | Largest difference |\n"
    "|---|---|---|---|---|---|\n"
)
_USE_A_GPU, _GPU_TARGET = ("batch", "explain", "explain-3d", "suite"), 2.0


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


def _measure(name: str) -> dict[str, Any]:
    with redirect_stdout(sys.stderr):  # some peers print
        row = import_module(f"benchmarks.rows.{name.replace('-', '_')}")
        result = row.run()
    target = _GPU_TARGET if name in _USE_A_GPU and _has_gpu() else row.TARGET
    about = {"name": name, "work": row.__doc__, "target": target}
    return {"ratios": result.ratios} | about | asdict(result)


def _measure_apart(name: str) -> dict[str, Any]:
    """In a process of its own, so that no row inherits another's threads or memory."""
    print(f"Timing {name}…", file=sys.stderr)
    command = [sys.executable, "-m", "benchmarks", name, "--json"]
    row: dict[str, Any] = json.loads(subprocess.check_output(command, cwd=_HERE.parent))
    return row


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _line(row: dict[str, Any]) -> str:
    peers = [
        f"{peer} {_duration(row['peer_seconds'][peer])}: **{ratio:.1f}**"
        for peer, ratio in sorted(row["ratios"].items(), key=lambda each: each[1])
    ]
    met = "met" if min(row["ratios"].values()) >= row["target"] else "**missed**"
    cells = [f"`{row['name']}`", row["work"].rstrip("."), _duration(row["seconds"])]
    cells += ["<br>".join(peers), f"{row['target']:g}, {met}"]
    return f"| {' | '.join(cells)} | {max(row['differences'].values()):.1g} |\n"


def _write_docs(table: str) -> None:
    marker = f"<!-- make bench: {'GPU' if _has_gpu() else 'CPU'} -->"
    before, _, after = re.split(f"{marker}\n", _DOCS.read_text(encoding="utf-8"))
    _DOCS.write_text(f"{before}{marker}\n\n{table}\n{marker}\n{after}", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", nargs="?", choices=NAMES)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = [_measure(options.name)] if options.name else [*map(_measure_apart, NAMES)]
    table = _HEADER + "".join(map(_line, rows))
    if not options.name:
        _write_docs(table)
    print(json.dumps(rows[0] if options.name else rows) if options.json else table)


if __name__ == "__main__":
    main()
