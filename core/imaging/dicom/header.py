"""Parses a DICOM file as far as its pixel data (PS3.10 section 7)."""

import io
import logging
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pydicom import Dataset, config, dcmread, uid
from pydicom.datadict import keyword_for_tag
from pydicom.filereader import read_dataset, read_preamble
from pydicom.tag import BaseTag

from core.errors import ChestrankError
from core.imaging.dicom.elements import text, values
from core.imaging.dicom.skim import skim
from core.imaging.found import DAMAGED
from core.imaging.sources import Source

# pydicom quotes header values and paths when it warns or logs, and they can identify a patient.
config.settings.reading_validation_mode = config.IGNORE
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module=r"pydicom\b")

_PIXEL_TAGS = {0x7FE00008, 0x7FE00009, 0x7FE00010}
_MAX_ELEMENTS = 20_000
_MAX_INFLATED_BYTES = 2**28
_USUAL_HEADER_BYTES = 2**14


@dataclass(frozen=True, eq=False, repr=False)
class Header:
    source: Source
    dataset: Dataset
    syntax: uid.UID
    pixel_keyword: str
    pixel_vr: str | None
    pixel_offset: int
    pixel_length: int


def read_header(source: Source, stream: BinaryIO) -> Header:
    meta = _read_meta(stream)
    if text(meta, "MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
        raise ChestrankError("It is an index of images (DICOMDIR), not an image.")
    syntax = next(iter(values(meta, "TransferSyntaxUID")), None)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream = _inflate(stream)
    # A data set starts with a low group number, so its first byte gives away the byte order.
    start, head = stream.tell(), stream.read(_USUAL_HEADER_BYTES)
    is_little_endian = not head.startswith(b"\x00\x08")
    is_implicit = syntax in (None, uid.ImplicitVRLittleEndian)
    left_out = 0
    if is_little_endian and (skimmed := skim(head, is_implicit=is_implicit)):
        stream, left_out = io.BytesIO(skimmed[0]), start + skimmed[1]
    else:
        stream.seek(start)
    pixel_element: list[Any] = []
    elements = 0

    def at_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal elements
        if (elements := elements + 1) > _MAX_ELEMENTS:
            raise ChestrankError(DAMAGED)
        if tag not in _PIXEL_TAGS:
            return False
        pixel_element[:] = keyword_for_tag(tag), vr, left_out + stream.tell(), length
        return True

    dataset = read_dataset(stream, is_implicit, is_little_endian, stop_when=at_pixels)
    if not pixel_element:
        sop_class = uid.UID(text(meta, "MediaStorageSOPClassUID") or text(dataset, "SOPClassUID"))
        if not sop_class or "Rows" in dataset or "Image Storage" in sop_class.name:
            raise ChestrankError(DAMAGED)
        raise ChestrankError("It is DICOM with no image in it, such as a report or a plan.")
    if not syntax:
        syntax = uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian
    return Header(source, dataset, syntax, *pixel_element)


def read_pixel_bytes(header: Header, at_most: int) -> bytes:
    with header.source.open() as stream:
        if header.syntax == uid.DeflatedExplicitVRLittleEndian:
            _read_meta(stream)
            stream = _inflate(stream)
        else:
            at_most = min(at_most, header.source.size)
        stream.seek(header.pixel_offset)
        return stream.read(min(at_most, header.pixel_length))


def referenced_files(dicomdir: Path) -> set[str]:
    """The paths that a DICOMDIR lists, in upper case and relative to its folder."""
    records = dcmread(dicomdir).DirectoryRecordSequence
    return {"/".join(values(record, "ReferencedFileID")).upper() for record in records} - {""}


def _read_meta(stream: BinaryIO) -> Dataset:
    read_preamble(stream, force=True)
    return read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)


def _inflate(stream: BinaryIO) -> BinaryIO:
    """PS3.5 A.5. pydicom's own reader would inflate any amount."""
    deflated = stream.read(_MAX_INFLATED_BYTES)
    content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, _MAX_INFLATED_BYTES)
    if max(len(deflated), len(content)) == _MAX_INFLATED_BYTES:
        raise ChestrankError(
            f"It inflates to more than {_MAX_INFLATED_BYTES // 2**20} MiB. Export it uncompressed."
        )
    return io.BytesIO(content)
