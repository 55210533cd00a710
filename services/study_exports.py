"""What a radiologist can take away: the worklist, a heat map, a report, a resampled scan."""

from base64 import b64encode
from collections import defaultdict

from core.imaging.nifti import nifti_bytes
from core.tables.write import csv_bytes
from models.card import ModelCard
from models.reading import percent
from services.overlay import heat_of, heat_on_scan, overlay_png
from services.readings import list_readings, read_study
from services.roles import Account
from services.studies import get_study, list_studies, load_scan
from services.templates import render_html

_AGREEMENT = {True: "yes", False: "no", None: None}


def worklist_csv(actor: Account) -> bytes:
    """A row for each study and model, and one for a study that no model has read."""
    readings = list_readings(actor)
    labels = list(dict.fromkeys(label for each in readings for label in each.scores))
    results = defaultdict(list)
    for each in readings:
        answer = (each.model, each.weights_hash, each.call, each.reason, _AGREEMENT[each.agreed])
        results[each.study_id].append([*answer, *map(each.scores.get, labels)])
    about_study = ["study", "added (UTC)", "kind", "own label"]
    about_result = ["model", "weights", "call", "reason", "agrees", *(f"score:{x}" for x in labels)]
    rows = (
        [study.name, f"{study.created_at:%Y-%m-%d %H:%M}", study.kind, study.own_label, *result]
        for study in list_studies(actor)
        for result in results.get(study.id, [[None] * len(about_result)])
    )
    return csv_bytes(about_study + about_result, rows)


def study_overlay(actor: Account, study_id: str, card: ModelCard, label: str | None) -> bytes:
    return overlay_png(load_scan(actor, study_id), read_study(actor, study_id, card), label)


def heat_nifti(actor: Account, study_id: str, card: ModelCard, label: str | None) -> bytes:
    scan, heat = load_scan(actor, study_id), heat_of(read_study(actor, study_id, card), label)
    return nifti_bytes(scan, heat_on_scan(scan, heat))


def study_report(actor: Account, study_id: str, card: ModelCard, label: str | None) -> bytes:
    return render_html(
        "study_report.html",
        study=get_study(actor, study_id),
        notes=load_scan(actor, study_id).notes,
        card=card,
        reading=read_study(actor, study_id, card),
        percent=percent,
        picture=b64encode(study_overlay(actor, study_id, card, label)).decode(),
    ).encode()
