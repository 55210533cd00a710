"""What a radiologist can take away: the worklist, a heat map, a report, a resampled scan."""

from base64 import b64encode

from core.imaging.nifti import nifti_bytes
from core.tables.write import csv_bytes
from models.card import ModelCard
from services.overlay import heat_of, heat_on_scan, overlay_png
from services.readings import list_readings, read_study
from services.roles import Account
from services.studies import get_study, list_studies, load_scan
from services.templates import render_html

_AGREEMENT = {True: "yes", False: "no", None: None}


def worklist_csv(actor: Account) -> bytes:
    """A row for each study and model, and one for a study that no model has read."""
    readings = list_readings(actor)
    models = sorted({model for _, model in readings})
    labels = list(dict.fromkeys(label for each in readings.values() for label in each.scores))
    header = ["study", "added (UTC)", "kind", "own label", "model", "call", "reason", "agrees"]
    header += [f"score:{label}" for label in labels]
    rows = []
    for study in list_studies(actor):
        facts = [study.name, f"{study.created_at:%Y-%m-%d %H:%M}", study.kind, study.own_label]
        results = [
            [r.model, r.call, r.reason, _AGREEMENT[r.agreed], *map(r.scores.get, labels)]
            for model in models
            if (r := readings.get((study.id, model)))
        ]
        rows += [[*facts, *result] for result in results or [[None] * (len(header) - len(facts))]]
    return csv_bytes(header, rows)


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
        label=label,
        picture=b64encode(study_overlay(actor, study_id, card, label)).decode(),
    ).encode()
