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
    from core.imaging.found import Skipped, nothing_readable
    from core.imaging.intake import each_scan

    skipped: list[Skipped] = []
    described = [(found.name, found.description) for found in each_scan([path], skipped)]
    skipped.sort(key=lambda each: each.file)
    if not described:
        raise nothing_readable(skipped)
    if as_json:
        scans = [asdict(scan) for _, scan in described]
        print_json({"scans": scans, "skipped": [*map(asdict, skipped)]})
        return
    rows, notes = [], []
    for number, (name, scan) in enumerate(described, start=1):
        grid = (format_axes(scan.shape), format_axes(scan.spacing_mm))
        values = (f"{value:g}" for value in (scan.min, scan.max, scan.mean))
        rows.append((number, name, scan.modality, *grid, scan.unit, *values))
        notes += [f"Scan {number}: {note}" for note in scan.notes]
    print_table(
        ("Scan", "Files", "Modality", "Shape", "Spacing (mm)", "Unit", "Min", "Max", "Mean"), rows
    )
    for line in notes + [f"Set aside {each.file}: {each.reason}" for each in skipped]:
        print_text(line)


def format_axes(values_zyx: Iterable[float | None]) -> str:
    return " × ".join("?" if value is None else f"{value:.5g}" for value in values_zyx)
