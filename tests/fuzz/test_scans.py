"""DICOM, NIfTI, pictures, zips and folders."""

import gzip
import io
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from core.imaging.intake import read_scans
from core.imaging.scan import Scan
from core.upload import Upload
from models.suitability import input_of
from tests.fuzz import dicom_files
from tests.fuzz.dicom_files import STORED, as_file, ct_slice, elements_of
from tests.fuzz.harness import assert_plain_json, read_or_refused, tries
from tests.fuzz.mutations import spoilt_bytes, spoilt_members, zipped
from tests.imaging.test_skim import read, read_by_pydicom_alone

_NIFTI_FIELDS = """
    dim datatype bitpix pixdim vox_offset scl_slope scl_inter xyzt_units qform_code sform_code
    quatern_b quatern_c qoffset_x srow_x srow_y srow_z
"""


def nifti(kind=nibabel.Nifti1Image, **fields):
    data = kind(STORED.T.astype(np.int16) - 1024, np.diag([0.6, 0.8, 2.5, 1])).to_bytes()
    size = kind.header_class.sizeof_hdr
    header = np.frombuffer(data[:size], kind.header_class.template_dtype).copy()
    for name, (index, value) in fields.items():
        with np.errstate(all="ignore"):
            field = header[name].reshape(-1)
            field[index % field.size] = np.array(value).astype(field.dtype)
    return header.tobytes() + data[size:]


def picture(mode, form):
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.fromarray(STORED[0] if mode == "I;16" else (STORED[0] >> 4).astype(np.uint8))
    image.convert(mode).save(file := io.BytesIO(), form, exif=exif)
    return file.getvalue()


INVERTED = {"PhotometricInterpretation": "MONOCHROME1"}
PICTURES = [picture(mode, "PNG") for mode in ("L", "I;16", "P", "RGBA")]
PICTURES += [picture(mode, "JPEG") for mode in ("L", "RGB", "CMYK")]
NIFTIS = [nifti(), nifti(nibabel.Nifti2Image), gzip.compress(nifti(), mtime=0)]
FOLDER = {f"ct/{z}": as_file(ct_slice(z)) for z in range(3)}
FOLDER |= {"film.png": PICTURES[0], "volume.nii.gz": NIFTIS[2]}


def check(*inputs):
    """All that an upload does with a scan before it is stored."""
    with read_or_refused():
        intake = read_scans([Upload("f", x) if isinstance(x, bytes) else x for x in inputs], b"key")
        assert not any("enough memory" in each.reason for each in intake.skipped)
        for found in intake.require_scans():
            scan = found.scan
            assert np.isfinite(scan.pixels_zyx).all()
            assert_plain_json([scan.to_dict(), asdict(found.description), input_of(scan)])
            assert_plain_json([found.series_name, found.patient_id])
            again = Scan.from_dict(scan.pixels_zyx, json.loads(json.dumps(scan.to_dict())))
            assert again.to_dict() == scan.to_dict()


def test_the_samples_are_readable_as_they_stand():
    for data in *dicom_files.whole_files(), *PICTURES, *NIFTIS:
        assert len(read_scans([Upload("f", data)]).require_scans()) == 1
    assert len(read_scans([Upload("f", zipped(FOLDER))]).found) == 3


@tries(150)
@given(dicom_files.spoilt_tags())
@example([as_file(elements_of(STORED[0], RescaleSlope="1e308", **INVERTED))])
@example([as_file(elements_of(STORED[0] * 0, RescaleSlope="1e38", **INVERTED))])
def test_dicom_tags(files):
    check(*files)


@pytest.mark.filterwarnings("ignore")
@tries(150)
@given(st.sampled_from(dicom_files.whole_files()).flatmap(spoilt_bytes))
def test_dicom_bytes(data):
    check(data)
    if expected := read_by_pydicom_alone(data):
        assert read(data) == expected


_odd = st.sampled_from([0, 1, -1, 2, 4, 16, 64, 1024, 16384, 2**31]) | st.floats()


@tries(80)
@given(
    st.sampled_from([nibabel.Nifti1Image, nibabel.Nifti2Image]),
    st.dictionaries(
        st.sampled_from(_NIFTI_FIELDS.split()),
        st.tuples(st.integers(0, 4), _odd),
        min_size=1,
        max_size=3,
    ),
)
def test_nifti_fields(kind, fields):
    check(nifti(kind, **fields))


@tries(120)
@given(st.sampled_from([*PICTURES, *NIFTIS, zipped(FOLDER)]).flatmap(spoilt_bytes))
def test_picture_nifti_and_zip_bytes(data):
    check(data)


@tries(25)
@given(spoilt_members(FOLDER))
def test_zips_and_folders(members):
    check(zipped(members))
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, content) in enumerate(members.items()):
            own = name.replace("/", "").replace("\0", "")[:40]
            Path(folder, f"{number}{own}").write_bytes(content)
        check(Path(folder))
