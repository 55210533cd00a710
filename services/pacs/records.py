"""Studies and series as a PACS lists them, in DICOM JSON (PS3.18 F.2).

They identify patients: show them, and never store or log them. Any attribute may be missing or
malformed, but for the UID.
"""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from core.errors import ChestrankError

NOT_DICOMWEB = (
    "What answers at the PACS's address is not DICOMweb: perhaps a sign-in page or a viewer. "
    "The address must be the DICOMweb root, which often ends in /dicom-web or /rs."
)
STUDY_TAGS = {
    "uid": "0020000D",
    "patient_name": "00100010",
    "patient_id": "00100020",
    "born": "00100030",
    "sex": "00100040",
    "accession": "00080050",
    "day": "00080020",
    "time": "00080030",
    "description": "00081030",
    "modalities": "00080061",
    "images": "00201208",
}
SERIES_TAGS = {
    "uid": "0020000E",
    "number": "00200011",
    "modality": "00080060",
    "description": "0008103E",
    "images": "00201209",
}
_UID = re.compile(r"[0-9]+(\.[0-9]+)*")
_LONGEST_UID = 64
_LONGEST_TEXT = 200
_NOT_IMAGES = ("SR", "PR", "KO", "DOC", "REG", "ECG", "AU", "RTSTRUCT", "RTPLAN", "RTRECORD")


@dataclass(frozen=True, repr=False)
class PacsStudy:
    uid: str
    patient_name: str
    patient_id: str
    born: date | None
    sex: str
    accession: str
    day: date | None
    time: str
    description: str
    modalities: str
    images: int | None


@dataclass(frozen=True, repr=False)
class PacsSeries:
    uid: str
    number: int | None
    modality: str
    description: str
    images: int | None

    @property
    def holds_images(self) -> bool:
        return self.modality not in _NOT_IMAGES


def read_studies(reply: object) -> list[PacsStudy]:
    return [
        PacsStudy(
            uid=each["uid"],
            patient_name=_name(each["patient_name"]),
            patient_id=each["patient_id"],
            born=_date(each["born"]),
            sex=each["sex"],
            accession=each["accession"],
            day=_date(each["day"]),
            time=_time(each["time"]),
            description=each["description"],
            modalities=each["modalities"],
            images=_count(each["images"]),
        )
        for each in _entries(reply, STUDY_TAGS)
    ]


def read_series(reply: object) -> list[PacsSeries]:
    return [
        PacsSeries(
            uid=each["uid"],
            number=_count(each["number"]),
            modality=each["modality"],
            description=each["description"],
            images=_count(each["images"]),
        )
        for each in _entries(reply, SERIES_TAGS)
    ]


def _entries(reply: object, tags: dict[str, str]) -> list[dict[str, str]]:
    if not isinstance(reply, list) or not all(isinstance(entry, dict) for entry in reply):
        raise ChestrankError(NOT_DICOMWEB)
    entries = [{name: _text(entry.get(tag)) for name, tag in tags.items()} for entry in reply]
    for uid in (entry["uid"] for entry in entries):
        # It goes into the path of the next request.
        if len(uid) > _LONGEST_UID or not _UID.fullmatch(uid):
            raise ChestrankError(
                "The reply is not DICOMweb: it lists an entry without a valid UID. Check the "
                "PACS's address, or search for other studies."
            )
    return entries


def _text(attribute: Any) -> str:
    values = attribute.get("Value") if isinstance(attribute, dict) else None
    parts = [
        value.get("Alphabetic") or value.get("Ideographic") if isinstance(value, dict) else value
        for value in (values if isinstance(values, list) else [values])
    ]
    text = ", ".join(str(part) for part in parts if isinstance(part, str | int))[:_LONGEST_TEXT]
    return "".join(each if each.isprintable() else " " for each in text).strip()


def _name(text: str) -> str:
    """Family^Given^Middle^Prefix^Suffix: PS3.5 6.2.1."""
    family, *others = text.split("^")
    return ", ".join(filter(None, (family, " ".join(filter(None, others[:2])))))


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _time(text: str) -> str:
    match = re.match(r"([01][0-9]|2[0-3]):?([0-5][0-9])", text)
    return f"{match[1]}:{match[2]}" if match else ""


def _count(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,10}", text) else None
