"""`chestrank read`: scores, calls and heat maps for scans."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_table, print_text
from core.errors import ChestrankError
from models.explain.methods import TITLES, Method

if TYPE_CHECKING:
    from core.imaging.scan import Scan
    from models.card import ModelCard
    from models.reading import Reading

Entry = dict[str, Any]


def read(
    paths: Annotated[list[Path], typer.Argument(help="Scans, folders or zips.")],
    model: Annotated[
        str | None, typer.Option(help="Default: the shipped model for each scan's modality.")
    ] = None,
    overlays: Annotated[Path | None, typer.Option(help="Folder for heat map pictures.")] = None,
    explain: Annotated[
        Method | None, typer.Option(help="Default: grad-cam, or else occlusion.")
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Read scans with a model. For research use, not diagnosis."""
    from core.imaging.found import Skipped, nothing_readable
    from services.batch import read_all
    from services.model_shelf import list_models, model_named

    if explain and not overlays:
        raise ChestrankError("--explain draws pictures. Give --overlays a folder for them.")
    cards = [model_named(model)] if model else [card for card in list_models() if card.is_shipped]
    entries: list[Entry] = []
    used: dict[str, ModelCard] = {}
    skipped: list[Skipped] = []
    unreadable: list[Skipped] = []
    for path in paths:
        entries_before, skipped_before = len(entries), len(skipped)
        for found, card, reading in read_all(path, cards, skipped, heat=bool(overlays)):
            used[card.name] = card
            entries.append({"scan": found.name} | _answer(card, reading))
            if overlays and reading.methods:
                method = explain if explain in reading.methods else reading.methods[0]
                file = _free_file(overlays, len(entries))
                file.write_bytes(_overlay(card, found.scan, reading, method))
                entries[-1] |= {"overlay": str(file), "method": method}
        if len(entries) == entries_before:
            unreadable += skipped[skipped_before:]

    for listed in skipped, unreadable:  # threads set files aside in no fixed order
        listed.sort(key=lambda each: each.file)
    if entries and as_json:
        notice = " ".join(f"{name}: {card.notice}" for name, card in used.items())
        print_json({"readings": entries, "skipped": [*map(asdict, skipped)], "notice": notice})
    elif entries:
        for card in used.values():
            _print_model(card, [each for each in entries if each["model"] == card.name], explain)
        for each in skipped:
            print_text(f"Set aside {each.file}: {each.reason}")
    if unreadable or not entries:
        raise nothing_readable(unreadable)


def _answer(card: ModelCard, reading: Reading) -> Entry:
    call = reading.called if card.thresholds and reading.call else reading.call
    answer = {"model": card.name, "scores": reading.scores, "call": call, "reason": reading.reason}
    return answer | ({"curves": reading.curves} if reading.curves else {})


def _free_file(folder: Path, position: int) -> Path:
    """Numbered, since a file's name could identify the patient."""
    folder.mkdir(parents=True, exist_ok=True)
    files = (folder / f"overlay-{number}.png" for number in count(position))
    return next(file for file in files if not file.exists())


def _overlay(card: ModelCard, scan: Scan, reading: Reading, method: Method) -> bytes:
    from models.reader import explain_with
    from services.overlay import overlay_png

    return overlay_png(scan, explain_with(card, scan, reading, method), reading, reading.ranked[0])


def _print_model(card: ModelCard, entries: Sequence[Entry], asked: Method | None) -> None:
    from core.evaluation.task import NO_FINDING

    rows, lines = [], []
    for each in entries:
        call = each["call"]
        shown = (", ".join(call) or NO_FINDING) if isinstance(call, list) else call or "No call"
        rows.append((each["scan"], shown, *map(each["scores"].get, card.labels)))
        if each["reason"]:
            lines.append(f"{each['scan']}: {each['reason']}")
        if method := each.get("method"):
            instead = f", as {TITLES[asked]} does not apply" if asked and asked != method else ""
            lines.append(f"{each['scan']}: {each['overlay']} shows {TITLES[method]}{instead}.")
    print_table(("Scan", f"Call of {card.name}", *card.labels), rows)
    print_text("\n".join([*lines, *card.findings, card.notice]))
