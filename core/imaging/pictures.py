"""PNG and JPEG. They say nothing dependable about modality, spacing or the patient's sides."""

import logging
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin

from core.imaging.found import Found
from core.imaging.limits import check_shape
from core.imaging.planes import Planes
from core.imaging.scan import Pixels, Scan

# At the debug level Pillow logs EXIF values, which can identify a patient.
logging.getLogger("PIL").setLevel(logging.INFO)

_TURNED_OR_MIRRORED = range(2, 9)


def _open(stream: BinaryIO) -> Image.Image:
    """Parses the header only. Unlike `Image.open`, it leaves the size to our own limits."""
    is_png = stream.read(1) == b"\x89"
    stream.seek(0)
    return (PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile)(stream)


def read_picture(stream: BinaryIO, name: str) -> Found:
    image = _open(stream)
    check_shape((1, image.height, image.width))
    notes = []
    if image.getexif().get(ExifTags.Base.Orientation) in _TURNED_OR_MIRRORED:
        ImageOps.exif_transpose(image, in_place=True)
        notes.append("The picture was turned upright, as its EXIF orientation asks.")
    planes = Planes((1, image.height, image.width))
    planes.put(0, _values(image))
    scan = Scan(planes.take(), notes=(*notes, *planes.notes))
    return Found(scan, planes.describe(scan, scan.geometry.spacing_mm), (name,))


def _values(image: Image.Image) -> Pixels:
    if image.mode in ("L", "I", "I;16"):
        return np.asarray(image)
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
