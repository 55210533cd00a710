"""Reading a folder, as `chestrank read` does."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from core.imaging.intake import each_scan
from models.reader import read_with
from services.batch import read_all
from services.model_shelf import list_models


@pytest.fixture
def folder(data, tmp_path):
    """Films in three formats, with a cut file, a CT slice and a CT volume among them."""
    folder = Path(shutil.copytree(data / "xray" / "fullres" / "images", tmp_path / "scans"))
    folder.chmod(0o700)
    (folder / "e02-cut.jpg").write_bytes((folder / "e02.jpg").read_bytes()[:3000])
    shutil.copyfile(data / "ct/slices/external/ctmd_P001_060.jpg", folder / "e04-slice")
    shutil.copyfile(data / "ct" / "volumes" / "rp_74560.nii.gz", folder / "e06-volume.nii.gz")
    return folder


def test_scans_come_in_order_with_the_scores_and_calls_of_the_reading_room(folder):
    skipped = []
    read = list(read_all(folder, list_models(), skipped, heat=False))
    assert [found.name for found, _, _ in read] == [each.name for each in each_scan([folder], [])]
    assert [each.file for each in skipped] == ["scans/e02-cut.jpg"]
    by_ct = [found.name for found, card, _ in read if card.name == "chest-ct"]
    assert by_ct == ["scans/e04-slice", "scans/e06-volume.nii.gz"]
    assert sum(bool(reading.scores) for _, _, reading in read) > 10
    for found, card, reading in read:
        expected = read_with(card, found.scan)
        assert (reading.call, reading.reason, reading.heat) == (
            expected.call,
            expected.reason,
            None,
        )
        assert reading.scores == pytest.approx(expected.scores, abs=1e-3)


def test_files_are_set_aside_in_their_order(data, tmp_path, chestrank):
    film = data / "xray" / "fullres" / "images" / "e02.jpg"
    cut = film, data / "dicom" / "cr_chest_monochrome1_j2k.dcm", Path(__file__)
    (folder := tmp_path / "scans").mkdir()
    for number, file in enumerate(cut):
        (folder / str(number)).write_bytes(file.read_bytes()[:9000])
    shutil.copyfile(film, folder / "whole")
    skipped = chestrank.json("read", folder)["skipped"]
    assert [each["file"] for each in skipped] == ["scans/0", "scans/1", "scans/2"]


def test_a_zip_of_films_is_scored_without_loading_torch(data, tmp_path):
    with zipfile.ZipFile(tmp_path / "films.zip", "w") as archive:
        for file in (data / "xray" / "fullres" / "images").glob("*.jpg"):
            archive.write(file, file.name)
    script = (
        "import sys, pathlib; from cli.read import read;"
        "read([pathlib.Path(sys.argv[1])], as_json=True); sys.exit('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "films.zip"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert printed.count('"Pneumonia":') == 8
