"""Skimming a header may never change what is read from it."""

import io
import random
from pathlib import Path

import pydicom
import pytest
from pydicom import uid

from core.imaging.dicom import elements, header
from core.imaging.intake import read_scan
from tests.imaging.phantoms import chest_hu, item, write_ct_slice

pytestmark = pytest.mark.filterwarnings("ignore")
PACKAGED = sorted((Path(pydicom.__file__).parent / "data" / "test_files").glob("*.dcm"))


def read(content):
    try:
        found = header.read_header(None, io.BytesIO(content))
    except Exception:
        return None
    kept = {
        int(raw.tag): raw.value
        for raw in found.dataset.values()
        if raw.tag in elements.READ_TAGS and raw.VR != "SQ"
    }
    return found.syntax, found.pixel_vr, found.pixel_offset, found.pixel_length, kept


def read_by_pydicom_alone(content):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(header, "skim", lambda *_, **__: None)
        return read(content)


def test_many_writers_headers_read_as_without_it():
    contents = [path.read_bytes() for path in PACKAGED]
    results = [*map(read, contents)]
    assert sum(map(bool, results)) > 50
    assert results == [*map(read_by_pydicom_alone, contents)]


@pytest.mark.parametrize("name", ["CT_small.dcm", "MR_small_implicit.dcm", "JPEG2000.dcm"])
def test_damaged_headers_read_as_without_it(name):
    whole, chance = (PACKAGED[0].parent / name).read_bytes(), random.Random(0)
    end, compared = read(whole)[2], 0
    for _ in range(200):
        content = bytearray(whole)
        content[chance.randrange(132, end)] = chance.choice([0, 255, chance.randrange(256)])
        if expected := read_by_pydicom_alone(bytes(content)):
            assert read(bytes(content)) == expected
            compared += 1
    assert compared > 100


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("private_bytes", [2, 50_000])
def test_an_icons_size_and_pixels_are_not_the_images(tmp_path, syntax, private_bytes):
    plane = chest_hu()[0]
    dataset = pydicom.dcmread(write_ct_slice(tmp_path / "slice.dcm", plane))
    icon = item(Rows=2, Columns=2, BitsAllocated=16, PixelData=bytes(8))
    dataset.IconImageSequence = [icon]
    icon.is_undefined_length_sequence_item = dataset["IconImageSequence"].is_undefined_length = True
    dataset.add_new(0x00291010, "OB", bytes(private_bytes))
    dataset.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(tmp_path / "icon.dcm", dataset)
    assert (read_scan(tmp_path / "icon.dcm").pixels_zyx[0] == plane).all()


def test_the_same_bytes_are_read_by_each_files_own_character_set(tmp_path):
    for charset, name in ("ISO_IR 100", "é"), ("ISO_IR 144", "щ"):
        tags = {"SpecificCharacterSet": charset, "PatientID": name}
        content = write_ct_slice(tmp_path / "slice.dcm", chest_hu()[0], **tags).read_bytes()
        dataset = header.read_header(None, io.BytesIO(content)).dataset
        assert elements.text(dataset, "PatientID") == name
