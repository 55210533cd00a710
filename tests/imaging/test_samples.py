"""Real scanners' files against independently recorded values."""

import csv
import math
from importlib.resources import files
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image
from pydicom.pixels import apply_color_lut, apply_modality_lut

from core.imaging.intake import read_scan, read_scans
from core.imaging.resample import resample_to_shape

PACKAGED = [
    Path(str(files("data_store") / "data")),
    Path(str(files("pydicom") / "data/test_files")),
]
NOT_HU = {"ct_enhanced_multiframe.dcm", "ct_scout_nonsquare.dcm"}


def rows(path):
    with path.open(newline="") as table:
        listed = list(csv.DictReader(table))
    assert listed
    return listed


def floats(text, separator=";"):
    return [float(part) for part in text.split(separator) if part]


def test_every_format_sample_gives_its_expected_values(data, subtests):
    for row in rows(data / "dicom/expected.csv"):
        with subtests.test(row["file"]):
            intake = read_scans([data / "dicom" / row["file"]])
            if row["shape"]:
                check_sample(row, intake)
            else:
                assert not intake.found
                assert "no image" in intake.skipped[0].reason


def check_sample(row, intake):
    shape = [int(side) for side in row["shape"].split("x")]
    if not row["photometric"].startswith("MONOCHROME"):
        shape.pop()
    (found,) = (each for each in intake.found if each.description.shape == (1, *shape)[-3:])
    written = found.description
    assert written.modality == row["modality"]
    assert written.unit == ("HU" if row["modality"] == "CT" and row["file"] not in NOT_HU else None)
    tolerance = 1e-3 + (float(row["max_abs_diff"]) if "within" in row["readers"] else 0)
    expected = [float(row[key]) for key in ("min", "max", "mean")]
    assert [written.min, written.max, written.mean] == pytest.approx(expected, abs=tolerance)

    gaps = set(floats(row["slice_gaps_mm"]))
    in_plane = [step or None for step in floats(row["pixel_spacing_mm"])] or [None, None]
    spacing = [gaps.pop() if len(gaps) == 1 else None, *in_plane]
    assert list(written.spacing_mm) == pytest.approx(spacing, abs=1e-5)
    if row["slice_order"]:
        assert [name.split("/", 1)[1] for name in found.files] == row["slice_order"].split(";")
    if float(row["shear_deg"] or 0):
        assert f"tilt of {row['shear_deg']}°" in " ".join(written.notes)
    if row["window_center"] and row["photometric"] == "MONOCHROME2":
        windows = zip(floats(row["window_center"]), floats(row["window_width"]), strict=True)
        assert {(each.centre, each.width) for each in found.scan.windows} == set(windows)


def test_every_chest_series_gives_its_expected_values(data):
    for row in rows(data / "ct/series/expected.csv"):
        (found,) = read_scans([data / "ct/series" / row["file"]]).found
        scan, written = found.scan, found.description
        assert list(scan.pixels_zyx.shape) == floats(row["shape_zyx"], "x")
        assert scan.geometry.spacing_mm == pytest.approx(floats(row["spacing_zyx_mm"], "x"))
        assert (scan.unit, scan.notes) == ("HU", ())
        assert Path(found.files[0]).name == row["lowest_slice"]
        assert Path(found.files[-1]).name == row["highest_slice"]
        measured = {
            "hu_min": written.min,
            "hu_max": written.max,
            "hu_mean": written.mean,
            "lowest_slice_hu_mean": scan.pixels_zyx[0].mean(),
            "highest_slice_hu_mean": scan.pixels_zyx[-1].mean(),
        }
        assert measured == pytest.approx({key: float(row[key]) for key in measured}, abs=1e-3)


def test_the_real_radiograph_is_inverted_as_simpleitk_inverts_it(data):
    path = data / "dicom/cr_chest_monochrome1_j2k.dcm"
    scan = read_scan(path)
    assert np.array_equal(scan.pixels_zyx, SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)))
    assert (scan.windows[0].centre, scan.windows[0].width) == (32767 - 15000, 30000)
    assert scan.geometry.letters_zyx == (None, "HF", "RL")


def test_the_real_upside_down_slice_is_turned(data):
    path = data / "dicom/ct_vr_un.dcm"
    assert np.array_equal(read_scan(path).pixels_zyx[0], pydicom.dcmread(path).pixel_array[::-1])


def test_one_patient_has_the_same_sides_from_dicom_and_from_nifti(data):
    nifti = read_scan(data / "ct/volumes/ctmd_P002.nii.gz").pixels_zyx
    dicom = resample_to_shape(read_scan(data / "ct/series/covid_P002.zip"), nifti.shape).pixels_zyx

    def likeness(axes):
        return np.corrcoef(np.flip(dicom, axes).ravel(), nifti.ravel())[0, 1]

    assert likeness(()) > 0.98 > max(map(likeness, range(3)))


def test_only_the_volumes_in_hu_are_taken_for_hu(data):
    paths = sorted((data / "ct/volumes").rglob("*.nii.gz"))
    in_hu = [path for path in paths if read_scan(path).unit == "HU"]
    assert in_hu == sorted((data / "ct/volumes").glob("ctmd_*.nii.gz")) != []


def test_a_real_grey_jpeg_is_exactly_what_pillow_reads(data):
    path = next((data / "ct/slices/soares").rglob("*.jpg"))
    assert np.array_equal(read_scan(path).pixels_zyx[0], np.asarray(Image.open(path)))


def test_a_dicomdir_gives_the_images_that_it_lists():
    folder = PACKAGED[1] / "dicomdirtests"
    intake = read_scans([folder / "DICOMDIR"])
    assert sum(len(found.files) for found in intake.found) == 31
    assert len({found.patient_id for found in intake.found}) == 2
    assert not intake.skipped


def reference_values(path):
    """By pydicom where its own decoders suffice, and otherwise by SimpleITK."""
    dataset = pydicom.dcmread(path, force=True)
    try:
        stored = dataset.pixel_array
    except RuntimeError:
        return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)
    return apply_modality_lut(stored, dataset)


MALFORMED = {
    "JPEG2000-embedded-sequence-delimiter.dcm",
    "MR_truncated.dcm",
    "badVR.dcm",
    "emri_small_jpeg_2k_lossless_too_short.dcm",
    "meta_missing_tsyntax.dcm",
    "nested_priv_SQ.dcm",
    "no_meta.dcm",
}
# pydicom misses the first one's rescale, and cannot open the second.
NO_REFERENCE = {"eCT_Supplemental.dcm", "OT-PAL-8-face.dcm"}


@pytest.mark.filterwarnings("ignore")
def test_other_scanners_files_agree_with_a_second_reader(subtests):
    paths = [path for folder in PACKAGED for path in sorted(folder.glob("*.dcm"))]
    assert len(paths) > 100
    for path in paths:
        with subtests.test(path.name):
            intake = read_scans([path])
            if path.name in MALFORMED or "PixelData" not in pydicom.dcmread(path, force=True):
                assert (len(intake.found), len(intake.skipped)) == (0, 1)
                continue
            (found,) = intake.found
            if path.name not in NO_REFERENCE:
                values, written = reference_values(path), found.description
                assert values.size in (math.prod(written.shape), 3 * math.prod(written.shape))
                expected = pytest.approx((values.min(), values.max(), values.mean()), abs=1e-3)
                assert (written.min, written.max, written.mean) == expected
