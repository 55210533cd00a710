from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file
from sklearn.datasets import load_sample_images

from core.imaging.intake import read_scan, read_scans
from core.imaging.scan import Scan
from core.imaging.window import CT_PRESETS, apply_window
from core.tables.read import read_table
from models.card import WEIGHTS_FILE, hash_weights
from models.explain.methods import Method
from models.form import Input
from models.reader import explain_with, read_with
from models.suitability import input_of
from models.tally import count_calls
from models.xray.model import LABELS
from services.model_shelf import model_named
from services.uploads import sample_upload
from services.xray_pool import build_pool, pooled_cases

SAMPLE = get_testdata_file("RG1_J2KI.dcm", download=False)


@pytest.fixture
def card():
    return model_named("chest-xray")


@pytest.fixture(scope="module")
def pool(data):
    return build_pool(data)


def bare(pixels_yx):
    """Without any header, so that only the pixels can decide."""
    return Scan(np.asarray(pixels_yx, np.float32)[None])


def test_the_card_describes_these_weights(card):
    assert (card.folder / WEIGHTS_FILE).stat().st_size < 10_000_000
    assert card.weights_hash == hash_weights(card.folder)


def test_no_film_with_a_finding_is_taught_as_normal(data):
    normal = {case.image for case in pooled_cases(data / "xray") if case.label == "Normal"}
    pneumothoraces = 0
    for name, column in (("nih_multilabel", "label"), ("ozturk", "nih_findings")):
        table = read_table(data / "xray" / name / "labels.csv")
        for image, findings in zip(table.text("image"), table.text(column), strict=True):
            pneumothoraces += "Pneumothorax" in findings
            assert findings == "No Finding" or data / "xray" / name / image not in normal
    assert pneumothoraces == 105


@pytest.mark.long
def test_no_group_crosses_partitions_and_adults_are_in_every_class(pool):
    assert len(set(zip(pool.group, pool.partition, strict=True))) == len(set(pool.group))
    adult = (pool.source != "Guangzhou") & (pool.partition == "train")
    assert min((pool.label[adult] == label).sum() for label in LABELS) > 400


@pytest.mark.long
def test_the_reading_room_gives_the_figures_on_the_card(card, pool):
    """The outside films go the way of an upload, and must be counted as in the card's table."""
    outside = pool.partition == "outside"
    readings = [read_with(card, bare(film)) for film in pool.films[outside]]
    scores = np.array([[each.scores.get(label, 0) for label in LABELS] for each in readings])
    assert scores.any(1).mean() >= 0.95
    counts = count_calls((pool.label[outside, None] == LABELS).astype(float), scores)[0]
    row = f"| Hannover | COVID-19 | {sum(counts)} | {' | '.join(map(str, counts))} |"
    assert row in (card.folder / "figures.md").read_text()


def test_a_film_reads_alike_as_dicom_and_as_png(card, tmp_path):
    scan = read_scans([sample_upload()]).found[0].scan
    Image.fromarray(scan.pixels_zyx[0].astype(np.uint16)).save(tmp_path / "film.png")
    dataset = pydicom.dcmread(SAMPLE)
    dataset.WindowCenter, dataset.WindowWidth = 100, 50
    dataset.save_as(tmp_path / "windowed.dcm")
    expected = read_with(card, scan).scores
    assert sum(expected.values()) == pytest.approx(1)
    for name in ("film.png", "windowed.dcm"):
        assert read_with(card, read_scan(tmp_path / name)).scores == pytest.approx(expected)


def not_chest_films():
    random = np.random.default_rng(0)
    yield from (photo.mean(2) for photo in load_sample_images().images)
    yield from (random.random((512, 512)), random.normal(size=(200, 300)), np.ones((300, 300)))
    # A leg, a head CT, two MRs, an abdominal CT, an ultrasound, a face and a bone scan.
    names = "RG3_J2KI 693_J2KR MR2_J2KI MR-SIEMENS-DICOM-WithOverlays explicit_VR-UN US1_J2KR"
    for name in (*names.split(), "OT-PAL-8-face", "JPEG-LL"):
        scan = read_scan(Path(get_testdata_file(f"{name}.dcm", download=False)))
        yield scan.pixels_zyx[0]


def test_what_is_no_chest_film_gets_no_scores_from_its_pixels_alone(card):
    readings = [read_with(card, bare(pixels)) for pixels in not_chest_films()]
    assert [each.scores for each in readings] == [{}] * 13
    assert all("does not look like one" in each.reason for each in readings)


@pytest.mark.long
def test_chest_ct_slices_saved_as_pictures_get_no_scores(card, data):
    files = sorted((data / "ct" / "slices" / "external").iterdir())
    assert [read_with(card, read_scan(file)).scores for file in files] == [{}] * 154


def test_coronal_ct_of_unseen_patients_gets_no_scores(card, data):
    for file in sorted((data / "ct" / "series").glob("*.zip")):
        volume = read_scan(file).pixels_zyx[::-1]
        for row, window in product((200, 250, 300), CT_PRESETS):
            picture = Image.fromarray(apply_window(volume[:, row], window)).resize((512, 512))
            assert not read_with(card, bare(picture)).scores


def test_half_a_film_gets_no_scores(card):
    film = read_scans([sample_upload()]).found[0].scan.pixels_zyx[0]
    for half in (film[1000:], film[:700], film[:, :900], film[:, 950:]):
        assert not read_with(card, bare(half)).scores


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"modality": "MR"}, "is MR"),
        ({"tags": {"BodyPartExamined": "KNEE"}}, "KNEE"),
        ({"tags": {"ViewPosition": "LL"}}, "view as LL"),
    ],
)
def test_the_header_can_rule_a_film_out(card, header, cause):
    pixels = read_scans([sample_upload()]).found[0].scan.pixels_zyx
    reading = read_with(card, Scan(pixels, **header))
    assert (reading.scores, reading.call) == ({}, None)
    assert cause in reading.reason


@pytest.mark.long
def test_pictures_go_to_the_model_for_what_their_pixels_show(data, pool):
    slices = sorted((data / "ct" / "slices" / "external").iterdir())[::3]
    taken = [input_of(read_scan(file)) for file in slices]
    assert taken.count(Input.CT_SLICE) >= 0.8 * len(taken)  # some show too little lung
    assert {input_of(Scan(film[None])) for film in pool.films[::50]} == {Input.XRAY}


def test_another_method_explains_the_same_chest_and_nothing_outside_it(card):
    scan = read_scans([sample_upload()]).found[0].scan
    reading = read_with(card, scan)
    again = explain_with(card, scan, replace(reading, heat=None), Method.GRAD_CAM)
    for label in LABELS:
        assert np.abs(again.of(label).astype(int) - reading.heat.of(label)).mean() < 2
    blanked = explain_with(card, scan, reading, Method.OCCLUSION).of(reading.ranked[0])[0]
    assert (blanked.max(), blanked[:8, :8].max(), blanked[-8:, -8:].max()) == (255, 0, 0)


def test_read_picks_each_scans_model_and_answers_in_the_order_of_its_paths(
    chestrank, data, tmp_path
):
    spine, mr = (get_testdata_file(f"{x}_small.dcm", download=False) for x in ("CT", "MR"))
    series = data / "ct" / "series" / "normal_normal001.zip"
    result = chestrank.json(
        "read", SAMPLE, spine, SAMPLE, series, mr, "--overlays", tmp_path / "out"
    )
    first, second, third, chest, other = result["readings"]
    assert (tuple(first["scores"]), first["scores"]) == (LABELS, third["scores"])
    assert (second["model"], second["scores"], second["call"]) == ("chest-ct", {}, None)
    assert "axial chest CT" in second["reason"]
    assert (chest["model"], sum(chest["scores"].values())) == ("chest-ct", pytest.approx(1))
    assert (chest["call"], chest["reason"]) == ("Non-COVID", None)
    assert (len(chest["curves"]["COVID-19"]), chest["method"]) == (44, "grad-cam")
    assert (other["scores"], "is MR" in other["reason"]) == ({}, True)
    assert "research use, not diagnosis" in result["notice"]
    picture = np.asarray(Image.open(tmp_path / "out" / "overlay-3.png"))
    assert picture.shape == (1024 + 82, 964, 3)
    assert np.ptp(picture, axis=2).max() > 50


def test_read_keeps_the_good_files_and_fails_on_a_bad_one(chestrank, tmp_path):
    (tmp_path / "cut.dcm").write_bytes(sample_upload().data[:5000])
    result = chestrank("read", tmp_path / "cut.dcm", SAMPLE)
    assert result.returncode == 1
    assert "RG1_J2KI.dcm" in result.stdout
    assert result.stderr.startswith("Error: cut.dcm")
