"""`chestrank read`: class probabilities and Grad-CAM for scans."""

from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_table, print_text

_KEYS = ("model", "scores", "call", "reason")


def read(
    paths: Annotated[list[Path], typer.Argument(help="Scans, folders or zips.")],
    model: Annotated[str | None, typer.Option(help="Default: the shipped X-ray model.")] = None,
    overlays: Annotated[Path | None, typer.Option(help="Folder for Grad-CAM pictures.")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Read scans with a model. For research use, not diagnosis."""
    from core.imaging.found import Skipped, nothing_readable
    from core.imaging.intake import each_scan
    from models.card import SHIPPED_XRAY_MODEL
    from models.reading import read_with
    from services.model_shelf import model_named
    from services.overlay import overlay_png

    card = model_named(model or SHIPPED_XRAY_MODEL)
    readings: list[dict[str, Any]] = []
    skipped: list[Skipped] = []
    unreadable: list[Skipped] = []
    for path in paths:
        readings_before, skipped_before = len(readings), len(skipped)
        for found in each_scan([path], skipped):
            reading = read_with(card, found.scan)
            readings.append({"scan": found.name} | {key: getattr(reading, key) for key in _KEYS})
            if overlays and reading.heat_czyx is not None:
                # Numbered, since a file's name could identify the patient.
                files = (overlays / f"overlay-{number}.png" for number in count(len(readings)))
                file = next(free for free in files if not free.exists())
                overlays.mkdir(parents=True, exist_ok=True)
                file.write_bytes(overlay_png(found.scan, reading))
                readings[-1]["overlay"] = str(file)
        if len(readings) == readings_before:
            unreadable += skipped[skipped_before:]

    if readings and as_json:
        set_aside = [asdict(each) for each in skipped]
        print_json({"readings": readings, "skipped": set_aside, "notice": card.notice})
    elif readings:
        rows = [
            (each["scan"], each["call"] or "No call", *map(each["scores"].get, card.labels))
            for each in readings
        ]
        print_table(("Scan", "Call", *card.labels), rows)
        lines = [
            f"{e['scan']}: {e[k]}" for e in readings for k in ("reason", "overlay") if e.get(k)
        ]
        lines += [f"Set aside {each.file}: {each.reason}" for each in skipped]
        print_text("\n".join([*lines, card.notice]))
    if unreadable or not readings:
        raise nothing_readable(unreadable)
