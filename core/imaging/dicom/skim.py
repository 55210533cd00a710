"""Steps over the elements that are not read, on which pydicom would spend most of its time.

It looks at tags and lengths alone (PS3.5 7.1 and 7.5), and gives up at anything unusual.
"""

from struct import Struct

from pydicom.valuerep import EXPLICIT_VR_LENGTH_16, EXPLICIT_VR_LENGTH_32

from core.imaging.dicom.elements import READ_TAGS

_START, _LONG = Struct("<HH2sH").unpack_from, Struct("<L").unpack_from
_SHORT_VRS = {vr.encode() for vr in EXPLICIT_VR_LENGTH_16}
_LONG_VRS = {vr.encode() for vr in EXPLICIT_VR_LENGTH_32}
_FIRST_PIXEL_TAG, _PIXEL_DATA = 0x7FE00008, 0x7FE00010
_DELIMITERS, _END_OF_SEQUENCE = 0xFFFE, 0xFFFEE0DD
_UNDEFINED = 0xFFFFFFFF


def skim(content: bytes, *, is_implicit: bool) -> tuple[bytes, int] | None:
    """A little-endian data set cut down to the elements that are read and the start of its pixel
    data, and how many bytes were left out. None if the pixel data was not reached."""
    kept: list[bytes] = []
    start, depth, last = 0, 0, len(content) - 12
    while start <= last:
        group, number, vr, length = _START(content, start)
        tag, value = group << 16 | number, start + 8
        if is_implicit or group == _DELIMITERS:
            (length,) = _LONG(content, start + 4)
        elif vr in _LONG_VRS:
            (length,), value = _LONG(content, value), value + 4
        elif vr not in _SHORT_VRS:
            return None
        if not depth and tag >= _FIRST_PIXEL_TAG:
            short = b"".join([*kept, content[start:value]])
            return (short, value - len(short)) if tag == _PIXEL_DATA else None
        is_kept = not depth and tag in READ_TAGS
        if length == _UNDEFINED:  # the elements within say where it ends
            if is_kept or not (is_implicit or group == _DELIMITERS or vr == b"SQ"):
                return None
            depth, length = depth + (group != _DELIMITERS), 0
        elif tag == _END_OF_SEQUENCE:
            depth -= 1
        elif is_kept:
            kept.append(content[start : value + length])
        start = value + length
    return None
