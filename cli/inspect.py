"""`chestrank inspect`: what is in a file, a folder or a zip."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_table, print_text

ScanPath = Annotated[Path, typer.Argument(help="A scan, a folder, a zip or a DICOMDIR.")]


def inspect(path: ScanPath, home: Home = None, as_json: AsJson = False) -> None:
    """Describe each scan as it was written, and list what was set aside."""
    from core.imaging.intake import read_scans

    intake = read_scans([path])
    found = intake.require_scans()
    if as_json:
        scans = [asdict(each.description) for each in found]
        print_json({"scans": scans, "skipped": [asdict(each) for each in intake.skipped]})
        return
    rows, notes = [], []
    for number, each in enumerate(found, start=1):
        scan = each.description
        grid = (format_axes(scan.shape), format_axes(scan.spacing_mm))
        values = (f"{value:g}" for value in (scan.min, scan.max, scan.mean))
        rows.append((number, each.name, scan.modality, *grid, scan.unit, *values))
        notes += [f"Scan {number}: {note}" for note in scan.notes]
    print_table(
        ("Scan", "Files", "Modality", "Shape", "Spacing (mm)", "Unit", "Min", "Max", "Mean"), rows
    )
    for line in notes + [f"Set aside {each.file}: {each.reason}" for each in intake.skipped]:
        print_text(line)


def format_axes(values_zyx: Iterable[float | None]) -> str:
    return " × ".join("?" if value is None else f"{value:.5g}" for value in values_zyx)
