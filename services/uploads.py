"""Turns uploaded files into studies. The files themselves are not kept."""

import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module, resources
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from sqlalchemy import select

from core.imaging.found import Skipped
from core.imaging.intake import each_scan
from core.imaging.limits import MAX_UPLOAD_PIXELS, check_upload
from core.imaging.scan import Scan
from core.store.database import patient_key, transaction
from core.store.files import move, new_id, pixels_file, save_array, study_folder
from core.store.scratch import pending, scratch
from core.store.tables import StudyRow
from core.upload import Upload
from models.form import Input
from models.suitability import input_of
from services.memory import release_memory
from services.roles import Account, Role
from services.trail import Action, note
from services.workers import DECODER, WorkerCrashError

_SAMPLE = "RG1_J2KI.dcm"
_NEUTRAL_NAME = re.compile(r"Study ([0-9]{1,9})")
_CRASHED = "The decoder crashed on it. Export it again, uncompressed if you can."


@dataclass(frozen=True)
class Arrived:
    """The file, series and patient id are for showing during the upload. They are not stored."""

    study_id: str
    kind: str
    input: Input | None
    slices: int
    record: dict[str, Any]
    file: str = field(repr=False)
    series: str | None = field(repr=False)
    patient_id: str | None = field(repr=False)


@dataclass(frozen=True)
class Arrival:
    studies: list[Arrived]
    skipped: list[Skipped]


def _kind(scan: Scan, slices: int) -> str:
    kind = f"{scan.modality or 'Image'}{' localiser' if scan.is_localiser else ''}"
    return f"{kind}, {slices} slices" if scan.is_volume else kind


def _load_decoders() -> None:
    import_module("core.imaging.dicom.load")
    import_module("models.ct.slices")


def warm_up() -> None:
    DECODER.warm_up(_load_decoders)


def _decode(key: bytes, folder: Path, *files: Upload) -> Arrival:
    """Runs in the decoder's process."""
    arrival, batch_id = Arrival([], []), new_id()
    for found in each_scan(files, arrival.skipped, key, MAX_UPLOAD_PIXELS):
        study_id, scan = f"{batch_id}-{len(arrival.studies)}", found.scan
        save_array(folder / study_id / pixels_file(study_id).name, scan.pixels_zyx)
        shown = (found.name, found.series_name, found.patient_id)
        slices = found.description.shape[0]  # as measured, before any gap was filled
        arrival.studies.append(
            Arrived(study_id, _kind(scan, slices), input_of(scan), slices, scan.to_dict(), *shown)
        )
    return arrival


def _spool(files: Sequence[Upload]) -> IO[bytes]:
    """A file without a name, which vanishes however this process ends."""
    spool = TemporaryFile()  # noqa: SIM115
    pickle.dump(files, spool)
    return spool


def _decode_apart(spool: IO[bytes], folder: Path) -> Arrival:
    return DECODER.call_with_file(partial(_decode, patient_key(), folder), spool)


def _crashing(files: Sequence[Upload]) -> list[Upload]:
    """The files that crash the decoder, found by halving."""
    try:
        with _spool(files) as spool, scratch() as folder:
            _decode_apart(spool, folder)
    except WorkerCrashError:
        half = len(files) // 2
        return _crashing(files[:half]) + _crashing(files[half:]) if half else list(files)
    return []


def _decode_around_crash(files: Sequence[Upload], folder: Path) -> Arrival:
    culprits = _crashing(files)
    with _spool([file for file in files if file not in culprits]) as spool:
        arrival = _decode_apart(spool, folder)
    arrival.skipped.extend(Skipped(file.name, _CRASHED) for file in culprits)
    return arrival


def add_studies(actor: Account, files: list[Upload]) -> Arrival:
    """Each scan is stored at once under a neutral name, so that closing the tab loses nothing.

    `files` is emptied, so that only the decoder holds them in memory.
    """
    actor.require(Role.RADIOLOGIST)
    check_upload(len(files), sum(len(file.data) for file in files))
    with scratch() as folder, _spool(files) as spool:
        files.clear()
        release_memory()
        try:
            arrival = _decode_apart(spool, folder)
        except WorkerCrashError:
            spool.seek(0)
            arrival = _decode_around_crash(pickle.load(spool), folder)
        places = [study_folder(each.study_id) for each in arrival.studies]
        with pending(*places):
            for place in places:
                move(folder / place.name, place)
            _add_rows(actor, arrival)
    return arrival


def _add_rows(actor: Account, arrival: Arrival) -> None:
    with transaction(write=True) as database:
        names = database.scalars(select(StudyRow.name).filter_by(owner_id=actor.id))
        numbers = (int(match[1]) for name in names if (match := _NEUTRAL_NAME.fullmatch(name)))
        earlier = max(numbers, default=0)
        database.add_all(
            StudyRow(
                id=each.study_id,
                owner_id=actor.id,
                name=f"Study {number}",
                kind=each.kind,
                input=each.input,
                scan=each.record,
            )
            for number, each in enumerate(arrival.studies, earlier + 1)
        )
        for each in arrival.studies:
            note(database, actor, Action.UPLOADED, f"study {each.study_id}")


def sample_upload() -> Upload:
    """A real chest radiograph from the DICOM WG-04 samples, in the pydicom-data package."""
    return Upload(_SAMPLE, (resources.files("data_store") / "data" / _SAMPLE).read_bytes())
