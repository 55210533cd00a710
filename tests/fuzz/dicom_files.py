"""Synthetic DICOM as plain elements, so that any of them can be given any bytes."""

import io
import struct
import zlib
from functools import cache

import imagecodecs
import numpy as np
from hypothesis import strategies as st
from pydicom import dcmread, uid
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.encaps import encapsulate
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from core.imaging.dicom.elements import READ_TAGS
from tests.fuzz.mutations import NUMBERS, spoilt_bytes
from tests.imaging.phantoms import AXIAL, chest_hu, dicom, item

STORED = (chest_hu((4, 32, 32)) + 1024).astype(np.uint16)
_PIXELS = tag_for_keyword("PixelData")
_WORDS = (
    *("CT", "DX", "MR", "LOCALIZER", "MONOCHROME1", "RGB", "PALETTE COLOR", "YBR_FULL_422", "HU"),
    *("ISO_IR 192", "\\ISO 2022 IR 87", "L\\F", "R\\L", "\\", "1\\0\\0\\0\\0\\-1"),
    "0\\1\\0\\0\\0.7071\\0.7071",
)
_ENCODERS = {
    uid.JPEG2000Lossless: lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k"),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEGLosslessSV1: lambda plane: imagecodecs.jpeg8_encode(
        plane, lossless=True, bitspersample=16
    ),
}


def _plain(dataset):
    """Each tag's VR, and its bytes or its items."""
    return {
        int(tag): (raw.VR, [*map(_plain, dataset[tag].value)] if raw.VR == "SQ" else raw.value)
        for tag in sorted(dataset.keys())
        if (raw := dataset.get_item(tag, keep_deferred=True))
    }


def elements_of(stored, **elements):
    dataset = dicom(stored, **{"SOPInstanceUID": "1.2.9"} | elements)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return _plain(dcmread(io.BytesIO(file.getvalue())))


def ct_slice(z, **elements):
    usual = {
        "Modality": "CT",
        "SOPInstanceUID": f"1.2.9.{z}",
        "InstanceNumber": z,
        "ImagePositionPatient": (0, 0, 2.5 * z),
        "ImageOrientationPatient": AXIAL,
        "PixelSpacing": (0.8, 0.6),
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    return elements_of(STORED[z], **usual | elements)


@cache
def samples():
    """Each is the files of one scan."""
    lut = item(LUTDescriptor=(4, 0, 16), LUTData=(0, 9, 99, 999))
    shown = {"WindowCenter": 900, "WindowWidth": 2000, "PhotometricInterpretation": "MONOCHROME1"}
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=(0.8, 0.6))],
        PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024)],
    )
    places = [item(PlanePositionSequence=[item(ImagePositionPatient=(0, 0, z))]) for z in range(4)]
    groups = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": places,
    }
    return (
        [ct_slice(z) for z in range(4)],
        [elements_of(STORED[0], ImagerPixelSpacing=(0.2, 0.2), RescaleSlope=2, **shown)],
        [elements_of(STORED[0], ModalityLUTSequence=[lut], VOILUTSequence=[lut])],
        [elements_of(STORED, Modality="CT", **groups)],
    )


def _encoded(elements, is_implicit):
    out = b""
    for tag, (vr, value) in sorted(elements.items()):
        if isinstance(value, list):
            items = (_encoded(each, is_implicit) for each in value)
            value = b"".join(b"\xfe\xff\0\xe0" + struct.pack("<L", len(i)) + i for i in items)
        value = (value or b"") + b" " * (len(value or b"") % 2)
        length = 0xFFFFFFFF if (tag, vr) == (_PIXELS, "OB") else len(value)
        form = "L" if is_implicit else "2s2xL" if vr in EXPLICIT_VR_LENGTH_32 else "2sH"
        sizes = [length] if is_implicit else [vr.encode(), length]
        out += struct.pack(f"<HH{form}", tag >> 16, tag & 0xFFFF, *sizes) + value
    return out


def as_file(elements, syntax=uid.ExplicitVRLittleEndian):
    body = _encoded(elements, syntax == uid.ImplicitVRLittleEndian)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        body = zlib.compress(body, wbits=-15)
    meta = {0x00020010: ("UI", syntax.encode() + b"\0" * (len(syntax) % 2))}
    return bytes(128) + b"DICM" + _encoded(meta, False) + body


@cache
def compressed(syntax):
    if syntax == uid.RLELossless:
        (dataset := dicom(STORED[0])).compress(syntax)
        fragments = dataset.PixelData
    else:
        fragments = encapsulate([bytes(_ENCODERS[syntax](STORED[0]))])
    return ct_slice(0) | {_PIXELS: ("OB", fragments + b"\xfe\xff\xdd\xe0" + bytes(4))}


def _holders(elements, path=()):
    for tag, (_, value) in elements.items():
        yield (*path, tag)
        for index, each in enumerate(value if isinstance(value, list) else ()):
            yield from _holders(each, (*path, tag, index))


def _with(elements, path, change):
    tag, *rest = path
    if not rest:
        return {t: each for t, each in (elements | {tag: change}).items() if each}
    vr, items = elements.get(tag, (None, None))
    if not isinstance(items, list):
        return elements
    items = [
        _with(each, rest[1:], change) if n == rest[0] else each for n, each in enumerate(items)
    ]
    return elements | {tag: (vr, items)}


@st.composite
def _change(draw, tag, old):
    vr, number = dictionary_VR(tag)[:2], st.sampled_from(NUMBERS)
    if draw(st.integers(0, 5)) == 5:
        vr = draw(st.sampled_from(["UN", "OB", "FD", "SQ", "LO", "SS", "UL", "DS"]))
        return draw(st.none() | st.tuples(st.just(vr), st.binary(max_size=16)))
    if vr in ("DS", "IS"):
        parts = (old or b"0").decode("latin-1").split("\\") if isinstance(old, bytes) else ["0"]
        parts[draw(st.integers(0, len(parts) - 1))] = draw(number)
        return vr, "\\".join(draw(st.just(parts) | st.lists(number, max_size=3))).encode()
    if vr == "US":
        values = st.sampled_from([0, 1, 2, 3, 8, 12, 16, 31, 32, 64, 8192, 65535])
        return vr, np.array(draw(st.lists(values, min_size=1, max_size=3)), "<u2").tobytes()
    return vr, draw(st.sampled_from(_WORDS).map(str.encode) | spoilt_bytes(b"1.2.3"))


@st.composite
def spoilt_tags(draw):
    """A scan's files, with a few elements changed in one of them or in all."""
    syntax = draw(
        st.sampled_from([uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, None])
    ) or draw(st.sampled_from([uid.RLELossless, *_ENCODERS]))
    files = [compressed(syntax)] if syntax.is_compressed else draw(st.sampled_from(samples()))
    for _ in range(draw(st.integers(1, 3))):
        absent = [(tag,) for tag in sorted(READ_TAGS) if tag >> 16 > 2]
        present = st.sampled_from([path for path in _holders(files[0]) if path != (_PIXELS,)])
        path = draw(present if draw(st.integers(0, 3)) < 3 else st.sampled_from(absent))
        change = draw(_change(path[-1], files[0].get(path[-1], (None, None))[1]))
        only = draw(st.none() | st.integers(0, len(files) - 1))
        files = [_with(f, path, change) if only in (None, n) else f for n, f in enumerate(files)]
    return [as_file(each, syntax) for each in files]


@cache
def whole_files():
    native = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
    return (
        *(as_file(files[0], syntax) for files in samples() for syntax in native),
        as_file(ct_slice(0), uid.DeflatedExplicitVRLittleEndian),
        *(as_file(compressed(syntax), syntax) for syntax in (uid.RLELossless, *_ENCODERS)),
    )
