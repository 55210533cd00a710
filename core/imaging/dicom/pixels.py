"""Decodes a file's frames to stored values."""

from collections.abc import Callable
from typing import Any

from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from core.errors import ChestrankError
from core.imaging.dicom import codecs
from core.imaging.dicom.elements import values
from core.imaging.dicom.header import Header, read_pixel_bytes
from core.imaging.found import DAMAGED
from core.imaging.scan import Pixels

_COMPRESSED = [
    syntax for syntax in codecs.SYNTAXES if syntax not in (uid.JPEG2000MCLossless, uid.JPEG2000MC)
]
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"  # PS3.5 A.4
_SLACK_BYTES = 2**20
_OPTION_KEYWORDS = {
    "rows": "Rows",
    "columns": "Columns",
    "samples_per_pixel": "SamplesPerPixel",
    "planar_configuration": "PlanarConfiguration",
    "photometric_interpretation": "PhotometricInterpretation",
    "bits_allocated": "BitsAllocated",
    "bits_stored": "BitsStored",
    "pixel_representation": "PixelRepresentation",
}
_OFFSET_KEYWORDS = ("ExtendedOffsetTable", "ExtendedOffsetTableLengths")

for _syntax in _COMPRESSED:
    get_decoder(_syntax).add_plugin(codecs.PLUGIN, (codecs.__name__, "decode_frame"))


def frame_decoder(header: Header, frames: int) -> Callable[[int], Pixels]:
    """Reads the pixel data. The result decodes a frame by its index, in any thread."""
    is_compressed = header.syntax in _COMPRESSED
    if not is_compressed and header.syntax not in uid.UncompressedTransferSyntaxes:
        raise ChestrankError("Its compression is not one read here. Export it uncompressed.")
    decoder = get_decoder(header.syntax)
    options: dict[str, Any] = {
        "number_of_frames": frames,
        "pixel_keyword": header.pixel_keyword,
        "pixel_vr": header.pixel_vr,
        "allow_excess_frames": False,
        "planar_configuration": 0,
    }
    for option, keyword in _OPTION_KEYWORDS.items():
        if found := values(header.dataset, keyword):
            (options[option],) = found
    samples = frames * options["rows"] * options["columns"] * options["samples_per_pixel"]
    # Compression can enlarge noise, but not to twice its size.
    content = read_pixel_bytes(header, samples * options["bits_allocated"] // 4 + _SLACK_BYTES)
    if is_compressed:
        if content.rfind(_END_OF_FRAGMENTS) < 0:
            raise ChestrankError(DAMAGED)
        offsets = sum((values(header.dataset, each) for each in _OFFSET_KEYWORDS), ()) or None
        encoded = list(generate_frames(content, number_of_frames=frames, extended_offsets=offsets))
        content = b""
        options |= {"number_of_frames": 1, "decoding_plugin": codecs.PLUGIN}

    def decode(index: int) -> Pixels:
        if is_compressed:
            stored, _ = decoder.as_array(encapsulate([encoded[index]]), index=0, **options)
        else:
            stored, _ = decoder.as_array(content, index=index, **options)
        if options["photometric_interpretation"] == "PALETTE COLOR":
            return apply_color_lut(stored, header.dataset)[..., :3]
        return stored

    return decode
