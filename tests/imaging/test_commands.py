import pytest
import SimpleITK

from tests.imaging.phantoms import chest_hu, write_ct_series, write_dicom

CHEST = chest_hu()


@pytest.fixture
def study(tmp_path):
    folder = write_ct_series(tmp_path / "study", CHEST)
    write_dicom(folder / "film", CHEST[0], SeriesInstanceUID="1.9")
    (folder / "report.txt").write_text("no findings")
    return folder


def test_inspect_describes_each_scan_and_what_was_set_aside(chestrank, study):
    result = chestrank.json("inspect", study)
    assert result["scans"][0] == {
        "modality": "CT",
        "shape": [8, 40, 48],
        "spacing_mm": [2.5, 0.8, 0.6],
        "unit": "HU",
        "min": -1000,
        "max": 1200,
        "mean": pytest.approx(CHEST.mean()),
        "notes": [],
    }
    assert result["scans"][1]["spacing_mm"] == [None, None, None]
    assert [each["file"] for each in result["skipped"]] == ["study/report.txt"]
    table = chestrank("inspect", study).stdout
    assert "8 × 40 × 48" in table
    assert "Set aside study/report.txt" in table


def test_inspect_fails_with_one_message_when_nothing_is_readable(chestrank, study):
    (message,) = chestrank.error("inspect", study / "report.txt").splitlines()
    assert "report.txt: It is not DICOM" in message


def test_resample_writes_the_chosen_scan_on_the_chosen_grid(chestrank, study, tmp_path):
    output = tmp_path / "out.nii.gz"
    result = chestrank.json("resample", study, output, "--scan", 1, "--spacing", "2")
    image = SimpleITK.ReadImage(output)
    assert (image.GetSize(), image.GetSpacing()) == ((14, 16, 10), (2, 2, 2))
    assert result["shape"] == [10, 16, 14]
    assert "1 × 16 × 16" in chestrank("resample", study / "film", output, "--shape", 16).stdout


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("out.nii", [], "--scan, from 1 to 2"),
        ("out.png", [], ".nii or .nii.gz"),
        ("out.nii", ["--scan", 1, "--shape", "4,4"], "one number or three"),
        ("out.nii", ["--shape", 4, "--spacing", 1], "not both"),
    ],
)
def test_resample_refuses_an_unclear_request(chestrank, study, tmp_path, name, options, words):
    assert words in chestrank.error("resample", study, tmp_path / name, *options)
    assert not (tmp_path / name).exists()
