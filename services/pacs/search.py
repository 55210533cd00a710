"""Finds studies in the PACS. The terms and the matches stay in memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial

from core.errors import ChestrankError
from services.pacs.connection import open_client
from services.pacs.records import PacsSeries, PacsStudy, read_series, read_studies
from services.roles import Account
from services.trail import Action, note_alone

MOST_LISTED = 500
_PAGE = 200
# Separators and accented Latin letters match anything: Müller may be filed as MUELLER^ANNA.
_LOOSE = re.compile(r"[\s,^*'’\u00c0-\u024f]+")


@dataclass(frozen=True, repr=False)
class Query:
    patient_name: str = ""
    patient_id: str = ""
    accession: str = ""
    days: tuple[date, ...] = ()
    """None, one, or the first and the last."""
    modalities: tuple[str, ...] = ()

    def filters(self) -> list[dict[str, str]]:
        """One set for each modality, as few servers match a list of them."""
        name = _LOOSE.sub("*", f"{self.patient_name.strip()}*")
        terms = {
            "PatientName": name if name != "*" else "",
            "PatientID": self.patient_id.strip(),
            "AccessionNumber": self.accession.strip(),
            "StudyDate": "-".join(f"{day:%Y%m%d}" for day in sorted(set(self.days))),
        }
        given = {keyword: term for keyword, term in terms.items() if term}
        if not given:
            raise ChestrankError("Enter a patient's name or id, an accession number or dates.")
        return [given | {"ModalitiesInStudy": each} for each in self.modalities] or [given]


@dataclass(frozen=True)
class Matches:
    studies: list[PacsStudy]
    """The newest first."""
    may_be_more: bool


def find_studies(actor: Account, query: Query) -> Matches:
    """A PACS lists in an order of its own, so all pages are gathered before they are sorted."""
    found: dict[str, PacsStudy] = {}
    may_be_more = False
    with open_client(actor) as client:
        searches = query.filters()
        note_alone(actor, Action.SEARCHED, "the PACS")
        for filters in searches:
            studies, is_all = _gather(partial(client.studies, filters), read_studies)
            found |= {study.uid: study for study in studies}
            may_be_more |= not is_all
    newest = sorted(found.values(), key=lambda s: (s.day or date.min, s.time), reverse=True)
    return Matches(newest[:MOST_LISTED], may_be_more or len(newest) > MOST_LISTED)


def list_series(actor: Account, study: PacsStudy) -> list[PacsSeries]:
    with open_client(actor) as client:
        series, is_all = _gather(partial(client.series, study.uid), read_series)
    if not series:
        raise ChestrankError("The PACS lists no series for this study. It may have been removed.")
    lacks_images = 0 < sum(each.images or 0 for each in series) < (study.images or 0)
    if len(series) > MOST_LISTED or (lacks_images and not is_all):
        raise ChestrankError(
            "Only some of this study's series could be listed. Export those that you need from "
            "the PACS, and upload them."
        )
    return sorted(series, key=lambda each: (each.number is None, each.number))


def _gather[Listed: (PacsStudy, PacsSeries)](
    ask: Callable[[int, int], object], read: Callable[[object], list[Listed]]
) -> tuple[list[Listed], bool]:
    """What was listed, and whether that is known to be all.

    A short page proves nothing, since a server may cap it. Only an empty one does. A server that
    ignores the offset repeats itself instead.
    """
    found: dict[str, Listed] = {}
    offset = 0
    while page := read(ask(_PAGE, offset)):
        before = len(found)
        found |= {each.uid: each for each in page}
        if len(found) == before or len(found) > MOST_LISTED:
            return list(found.values()), False
        offset += len(page)
    return list(found.values()), True
