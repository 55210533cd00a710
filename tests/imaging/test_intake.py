"""Containers, damaged files, limits and memory."""

import gzip
import os
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from core.errors import ChestrankError
from core.imaging import intake, limits, sources
from core.imaging.dicom import header
from core.imaging.found import DAMAGED
from core.imaging.intake import read_scan, read_scans
from tests.imaging import phantoms
from tests.imaging.phantoms import chest_hu, dicom, save, write_ct_series, write_dicom, write_nifti

CHEST = chest_hu()
NOISE = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)


def reason(path):
    result = read_scans([path])
    assert not result.found
    (skipped,) = result.skipped
    return skipped.reason


def picture(path, file_format):
    Image.fromarray(NOISE).save(path, file_format)
    return path


def compressed(path, syntax, encoded):
    dataset = dicom(NOISE)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([bytes(encoded)])
    return save(dataset, path)


def deflated(path):
    dataset = dicom(NOISE)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return save(dataset, path)


WRITERS = {
    "a.dcm": lambda path: write_dicom(path, NOISE),
    "deflated.dcm": deflated,
    "jpeg.dcm": lambda path: compressed(
        path, uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode(NOISE)
    ),
    "a.png": lambda path: picture(path, "PNG"),
    "a.jpg": lambda path: picture(path, "JPEG"),
    "a.nii": lambda path: write_nifti(path, CHEST),
    "a.nii.gz": lambda path: write_nifti(path, CHEST),
    "a.zip": lambda path: phantoms.write_zip(path, write_ct_series(path.parent / "ct", CHEST)),
}


def test_a_folder_its_files_and_its_zip_give_the_same_scans(tmp_path):
    folder = write_ct_series(tmp_path / "study", CHEST)
    picture(folder / "picture", "PNG")
    write_nifti(folder / "volume.nii.gz", CHEST).rename(folder / "volume")
    (folder / "readme.dcm").write_text("not an image")
    archive = phantoms.write_zip(tmp_path / "archive", folder)
    for paths in ([folder], sorted(folder.iterdir()), [archive], [folder, folder / "IM1"]):
        result = read_scans(paths)
        for found, pixels in zip(result.found, (CHEST, NOISE[None], CHEST), strict=True):
            assert np.array_equal(found.scan.pixels_zyx, pixels)
        assert [Path(each.file).name for each in result.skipped] == ["readme.dcm"]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_a_file_cut_short_is_refused(tmp_path, name, share):
    path = WRITERS[name](tmp_path / name)
    assert read_scan(path).pixels_zyx.any()
    os.truncate(path, int(path.stat().st_size * share))
    assert "again" in reason(path)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [(uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode), (uid.JPEG2000, imagecodecs.jpeg2k_encode)],
)
def test_a_stream_that_is_short_or_of_another_size_than_its_header_is_refused(
    tmp_path, syntax, encode
):
    for encoded in (encode(NOISE)[:1500], encode(NOISE.reshape(32, 128))):
        assert reason(compressed(tmp_path / "a", syntax, encoded)) == DAMAGED


def test_a_damaged_slice_costs_only_itself(tmp_path):
    (whole,) = read_scans([write_ct_series(tmp_path, CHEST)]).found
    os.truncate(tmp_path.parent / whole.files[2], 2000)
    result = read_scans([tmp_path])
    (found,) = result.found
    assert np.array_equal(found.scan.pixels_zyx, CHEST)
    assert [(each.file, each.reason) for each in result.skipped] == [(whole.files[2], DAMAGED)]
    assert found.scan.notes[0] == "1 of 8 slices could not be read."
    assert "missing" in found.scan.notes[1]


def test_a_flipped_bit_in_a_zip_is_caught(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write_dicom(tmp_path / "a", np.tile(NOISE, (8, 8))), "a")
    content = bytearray((tmp_path / "a.zip").read_bytes())
    content[100_000] ^= 1
    (tmp_path / "a.zip").write_bytes(content)
    assert reason(tmp_path / "a.zip") == DAMAGED


def test_absurd_dimensions_are_refused_from_the_header(tmp_path):
    write_dicom(tmp_path / "side", NOISE, Rows=65535, Columns=65535)
    write_dicom(tmp_path / "frames", NOISE, NumberOfFrames=10**9)
    write_dicom(tmp_path / "nothing", NOISE, Rows=0)
    content = bytearray(picture(tmp_path / "png", "PNG").read_bytes())
    content[16:24] = struct.pack(">2L", 16_000, 16_000)
    content[29:33] = struct.pack(">L", zlib.crc32(content[12:29]))
    (tmp_path / "png").write_bytes(content)
    nifti = nibabel.Nifti1Header()
    nifti.set_data_shape((4000, 4000, 4000))
    (tmp_path / "nifti").write_bytes(gzip.compress(nifti.binaryblock))
    assert ["outside the limits" in reason(path) for path in tmp_path.iterdir()] == [True] * 5


def test_the_limits_admit_a_ct_of_2000_large_slices():
    limits.check_shape((2000, 1024, 1024))
    assert limits.MAX_UNPACKED_BYTES > 2000 * 1024 * 1024 * 2


@pytest.mark.parametrize(
    ("module", "limit", "name", "words"),
    [
        (sources, "MAX_UNPACKED_BYTES", "a.zip", "unpacks to more"),
        (sources, "MAX_FILES", "a.zip", "more than 5 files"),
        (header, "_MAX_INFLATED_BYTES", "deflated.dcm", "inflates to more"),
    ],
)
def test_too_much_once_unpacked_is_refused(tmp_path, monkeypatch, module, limit, name, words):
    monkeypatch.setattr(module, limit, 5)
    assert words in reason(WRITERS[name](tmp_path / name))


def test_scans_beyond_the_upload_limit_are_set_aside(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "MAX_UPLOAD_PIXELS", NOISE.size)
    result = read_scans([picture(tmp_path / name, "PNG") for name in "ab"])
    assert [each.name for each in result.found] == ["a"]
    assert "limit for one upload" in result.skipped[0].reason


def test_what_is_not_a_scan_says_what_it_is(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "zeros").write_bytes(bytes(128) + b"DICM" + bytes(2**20))
    os.mkfifo(tmp_path / "pipe")
    with zipfile.ZipFile(tmp_path / "nested", "w") as archive:
        archive.write(WRITERS["a.zip"](tmp_path / "inner"), "inner")
    compressed(tmp_path / "video", uid.MPEG2MPML, b"film")
    expected = {
        "empty": "is empty",
        "folder": "no files",
        "zeros": "damaged",
        "pipe": "not an ordinary file",
        "nested": "Unpack it first",
        "video": "Export it uncompressed",
        "absent": "No such file",
    }
    for name, words in expected.items():
        assert words in reason(tmp_path / name)


def test_read_scan_wants_exactly_one(tmp_path):
    picture(tmp_path / "a", "PNG")
    picture(tmp_path / "b", "PNG")
    with pytest.raises(ChestrankError, match="holds 2 scans"):
        read_scan(tmp_path)


def test_a_picture_loads_no_medical_library(tmp_path):
    script = (
        "import sys, pathlib; from core.imaging.intake import read_scan;"
        "read_scan(pathlib.Path(sys.argv[1]));"
        "print({'pydicom', 'SimpleITK', 'nibabel', 'imagecodecs'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, picture(tmp_path / "a", "JPEG")]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == "set()\n"


@pytest.mark.parametrize(
    "write",
    [
        write_ct_series,
        lambda path, hu: write_ct_series(
            path, hu, ImageOrientationPatient=(-1, 0, 0, 0, 0.96, 0.28)
        ),
        phantoms.write_ct_slice,
        lambda path, hu: write_nifti(path.with_suffix(".nii.gz"), hu, "RAS"),
    ],
    ids=["series", "tilted and mirrored", "multi-frame", "nifti"],
)
def test_loading_takes_less_than_three_times_the_volume(tmp_path, write):
    volume = chest_hu((100, 256, 256))
    path = write(tmp_path / "scan", volume)
    read_scan(path)  # so that imports are not counted
    tracemalloc.start()
    try:
        held = read_scan(path).pixels_zyx.nbytes
        left, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert volume.nbytes <= held < peak < 3 * held
    assert left < held / 4
