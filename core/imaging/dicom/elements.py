"""The elements that are read from a header, and their values. All others are passed over."""

import math
from collections.abc import MutableSequence
from functools import lru_cache
from typing import Any

from pydicom import Dataset
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.tag import Tag
from pydicom.valuerep import AMBIGUOUS_VR

_IMAGE_PRESENTATION_GROUP = 0x0028
_OTHER_KEYWORDS = """
    AcquisitionNumber BodyPartExamined ExtendedOffsetTable ExtendedOffsetTableLengths
    FrameVOILUTSequence GantryDetectorTilt ImageOrientationPatient ImagePositionPatient ImageType
    ImagerPixelSpacing InstanceNumber KVP Manufacturer MediaStorageSOPClassUID Modality PatientID
    PatientOrientation PatientPosition PerFrameFunctionalGroupsSequence PlaneOrientationSequence
    PlanePositionSequence ReferencedFileID SOPClassUID SOPInstanceUID SeriesDescription
    SeriesInstanceUID SeriesNumber SharedFunctionalGroupsSequence SliceThickness
    SpecificCharacterSet StudyInstanceUID TransferSyntaxUID ViewPosition
"""
_TAGS = {keyword: Tag(keyword) for keyword in _OTHER_KEYWORDS.split()} | {
    keyword: Tag(tag)
    for keyword, tag in keyword_dict.items()
    if tag >> 16 == _IMAGE_PRESENTATION_GROUP and keyword
}
READ_TAGS = frozenset(map(int, _TAGS.values()))
# These mean the same whatever else their header holds.
_SELF_CONTAINED = {
    keyword for keyword, tag in _TAGS.items() if dictionary_VR(tag) not in {"SQ", *AMBIGUOUS_VR}
}
_SHORT_BYTES = 256


def values(dataset: Dataset, keyword: str) -> tuple[Any, ...]:
    """An element's values; none if it is absent, empty or malformed."""
    tag = _TAGS[keyword]
    try:
        raw = dataset.get_item(tag, keep_deferred=True)
        if raw is None:
            return ()
        if (
            isinstance(raw, RawDataElement)
            and raw.length <= _SHORT_BYTES
            and keyword in _SELF_CONTAINED
        ):
            charset = dataset.original_character_set
            encodings = (charset,) if isinstance(charset, str) else tuple(charset)
            return _converted(keyword, raw.VR, raw.value, raw.is_little_endian, encodings)
        return _as_tuple(dataset[tag].value)
    except Exception:  # pydicom converts a value on first use, and fails in many ways
        return ()


def text(dataset: Dataset, keyword: str) -> str:
    return " ".join(map(str, values(dataset, keyword))).strip()


def numbers(dataset: Dataset, keyword: str, count: int | None = None) -> tuple[float, ...]:
    """An element's values if all are finite numbers, and `count` of them; otherwise none."""
    try:
        found = tuple(map(float, values(dataset, keyword)))
    except ValueError, TypeError:
        return ()
    return found if all(map(math.isfinite, found)) and count in (None, len(found)) else ()


@lru_cache(maxsize=256)
def _converted(
    keyword: str, vr: str | None, value: bytes | None, is_little: bool, encodings: tuple[str, ...]
) -> tuple[Any, ...]:
    """A series repeats most values in every file, and converting costs more than parsing."""
    raw = RawDataElement(_TAGS[keyword], vr, len(value or b""), value, 0, vr is None, is_little)
    return _as_tuple(convert_raw_data_element(raw, encoding=list(encodings)).value)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None or value == "":
        return ()
    return tuple(value) if isinstance(value, MutableSequence) else (value,)
