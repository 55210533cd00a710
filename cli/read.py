"""`chestrank read`: class probabilities and Grad-CAM for scans."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_table, print_text


def read(
    paths: Annotated[list[Path], typer.Argument(help="Scans, folders or zips.")],
    model: Annotated[str | None, typer.Option(help="Default: the shipped X-ray model.")] = None,
    overlays: Annotated[Path | None, typer.Option(help="Folder for Grad-CAM pictures.")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Read scans with a model. For research use, not diagnosis."""
    from core.imaging.found import Skipped
    from core.imaging.intake import read_scans
    from models.card import SHIPPED_XRAY_MODEL
    from models.reading import read_with
    from services.model_shelf import model_named
    from services.overlay import overlay_png

    card = model_named(model or SHIPPED_XRAY_MODEL)
    readings: list[dict[str, Any]] = []
    skipped: list[Skipped] = []
    for intake in (read_scans(paths),):
        skipped += intake.skipped
        for found in intake.require_scans():
            reading = read_with(card, found.scan)
            entry = {"scan": found.name} | {
                k: v for k, v in vars(reading).items() if k != "heat_czyx"
            }
            if overlays and reading.heat_czyx is not None:
                # Numbered, since a file's name could identify the patient.
                file = overlays / f"overlay-{len(readings) + 1}.png"
                overlays.mkdir(parents=True, exist_ok=True)
                file.write_bytes(overlay_png(found.scan, reading))
                entry["overlay"] = str(file)
            readings.append(entry)
