"""Polarity, rescale and unit."""

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from core.imaging.intake import read_scan, read_scans
from core.imaging.window import apply_window
from tests.imaging.phantoms import chest_hu, dicom, item, save, write_ct_slice, write_dicom

RAMP = np.array([[0, 1000, 2000], [3000, 4000, 4095]], np.uint16)


@pytest.mark.parametrize("shape", [None, "INVERSE"])
def test_monochrome1_is_inverted_once_and_its_window_with_it(tmp_path, shape):
    common = {"BitsStored": 12, "WindowWidth": 2001}
    plain = read_scan(write_dicom(tmp_path / "2", RAMP, WindowCenter=1500, **common))
    path = write_dicom(
        tmp_path / "1",
        4095 - RAMP,
        PhotometricInterpretation="MONOCHROME1",
        PresentationLUTShape=shape,
        WindowCenter=4095 - 1500,
        **common,
    )
    (found,) = read_scans([path]).found
    assert np.array_equal(found.scan.pixels_zyx, plain.pixels_zyx)
    assert np.array_equal(plain.pixels_zyx[0], RAMP)
    assert found.scan.windows == plain.windows
    assert found.description.mean == (4095 - RAMP).mean()


def test_signed_rescaled_monochrome1_mirrors_its_own_range(tmp_path):
    stored = np.array([[-2048, 2047]], np.int16)
    rescale = {"RescaleSlope": 2, "RescaleIntercept": 10, "BitsStored": 12}
    path = write_dicom(tmp_path / "a", stored, PhotometricInterpretation="MONOCHROME1", **rescale)
    assert read_scan(path).pixels_zyx.tolist() == [[[4104, -4086]]]


def test_hu_are_never_inverted(tmp_path):
    path = write_ct_slice(tmp_path / "a", chest_hu()[0], PhotometricInterpretation="MONOCHROME1")
    assert np.array_equal(read_scan(path).pixels_zyx, chest_hu()[:1])


@pytest.mark.parametrize("entries", [[5, 50, 500], np.array([5, 50, 500], "<u2").tobytes()])
def test_a_modality_lut_is_applied_and_clamps_at_both_ends(tmp_path, entries):
    lut = item(LUTDescriptor=(3, 10, 16))
    lut.add_new("LUTData", "OW" if isinstance(entries, bytes) else "US", entries)
    stored = np.array([[0, 10, 11, 12, 65535]], np.uint16)
    scan = read_scan(write_dicom(tmp_path / "a", stored, ModalityLUTSequence=[lut]))
    assert scan.pixels_zyx.tolist() == [[[5, 5, 50, 500, 500]]]


def test_a_voi_lut_becomes_a_window_and_leaves_the_values(tmp_path):
    lut = item(LUTDescriptor=(5, 100, 16), LUTData=(0, 0, 100, 200, 200))
    scan = read_scan(write_dicom(tmp_path / "a", RAMP, VOILUTSequence=[lut]))
    assert apply_window(np.array([101, 102, 103]), scan.windows[0]).tolist() == [0, 128, 255]
    assert np.array_equal(scan.pixels_zyx[0], RAMP)


@pytest.mark.parametrize(
    ("elements", "unit"),
    [
        ({}, "HU"),
        ({"RescaleType": "HU"}, "HU"),
        ({"RescaleSlope": None}, "HU"),
        ({"RescaleSlope": None, "RescaleIntercept": None}, None),
        ({"RescaleSlope": 0}, None),
        ({"RescaleSlope": "nan"}, None),
        ({"RescaleType": "MGML"}, None),
        ({"Modality": "MR"}, None),
        ({"ImageType": ("ORIGINAL", "PRIMARY", "LOCALIZER")}, None),
    ],
)
def test_the_unit_is_hu_only_when_it_is(tmp_path, elements, unit):
    assert read_scan(write_ct_slice(tmp_path / "a", chest_hu()[0], **elements)).unit == unit


@pytest.mark.parametrize(
    ("slope", "intercept", "dtype"),
    [
        (0, 0, "int16"),
        (1, -5, "int16"),
        (16, 0, "uint16"),
        (16, -1, "float32"),
        (0.5, 0, "float32"),
    ],
)
def test_values_are_held_exactly_in_the_smallest_type(tmp_path, slope, intercept, dtype):
    path = write_dicom(tmp_path / "a", RAMP, RescaleSlope=slope, RescaleIntercept=intercept)
    pixels = read_scan(path).pixels_zyx
    assert pixels.dtype == dtype
    assert np.array_equal(pixels[0], RAMP * float(slope or 1) + intercept)


def test_each_slice_has_its_own_rescale(tmp_path):
    for z, slope in enumerate([1, 100, 0.5]):
        place = {"ImagePositionPatient": (0, 0, z), "RescaleIntercept": 0}
        write_ct_slice(
            tmp_path / "ct" / str(z), np.full((2, 2), -1021), RescaleSlope=slope, **place
        )
    assert read_scan(tmp_path / "ct").pixels_zyx[:, 0, 0].tolist() == [3, 300, 1.5]


def test_bits_above_the_stored_ones_are_ignored(tmp_path):
    path = write_dicom(tmp_path / "a", RAMP | 0x8000, BitsStored=12)
    assert np.array_equal(read_scan(path).pixels_zyx[0], RAMP)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda plane: imagecodecs.jpeg8_encode(plane, lossless=True)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.HTJ2KLossless, lambda plane: imagecodecs.htj2k_encode(plane, reversible=True)),
    ],
)
def test_compressed_frames_decode_exactly_and_in_order(tmp_path, syntax, encode):
    frames = np.random.default_rng(0).integers(0, 4096, (3, 40, 48), np.uint16)
    dataset = dicom(frames)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([bytes(encode(plane)) for plane in frames], has_bot=False)
    assert np.array_equal(read_scan(save(dataset, tmp_path / "a")).pixels_zyx, frames)


def test_a_window_with_no_width_is_not_offered(tmp_path):
    path = write_dicom(tmp_path / "a", RAMP, WindowCenter=(1, 2), WindowWidth=(0, 9))
    assert [(each.centre, each.width) for each in read_scan(path).windows] == [(2, 9)]
