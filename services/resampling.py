"""A study as NIfTI, on its own grid or a chosen one."""

from typing import Any

from core.imaging.geometry import Spacing
from core.store.files import open_scan
from services.roles import Account
from services.studies import load_scan
from services.trail import Action, note_alone
from services.workers import DECODER

Shape = tuple[int, int, int]


def _export(
    study_id: str, record: dict[str, Any], spacing_mm: Spacing | None, shape: Shape | None
) -> bytes:
    """Runs in the decoder's process."""
    from core.imaging.nifti import nifti_bytes
    from core.imaging.resample import resample_to_shape, resample_to_spacing

    scan = open_scan(study_id, record)
    if spacing_mm:
        scan = resample_to_spacing(scan, spacing_mm)
    elif shape:
        scan = resample_to_shape(scan, shape)
    return nifti_bytes(scan)


def scan_nifti(
    actor: Account, study_id: str, spacing_mm: Spacing | None = None, shape: Shape | None = None
) -> bytes:
    nifti = DECODER.call(_export, study_id, load_scan(actor, study_id).to_dict(), spacing_mm, shape)
    note_alone(actor, Action.EXPORTED, f"the scan of study {study_id}")
    return nifti
