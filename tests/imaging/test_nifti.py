import nibabel
import numpy as np
import pytest
import SimpleITK

from core.errors import ChestrankError
from core.imaging.geometry import Geometry
from core.imaging.intake import read_scan
from core.imaging.nifti import nifti_bytes
from core.imaging.scan import Scan
from tests.imaging.phantoms import chest_hu, marker_lps_mm, marker_zyx, write_ct_series

CHEST = chest_hu()


def reread(tmp_path, content):
    (tmp_path / "volume").write_bytes(content)
    return read_scan(tmp_path / "volume")


def test_another_reader_finds_a_heat_map_on_the_marker(tmp_path):
    scan = read_scan(write_ct_series(tmp_path / "ct", CHEST))
    heat = np.zeros(CHEST.shape)
    heat[marker_zyx()] = 0.75
    for values, expected in ((None, 1200), (heat, 0.75)):
        (tmp_path / "a.nii.gz").write_bytes(nifti_bytes(scan, values))
        image = SimpleITK.ReadImage(tmp_path / "a.nii.gz")
        assert image[image.TransformPhysicalPointToIndex(marker_lps_mm().tolist())] == expected
    with pytest.raises(ChestrankError, match="scan's grid"):
        nifti_bytes(scan, heat[1:])


def test_an_oblique_scan_comes_back_as_it_left(tmp_path):
    tilted = {"ImageOrientationPatient": (1, 0, 0, 0, 0.96, 0.28)}
    scan = read_scan(write_ct_series(tmp_path / "ct", np.abs(CHEST), **tilted))
    again = reread(tmp_path, nifti_bytes(scan))
    assert np.array_equal(again.pixels_zyx, scan.pixels_zyx)
    assert again.unit == "HU"
    for part in ("spacing_mm", "origin_lps_mm", "direction_zyx"):
        assert np.allclose(getattr(again.geometry, part), getattr(scan.geometry, part), atol=1e-4)


@pytest.mark.parametrize("geometry", [Geometry(), Geometry((None, 0.5, 0.25))])
def test_what_is_unknown_stays_unknown_through_export(tmp_path, geometry):
    assert reread(tmp_path, nifti_bytes(Scan(CHEST, geometry))).geometry == geometry


def test_a_file_with_no_orientation_gets_no_sides_and_no_spacing(tmp_path):
    scan = reread(tmp_path, nibabel.Nifti1Image(CHEST.T, None).to_bytes())
    assert scan.geometry == Geometry()
    assert "left and right are unknown" in scan.notes[0]


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("byte_order", "<>")
def test_scaling_metres_and_either_byte_order(tmp_path, kind, byte_order):
    header = kind.header_class(endianness=byte_order)
    header.set_data_dtype(np.int16)
    image = kind(CHEST.T[..., None] + 1024, np.diag([-0.001, -0.002, 0.003, 1]), header)
    image.header.set_slope_inter(1, -1024)
    image.header.set_xyzt_units("meter")
    scan = reread(tmp_path, image.to_bytes())
    assert np.array_equal(scan.pixels_zyx, CHEST)
    assert (scan.geometry.spacing_mm, scan.unit) == ((3, 2, 1), "HU")


def test_signed_noise_is_not_taken_for_hu_and_nan_is_reported(tmp_path):
    noise = np.random.default_rng(0).normal(-400, 600, (20, 20, 20)).astype(np.float32)
    noise[0, 0, 0] = np.nan
    scan = reread(tmp_path, nibabel.Nifti1Image(noise, np.eye(4)).to_bytes())
    assert scan.unit is None
    assert np.isfinite(scan.pixels_zyx).all()
    assert "not numbers" in scan.notes[0]


def test_a_time_series_is_refused(tmp_path):
    with pytest.raises(ChestrankError, match="not one grey volume"):
        reread(tmp_path, nibabel.Nifti1Image(np.zeros((4, 4, 4, 2)), np.eye(4)).to_bytes())
