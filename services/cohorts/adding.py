"""Turns an upload into a stored cohort. File names are dropped, and ids become pseudonyms."""

import threading
from collections.abc import Sequence
from pathlib import Path

from core.cohorts.manifest import read_tree
from core.cohorts.trees import uploaded
from core.errors import ChestrankError
from core.imaging.scan import Scan
from core.store.files import move, writing
from core.store.scratch import scratch
from core.tables.write import csv_bytes
from core.upload import Upload
from services.cohorts.cases import for_each_scan, pseudonymised
from services.cohorts.handover import Listing, handed_over, received
from services.cohorts.library import AUDITOR, free_folder
from services.cohorts.stored import SUFFIX, store_scan
from services.roles import Account, Role
from services.trail import Action, note_alone

_COLUMNS = ("image", "label", "patient", "group", "source", "partition")
_adding = threading.Lock()


def _store(listing: Listing, folder: Path, nested: bool) -> None:
    """Runs in a worker, since a native decoder may crash."""
    cases = pseudonymised(read_tree(uploaded(received(listing)), "upload", nested))
    # Numbered by their rows in the table, by which findings name them.
    names = [f"{row + 2}{SUFFIX}" for row in range(len(cases))]
    places: dict[bool, str] = {}
    header_patients = [""] * len(cases)

    def keep(row: int, scan: Scan) -> None:
        store_scan(folder / names[row], scan)
        places[scan.is_volume], header_patients[row] = cases[row].place, scan.patient_hash or ""

    for_each_scan(cases, range(len(cases)), "Storing images", keep)
    if len(places) > 1:
        raise ChestrankError(
            f"{places[True]} is a volume, and {places[False]} a single image. "
            "Make a cohort of each kind."
        )
    rows = [
        (name, case.label, case.patient or patient, case.group, case.source, case.partition)
        for name, case, patient in zip(names, cases, header_patients, strict=True)
    ]
    with writing(folder / "labels.csv") as file:
        file.write(csv_bytes(_COLUMNS, rows))


def add_cohort(actor: Account, name: str, files: Sequence[Upload], nested: bool = False) -> str:
    """One zip, or a folder's files. The cohort appears whole or not at all."""
    actor.require(Role.ADMIN)
    with _adding, scratch() as incoming:
        folder = free_folder(" ".join(name.split()))
        with handed_over(AUDITOR, files) as listing:
            AUDITOR.call(_store, listing, incoming, nested)
        move(incoming, folder)
    note_alone(actor, Action.UPLOADED, f"cohort {folder.name}")
    return folder.name
