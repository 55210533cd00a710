"""A pydicom decoding plugin over imagecodecs, which works in memory and outside the GIL."""

import os
import struct
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner

from core.errors import ChestrankError
from core.imaging.found import DAMAGED

PLUGIN = "imagecodecs"
SYNTAXES = (
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
    *uid.RLETransferSyntaxes,
)
_END_OF_IMAGE = b"\xff\xd9"
_START_AND_SIZE = b"\xff\x4f\xff\x51"
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
_THREADED_FROM_PIXELS = 2**20


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode_frame(encoded: bytes, runner: DecodeRunner) -> bytearray:
    syntax = runner.transfer_syntax
    if syntax in uid.RLETransferSyntaxes:
        runner.set_option("planar_configuration", 1)
        return bytearray(imagecodecs.dicomrle_decode(encoded, runner.pixel_dtype))
    # libjpeg paints the rest of a stream that is cut short grey, and does not fail.
    if encoded.rfind(_END_OF_IMAGE) < 0:
        raise ChestrankError(DAMAGED)
    if _claimed_size(encoded, syntax) != (runner.rows, runner.columns):
        raise ChestrankError(DAMAGED)
    frame: Any
    if syntax in uid.JPEG2000TransferSyntaxes:
        # Slices are already decoded side by side; a radiograph has the cores to itself.
        is_large = runner.rows * runner.columns >= _THREADED_FROM_PIXELS
        frame = imagecodecs.jpeg2k_decode(encoded, numthreads=os.cpu_count() if is_large else 1)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(encoded)
    else:
        # The same space in and out turns libjpeg's guess off; pydicom converts by the header.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        frame = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    return bytearray(np.ascontiguousarray(frame.astype(runner.pixel_dtype, copy=False)).data)


def _claimed_size(encoded: bytes, syntax: uid.UID) -> tuple[int, int]:
    """The stream's own rows and columns, by which the decoder would set memory aside."""
    if syntax in uid.JPEG2000TransferSyntaxes:  # ITU-T T.800 A.5.1
        right, bottom, left, top = struct.unpack_from(
            ">4L", encoded, encoded.index(_START_AND_SIZE) + 8
        )
        return bottom - top, right - left
    at = 2
    while encoded[at + 1] not in _FRAME_MARKERS:  # ITU-T T.81 B.1.1.4 and B.2.2
        is_fill = encoded[at + 1] == 0xFF
        at += 1 if is_fill else 2 + int.from_bytes(encoded[at + 2 : at + 4])
    rows, columns = struct.unpack_from(">2H", encoded, at + 5)
    return rows, columns
