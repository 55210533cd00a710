"""Order, spacing, tilt and sides, on an asymmetric synthetic chest."""

import shutil
from itertools import permutations, product

import numpy as np
import pytest

from core.imaging.geometry import Geometry
from core.imaging.intake import read_scan, read_scans
from tests.imaging import phantoms
from tests.imaging.phantoms import (
    AXIAL,
    ORIGIN_LPS_MM,
    SPACING_MM,
    axial_positions,
    brightest_lps_mm,
    chest_hu,
    item,
    marker_lps_mm,
    write_ct_series,
    write_ct_slice,
    write_dicom,
)

CHEST = chest_hu()
LPS_ZYX = ((0, 0, 1), (0, 1, 0), (1, 0, 0))
STANDARD = Geometry(SPACING_MM, ORIGIN_LPS_MM, LPS_ZYX, ("FH", "AP", "RL"))


def assert_is_the_chest(scan):
    assert np.array_equal(scan.pixels_zyx, CHEST)
    assert scan.geometry.spacing_mm == pytest.approx(SPACING_MM)
    assert scan.geometry.letters_zyx == STANDARD.letters_zyx
    assert brightest_lps_mm(scan) == pytest.approx(marker_lps_mm(), abs=1e-4)


def test_slices_are_ordered_and_spaced_by_position_not_by_name_or_thickness(tmp_path):
    scan = read_scan(write_ct_series(tmp_path, CHEST, SliceThickness=7, SpacingBetweenSlices=9))
    assert_is_the_chest(scan)
    assert (scan.geometry, scan.notes) == (STANDARD, ())


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("signs", list(product((1, -1), repeat=2)))
def test_a_series_taken_in_any_plane_comes_out_the_same(tmp_path, order, signs):
    order, steps = list(order), (1, *signs)
    volume = CHEST.transpose(order)[:, :: signs[0], :: signs[1]]
    direction = np.array(LPS_ZYX)[order] * np.array(steps)[:, None]
    spacing = np.array(SPACING_MM)[order]
    corner = (
        ORIGIN_LPS_MM - (np.less(steps, 0) * np.subtract(volume.shape, 1) * spacing) @ direction
    )
    positions = corner + np.outer(np.arange(len(volume)) * spacing[0], direction[0])
    plane = {"ImageOrientationPatient": (*direction[2], *direction[1]), "PixelSpacing": spacing[1:]}
    assert_is_the_chest(read_scan(write_ct_series(tmp_path, volume, positions, **plane)))


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "LAS", "RPI", "PIL", "SRA"])
def test_nifti_has_the_same_sides_as_dicom(tmp_path, orientation):
    assert_is_the_chest(read_scan(phantoms.write_nifti(tmp_path / "a.nii.gz", CHEST, orientation)))


def ramp_hu(depths_mm):
    """100 HU a millimetre, which linear interpolation reproduces exactly."""
    return np.rint(np.multiply.outer(depths_mm, np.full((4, 6), 100))).astype(np.int16)


def test_uneven_gaps_are_interpolated_not_averaged(tmp_path):
    depths = [0, 4, 8, 9, 16, 23]
    (found,) = read_scans(
        [write_ct_series(tmp_path, ramp_hu(depths), axial_positions(depths))]
    ).found
    assert found.description.spacing_mm[0] is None
    assert found.scan.geometry.spacing_mm[0] == pytest.approx(23 / 6)
    assert np.array_equal(found.scan.pixels_zyx, ramp_hu(np.linspace(0, 23, 7)))
    (note,) = found.scan.notes
    assert "uneven (1 to 7 mm)" in note


@pytest.mark.parametrize(
    ("depths", "note"),
    [
        ([0, 2, 6, 8], "1 slice seems to be missing. The slices between 2 and 4 are"),
        ([0, 2, 8], "2 slices seem to be missing. The slices between 2 and 5 are"),
    ],
)
def test_a_missing_slice_is_reported_and_the_rest_stay_in_place(tmp_path, depths, note):
    scan = read_scan(write_ct_series(tmp_path, ramp_hu(depths), axial_positions(depths)))
    assert np.array_equal(scan.pixels_zyx, ramp_hu([0, 2, 4, 6, 8]))
    assert note in scan.notes[0]


@pytest.mark.parametrize("stray", [(-20, -30, 900), (1e20, 0, 104)])
def test_slices_too_scattered_for_a_volume_are_refused(tmp_path, stray):
    write_ct_series(tmp_path, CHEST[:4], [*axial_positions([0, 1, 2]), stray])
    (skipped,) = read_scans([tmp_path]).skipped
    assert "too scattered" in skipped.reason


def test_rounded_positions_are_not_taken_for_uneven_gaps(tmp_path):
    scan = read_scan(
        write_ct_series(tmp_path, CHEST, axial_positions(np.round(np.arange(8) * 0.625, 1)))
    )
    assert scan.notes == ()
    assert np.array_equal(scan.pixels_zyx, CHEST)


@pytest.mark.parametrize("tilt_deg", [-20, 15])
@pytest.mark.parametrize("depths", [np.arange(0, 24, 2), [0, 2, 4, 7, 10, 11, 13, 15, 19, 22]])
def test_a_tilted_gantry_leaves_every_value_at_its_place_in_the_patient(tmp_path, tilt_deg, depths):
    def field_hu(points_lps_mm):
        return (points_lps_mm - ORIGIN_LPS_MM) @ (10, 20, 30)

    def points(origin, spacing, direction, shape):
        return origin + (np.moveaxis(np.indices(shape), 0, -1) * spacing) @ direction

    down = (0, np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg)))
    positions = axial_positions(depths)
    plane = points(0, SPACING_MM[1:], np.array([down, (1, 0, 0)]), (40, 48))
    volume = np.rint(field_hu(positions[:, None, None] + plane))
    scan = read_scan(
        write_ct_series(tmp_path, volume, positions, ImageOrientationPatient=(1, 0, 0, *down))
    )

    held, geometry = scan.pixels_zyx, scan.geometry
    direction = np.array(geometry.direction_zyx)
    assert direction @ direction.T == pytest.approx(np.eye(3))
    truth = field_hu(points(geometry.origin_lps_mm, geometry.spacing_mm, direction, held.shape))
    assert np.abs(held - truth)[:, 12:-12].max() <= 1
    assert held.max() == pytest.approx(volume.max(), abs=20)
    assert f"tilt of {abs(tilt_deg)}.0°" in scan.notes[0]


def test_a_localiser_does_not_break_its_series_and_alone_is_a_scan(tmp_path):
    scout = {"ImageType": ("ORIGINAL", "PRIMARY", "LOCALIZER"), "ImagePositionPatient": (0, 0, 99)}
    path = write_ct_slice(write_ct_series(tmp_path, CHEST) / "scout", CHEST[0], **scout)
    intake = read_scans([tmp_path])
    (found,) = intake.found
    assert_is_the_chest(found.scan)
    assert ["localiser" in each.reason for each in intake.skipped] == [True]
    assert read_scan(path).is_localiser


def enhanced(path, volume_hu, positions):
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=SPACING_MM[1:], SliceThickness=7)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024)],
    )
    frames = [item(PlanePositionSequence=[item(ImagePositionPatient=each)]) for each in positions]
    groups = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": frames,
    }
    return write_dicom(path, (volume_hu + 1024).astype(np.uint16), Modality="CT", **groups)


def test_enhanced_frames_take_their_geometry_from_the_functional_groups(tmp_path):
    order = np.random.default_rng(1).permutation(8)
    scan = read_scan(enhanced(tmp_path / "a", CHEST[order], axial_positions(order * 2.5)))
    assert_is_the_chest(scan)
    assert scan.unit == "HU"


def test_frames_without_positions_get_no_invented_geometry(tmp_path):
    for path in (enhanced(tmp_path / "a", CHEST, []), write_ct_slice(tmp_path / "b", CHEST)):
        scan = read_scan(path)
        assert np.array_equal(scan.pixels_zyx, CHEST)
        assert scan.geometry == Geometry((None, 0.8, 0.6), letters_zyx=(None, "AP", "RL"))
        assert "no positions" in scan.notes[0]


def test_slices_without_positions_follow_their_numbers(tmp_path):
    for z, plane in enumerate(CHEST):
        write_ct_slice(
            tmp_path / str(9 - z), plane, ImagePositionPatient=None, InstanceNumber=z + 5
        )
    scan = read_scan(tmp_path)
    assert np.array_equal(scan.pixels_zyx, CHEST)
    assert scan.geometry.spacing_mm[0] is None


@pytest.mark.parametrize(
    ("elements", "geometry"),
    [
        ({}, Geometry()),
        ({"PixelSpacing": (0, 0), "ImageOrientationPatient": (0,) * 6}, Geometry()),
        ({"ImagerPixelSpacing": (0.1, 0.2)}, Geometry((None, 0.1, 0.2))),
        ({"PatientOrientation": ("R", "F")}, Geometry(letters_zyx=(None, "HF", "LR"))),
        ({"PatientOrientation": ("L", "R")}, Geometry()),
    ],
)
def test_a_radiograph_has_only_the_geometry_that_it_states(tmp_path, elements, geometry):
    scan = read_scan(write_dicom(tmp_path / "a", CHEST[6], **elements))
    assert scan.geometry == geometry
    assert np.array_equal(scan.pixels_zyx[0], CHEST[6])


def test_radiographs_of_one_series_stay_separate(tmp_path):
    for z in range(2):
        place = {"ImagePositionPatient": (0, 0, z), "ImageOrientationPatient": AXIAL}
        write_dicom(tmp_path / str(z), CHEST[z], InstanceNumber=z, **place)
    assert [each.scan.is_volume for each in read_scans([tmp_path]).found] == [False, False]


@pytest.mark.parametrize(
    "second",
    [{"SeriesInstanceUID": "1.9"}, {"PatientID": "B"}, {"AcquisitionNumber": 2}, {}],
    ids=["series", "patient", "acquisition", "only the folder"],
)
def test_two_passes_over_the_same_places_are_two_scans(tmp_path, second):
    write_ct_series(tmp_path / "a", CHEST)
    write_ct_series(tmp_path / "b", CHEST + 1, **second)
    one, other = (each.scan for each in read_scans([tmp_path]).found)
    assert_is_the_chest(one)
    assert np.array_equal(other.pixels_zyx, CHEST + 1)


def test_a_copied_slice_is_read_once(tmp_path):
    shutil.copy(write_ct_series(tmp_path, CHEST) / "IM3", tmp_path / "IM3 copy")
    intake = read_scans([tmp_path])
    (found,) = intake.found
    assert_is_the_chest(found.scan)
    assert ["second copy" in each.reason for each in intake.skipped] == [True]
