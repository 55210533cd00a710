"""What a radiologist can take away: the worklist, a heat map, a report, the slices' scores."""

from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass

from core.errors import ChestrankError
from core.imaging.nifti import nifti_bytes
from core.tables.write import csv_bytes
from models.card import ModelCard
from models.explain.methods import TITLES
from models.reading import Heat
from services.overlay import heat_on_scan, overlay_png
from services.readings import StoredReading, list_readings, read_study
from services.roles import Account
from services.studies import get_study, list_studies, load_scan
from services.templates import render_html
from services.trail import Action, note_alone
from services.wording import curve_label, record_of, score_lines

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
    note_alone(actor, Action.EXPORTED, "their worklist")
    return csv_bytes(about_study + about_result, rows)


def slices_csv(actor: Account, study_id: str, card: ModelCard) -> bytes:
    """Slices are numbered as in the viewer. One that was not scored has empty cells."""
    curves = read_study(actor, study_id, card).curves
    rows = (
        [number, *scores] for number, scores in enumerate(zip(*curves.values(), strict=True), 1)
    )
    note_alone(actor, Action.EXPORTED, f"the slices' scores of study {study_id}")
    return csv_bytes(["slice", *(f"score:{label}" for label in curves)], rows)


@dataclass(frozen=True)
class View:
    """A reading under one method's heat for one label, by default the first that was called."""

    actor: Account
    study_id: str
    card: ModelCard
    heat: Heat | None
    label: str | None = None

    def reading(self) -> tuple[StoredReading, str]:
        reading = read_study(self.actor, self.study_id, self.card)
        return reading, self.label or next(iter(reading.ranked), "")


def _exported(view: View, what: str, content: bytes) -> bytes:
    note_alone(view.actor, Action.EXPORTED, f"the {what} of study {view.study_id}")
    return content


def _overlay(view: View) -> bytes:
    return overlay_png(load_scan(view.actor, view.study_id), view.heat, *view.reading())


def study_overlay(view: View) -> bytes:
    return _exported(view, "picture", _overlay(view))


def heat_nifti(view: View) -> bytes:
    scan, (_, label) = load_scan(view.actor, view.study_id), view.reading()
    if view.heat is None:
        raise ChestrankError("This reading has no heat map.")
    return _exported(view, "heat map", nifti_bytes(scan, heat_on_scan(scan, view.heat.of(label))))


def study_report(view: View) -> bytes:
    study, (reading, label) = get_study(view.actor, view.study_id), view.reading()
    curved = curve_label(view.card, reading, label)
    report = render_html(
        "study_report.html",
        study=study,
        notes=load_scan(view.actor, study.id).notes,
        card=view.card,
        reading=reading,
        record=record_of(view.card, reading, study.input),
        lines=score_lines(view.card, reading),
        method=view.heat and TITLES[view.heat.method],
        curve_label=curved,
        curve=reading.curves.get(curved),
        picture=b64encode(_overlay(view)).decode(),
    )
    return _exported(view, "report", report.encode())
