import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from pydicom.datadict import DicomDictionary

from core.imaging.intake import read_scan, read_scans
from core.imaging.nifti import nifti_bytes
from tests.imaging.phantoms import chest_hu, write_ct_slice

PLANTED = "QUIXOTE"
PLANE = chest_hu()[0]
EVERY_TEXT_ELEMENT = {
    keyword: PLANTED
    for tag, (vr, _, _, _, keyword) in DicomDictionary.items()
    if vr in ("CS", "LO", "LT", "PN", "SH", "ST", "UI", "UT") and keyword and 8 <= tag >> 16 <= 0x40
    if keyword not in ("PhotometricInterpretation", "SpecificCharacterSet")
}


def test_a_name_in_every_text_element_reaches_neither_the_scan_nor_its_export(tmp_path):
    window = {"WindowCenter": 40, "WindowWidth": 400}
    path = write_ct_slice(tmp_path / PLANTED, PLANE, **EVERY_TEXT_ELEMENT | window)
    result = read_scans([path], key=b"key")
    (found,) = result.found
    assert (found.name, found.patient_id, found.series_name) == (PLANTED,) * 3
    assert PLANTED not in json.dumps(found.scan.to_dict()) + repr(result)
    assert PLANTED.encode() not in nifti_bytes(found.scan, compress=False)


def test_known_words_are_kept_and_the_rest_of_the_text_is_not(tmp_path):
    elements = {"Manufacturer": f"Siemens {PLANTED}", "BodyPartExamined": "CHEST", "KVP": 120}
    tags = read_scan(write_ct_slice(tmp_path / "a", PLANE, **elements)).tags
    assert [tags[keyword] for keyword in elements] == ["SIEMENS", "CHEST", "120"]


def test_the_patient_hash_follows_the_patient_and_the_key(tmp_path):
    def hashed(patient, key):
        return read_scan(write_ct_slice(tmp_path / "a", PLANE, PatientID=patient), key).patient_hash

    assert hashed("A", b"one") == hashed("A ", b"one")
    assert len({hashed("A", b"one"), hashed("B", b"one"), hashed("A", b"two"), None}) == 4
    assert hashed("A", None) is hashed("", b"one") is None


def test_no_library_logs_or_warns_of_an_identifier(tmp_path):
    write_ct_slice(tmp_path / f"{PLANTED}1", PLANE, **EVERY_TEXT_ELEMENT)
    path = write_ct_slice(
        tmp_path / f"{PLANTED}2", PLANE, SpecificCharacterSet="ISO_IR 100", KVP=12345678
    )
    content = (
        path.read_bytes().replace(b"ISO_IR 100", b"QUIXOTE   ").replace(b"12345678", b"QUIXOTE ")
    )
    path.write_bytes(content)
    (tmp_path / f"{PLANTED}3").write_bytes(content[:-100].replace(b"1.2.3.4", b"QUIXOTE"))
    exif = Image.Exif()
    exif[ExifTags.Base.Artist], exif[ExifTags.Base.Orientation] = PLANTED, 3
    Image.fromarray(np.eye(8, dtype=np.uint8)).save(tmp_path / f"{PLANTED}.jpg", exif=exif)
    script = (
        "import logging, sys, pathlib; logging.basicConfig(level=logging.DEBUG);"
        "from core.imaging.intake import read_scans;"
        "result = read_scans([pathlib.Path(sys.argv[1])]);"
        "print(len(result.found), len(result.skipped), result)"
    )
    command = [sys.executable, "-c", script, tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.stdout.startswith("3 1 ")
    assert PLANTED not in run.stdout + run.stderr
