"""Turns a sorted stack of frames into a Scan."""

from collections import defaultdict

import numpy as np

from core.imaging.dicom.elements import text, values
from core.imaging.dicom.frames import Frame
from core.imaging.dicom.header import Header
from core.imaging.dicom.pixels import frame_decoder
from core.imaging.dicom.stacks import Stack, direction_yx
from core.imaging.dicom.tags import modality, technical_tags
from core.imaging.dicom.values import inversion_pivot, read_windows
from core.imaging.found import Found, Skipped, setting_aside
from core.imaging.geometry import LETTER_PAIRS, Geometry, Letters, Spacing
from core.imaging.placement import Layout, place
from core.imaging.planes import Planes
from core.imaging.scan import Pixels, Scan
from core.imaging.threads import side_by_side
from core.pseudonyms import pseudonym


def load_stack(stack: Stack, key: bytes | None, skipped: list[Skipped]) -> Found | None:
    """None if no frame could be decoded; `skipped` then says why."""
    first = stack[0]
    dataset = first.header.dataset
    is_hu = modality(dataset) == "CT" and all(map(_declares_hu, stack))
    # HU rise with density however the file asks for them to be shown.
    is_inverted = text(dataset, "PhotometricInterpretation") == "MONOCHROME1" and not is_hu
    pivot = inversion_pivot(dataset, first.rescale) if is_inverted else None

    planes = Planes((len(stack), *first.size_yx), pivot)
    _decode(stack, planes, skipped)
    if not (kept := [stack[z] for z in planes.filled]):
        return None
    pixels, geometry, spacing, notes = _place(planes, kept)
    remarks = {
        f"{len(stack) - len(kept)} of {len(stack)} slices could not be read.": kept != stack,
        "Inverted from MONOCHROME1, so that denser is brighter.": is_inverted,
        "A localiser: a planning image, not a radiograph or a slice.": first.is_localiser,
        "Its values are not known to be HU.": modality(dataset) == "CT" and not is_hu,
        "The pixel spacing is unknown.": not first.spacing_yx_mm,
        "The pixel spacing is the detector's, so lengths are magnified.": (
            first.is_spacing_at_detector
        ),
        "The slices have no positions: they are in their numbered order, with an unknown gap.": (
            len(kept) > 1 and geometry.spacing_mm[0] is None and not geometry.direction_zyx
        ),
    }
    patient_id = text(dataset, "PatientID")
    scan = Scan(
        pixels,
        geometry,
        modality=modality(dataset),
        unit="HU" if is_hu else None,
        windows=read_windows(first.macro("FrameVOILUTSequence"), pivot),
        tags=technical_tags(dataset),
        notes=(*(note for note, holds in remarks.items() if holds), *notes, *planes.notes),
        patient_hash=pseudonym(patient_id, key),
    )
    return Found(
        scan,
        planes.describe(scan, spacing),
        files=tuple(dict.fromkeys(frame.header.source.name for frame in kept)),
        series_name=text(dataset, "SeriesDescription") or None,
        patient_id=patient_id or None,
    )


def _declares_hu(frame: Frame) -> bool:
    """PS3.3 C.8.2.1: a CT's rescale gives HU unless it names another type, or is a localiser's."""
    is_grey = text(frame.header.dataset, "PhotometricInterpretation").startswith("MONOCHROME")
    unit = frame.rescale.unit
    is_hu = unit is not None and (unit in ("", "HU") or unit.startswith("HOUNSFIELD"))
    return is_hu and is_grey and not frame.is_localiser


def _decode(stack: Stack, planes: Planes, skipped: list[Skipped]) -> None:
    slots: dict[Header, list[int]] = defaultdict(list)
    for z, frame in enumerate(stack):
        slots[frame.header].append(z)

    def decode_file(header: Header) -> None:
        with setting_aside(header.source.name, skipped):
            decode = frame_decoder(header, stack[slots[header][0]].frames_in_file)

            def decode_slice(z: int) -> None:
                planes.put(z, stack[z].rescale(decode(stack[z].index)))

            # The threads share out the files, or the frames of a lone file.
            if len(slots) == 1:
                side_by_side(decode_slice, slots[header])
            else:
                for z in slots[header]:
                    decode_slice(z)

    side_by_side(decode_file, list(slots))


def _place(planes: Planes, frames: Stack) -> tuple[Pixels, Geometry, Spacing, list[str]]:
    """The pixels and their geometry as held, the spacing as written, and notes."""
    first = frames[0]
    y, x = first.spacing_yx_mm or (None, None)
    if not first.orientation:
        return planes.take(), Geometry((None, y, x), letters_zyx=_letters(first)), (None, y, x), []
    positions = np.array([frame.position for frame in frames]) if first.position else None
    layout = Layout(direction_yx(first), (y, x) if y and x else None, positions)
    pixels, geometry, notes = place(planes.take(), layout)
    return pixels, geometry, layout.spacing_mm, notes


def _letters(frame: Frame) -> Letters:
    """Patient Orientation names the way a row runs, then a column: PS3.3 C.7.6.1.1.1."""
    by_end = {pair[1]: pair for pair in LETTER_PAIRS}
    ends = [str(end)[:1] for end in values(frame.header.dataset, "PatientOrientation")]
    across, down = map(by_end.get, ends) if len(ends) == 2 else (None, None)
    return (None, None, None) if set(across or "") & set(down or "") else (None, down, across)
