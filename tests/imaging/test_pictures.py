import numpy as np
import pytest
from PIL import ExifTags, Image

from core.imaging.geometry import Geometry
from core.imaging.intake import read_scan

GREY = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)


def reread(tmp_path, image, file_format="PNG", **options):
    image.save(tmp_path / "picture", file_format, **options)
    return read_scan(tmp_path / "picture")


@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257])
def test_grey_keeps_its_values_and_claims_nothing_else(tmp_path, pixels):
    scan = reread(tmp_path, Image.fromarray(pixels), dpi=(72, 72))
    assert scan.pixels_zyx.dtype == pixels.dtype
    assert np.array_equal(scan.pixels_zyx[0], pixels)
    assert (scan.geometry, scan.modality, scan.unit, scan.notes) == (Geometry(), None, None, ())


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_grey_stored_as_colour_is_unchanged(tmp_path, mode):
    scan = reread(tmp_path, Image.fromarray(GREY).convert(mode))
    assert np.array_equal(scan.pixels_zyx[0], GREY)
    assert scan.notes == ()


def test_colour_becomes_luma_and_transparency_black(tmp_path):
    pixels = [[(255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255, 255, 255, 0)]]
    scan = reread(tmp_path, Image.fromarray(np.array(pixels, np.uint8)))
    assert scan.pixels_zyx.tolist() == [[[76, 150, 29, 0]]]
    assert "colour" in scan.notes[0]


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_exif_rotation_is_applied(tmp_path, file_format, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = reread(tmp_path, Image.fromarray(GREY), file_format).pixels_zyx[0]
    scan = reread(tmp_path, Image.fromarray(GREY), file_format, exif=exif)
    assert np.array_equal(scan.pixels_zyx[0], np.rot90(stored, turns))
