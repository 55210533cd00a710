import json
import pickle

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from core.cohorts.confounds import Guesser, confounds
from core.errors import ChestrankError
from core.evaluation.task import TaskKind
from models.form import Form, Input
from models.images import CachedImages
from services.cohorts import cases
from services.cohorts.audit import audit
from services.cohorts.cache import prepare
from services.cohorts.examine import examine
from services.cohorts.report import report_on
from services.cohorts.selection import Selection
from tests.cohorts.synthetic import clean_rows, picture, selection, traces, write
from tests.imaging.phantoms import chest_hu, write_ct_series, write_ct_slice, write_dicom


def verdicts(found):
    return {(finding.check, finding.severity) for finding in found.findings}


def marked(row):
    row["picture"].paste(255, (1, 1, 8, 8))


def enlarged(row):
    row["picture"] = row["picture"].resize((120, 96))


def from_elsewhere(row):
    row["source"] = "C"


@pytest.mark.parametrize(
    ("plant", "checks"),
    [
        (dict, []),
        (marked, ["shortcut"]),
        (enlarged, ["size-confound"]),
        (from_elsewhere, ["source-confound"]),
    ],
)
def test_what_is_planted_in_one_class_is_found_and_nothing_else(tmp_path, plant, checks):
    rows = clean_rows()
    for row in rows:
        if row["label"] == "ill":
            plant(row)
    found = examine(selection(write(tmp_path / "ward", rows))).audit
    assert [finding["check"] for finding in found["findings"]] == checks
    assert (found["frame_only"]["score"] == 1) == (plant is marked)
    assert found["frame_only"]["chance"] == 0.5


def test_altered_copies_are_joined_and_their_labels_compared(tmp_path):
    rows = clean_rows(40)
    changes = (
        Image.Image.copy,
        lambda image: image.resize((200, 150)),
        lambda image: image.crop((8, 3, 92, 90)),
        lambda image: ImageEnhance.Contrast(image).enhance(0.5),
        ImageOps.mirror,
    )
    for number, change in enumerate(changes):
        original, suffix = rows[4 * number], "jpg" if number else "png"
        copy = {"picture": change(original["picture"]), "image": f"{number}.{suffix}"}
        rows.append(original | copy | {"patient": "", "label": "ill" if number else "well"})
    found = audit(selection(write(tmp_path / "ward", rows), folds=4))
    pairs = sorted((copy.first, copy.second, copy.exact) for copy in found.links.copies)
    assert pairs == [(4 * number, 40 + number, number == 0) for number in range(5)]
    assert all(split[first] == split[copy] for split in found.splits for first, copy, _ in pairs)
    duplicate, conflict = found.findings
    assert (duplicate.check, duplicate.severity, len(duplicate.cases)) == ("duplicate", "warns", 5)
    assert conflict.cases == (("ward row 2", "ward row 42"),)


@pytest.mark.parametrize(
    ("check", "shared"), [("patient-leak", "patient"), ("duplicate", "picture")]
)
def test_a_link_across_given_partitions_blocks_but_the_audit_answers(
    chestrank, tmp_path, check, shared
):
    rows = [
        row | {"partition": "test" if n < 8 else "train"} for n, row in enumerate(clean_rows(32))
    ]
    rows[20][shared] = rows[0][shared]
    folder = write(tmp_path / "ward", rows)
    report = chestrank.json("audit", folder)
    (finding,) = report["findings"]
    assert (finding["check"], finding["severity"]) == (check, "blocks")
    assert report["images"]["ward row 22"] == str(folder / "PLANTED-20.png")
    with pytest.raises(ChestrankError, match=r"ward row 2 \(test\) and ward row 22 \(train\)"):
        examine(selection(folder))
    assert len(examine(selection(folder, folds=3)).splits) == 3


def test_an_outside_test_is_whole_and_its_patients_leave_the_cohort(tmp_path, home):
    rows, outside = clean_rows(40), clean_rows(8, first=100)
    outside[0]["patient"], outside[4]["picture"] = "planted-0", rows[4]["picture"]
    outside[1]["label"] = "sick"
    test = write(tmp_path / "there", outside)
    chosen = selection(write(tmp_path / "ward", rows), test=test, renames={"sick": "ill"})
    assert Selection.from_dict(json.loads(json.dumps(chosen.to_dict()))) == chosen
    found = examine(chosen)
    partitions = dict(zip((case.id for case in found.cases), *found.splits, strict=True))
    assert [case for case, partition in partitions.items() if partition == "outside"] == [
        f"there row {row}" for row in range(2, 10)
    ]
    assert len(partitions) == 44
    assert not {f"ward row {row}" for row in (2, 3, 6, 7)} & set(partitions)
    assert "the cohort loses 4 cases" in found.outside_audit["findings"][0]["message"]
    assert b"planted" not in pickle.dumps(found).lower()
    assert not traces(home)


def test_an_image_is_decoded_once_for_each_form_and_again_if_it_changes(tmp_path, monkeypatch):
    chosen, read, decoded = selection(write(tmp_path / "ward", clean_rows(16))), cases.read_case, []
    monkeypatch.setattr(
        cases, "read_case", lambda case, key: decoded.append(case.id) or read(case, key)
    )
    first = examine(chosen)
    for _ in range(2):
        prepare(first, Form((32, 32)))
    assert examine(chosen) == first
    assert len(decoded) == 32
    assert CachedImages(first.folders, "32x32")[:].shape == (16, 32, 32)
    picture(999).save(tmp_path / "ward" / "PLANTED-3.png")
    assert examine(chosen).cohort_hash != first.cohort_hash
    assert decoded[32:] == ["ward row 5"]
    with pytest.raises(ChestrankError, match="changed after its audit"):
        prepare(first, Form((16, 16)))


def test_every_damaged_image_is_named_with_its_row(tmp_path):
    folder = write(tmp_path / "ward", clean_rows(8))
    for number in 1, 6:
        (folder / f"PLANTED-{number}.png").write_bytes(b"\x89PNG broken")
    with pytest.raises(ChestrankError, match=r"row 3: .*damaged.*\n.*row 8: "):
        audit(selection(folder))


def test_a_class_of_one_patient_cannot_be_tested(tmp_path):
    rows = clean_rows(24)
    rows[0]["label"] = rows[1]["label"] = "rare"
    with pytest.raises(ChestrankError, match="No test case has the label rare"):
        examine(selection(write(tmp_path / "ward", rows)))


def test_header_ids_join_cases_across_cohorts_and_with_tables(tmp_path):
    for number, patient in enumerate(("X1", "x1", "PLANTED-0", "Anonymous", "Anonymous")):
        (tmp_path / "pacs" / "ill").mkdir(parents=True, exist_ok=True)
        pixels = np.asarray(picture(500 + number))
        write_dicom(
            tmp_path / "pacs" / "ill" / str(number), pixels, Modality="DX", PatientID=patient
        )
    found = audit(selection(tmp_path / "pacs", write(tmp_path / "ward", clean_rows(4))))
    assert found.links.groups.tolist() == [0, 0, 1, 2, 3, 1, 1, 4, 4]
    assert found.reads is Input.XRAY
    write_ct_slice(tmp_path / "pacs" / "ill" / "ct", chest_hu()[4])
    assert ("mixed-images", "blocks") in verdicts(
        audit(selection(tmp_path / "pacs", tmp_path / "ward"))
    )


def test_a_series_folder_is_one_volume(tmp_path):
    for number, label in enumerate(("Classic", "Probable", "Indeterminate", "Non-COVID")):
        volume = chest_hu() + number
        write_ct_series(tmp_path / "ct" / label / f"s{number}", volume, PatientID=f"p{number % 2}")
    found = audit(selection(tmp_path / "ct").with_preset("bsti-3"))
    assert found.reads is Input.CT_VOLUME
    assert found.task.labels == ("Classic", "Non-COVID", "Probable")
    assert [look.shape_zyx for look in found.looks] == [(8, 40, 48)] * 3
    assert found.links.patients.tolist() == [0, 1, 1]


@pytest.mark.long
def test_radiography3_is_flagged_and_its_shuffled_labels_are_not(data, tmp_path):
    """On every fifth film, to be quick."""
    folder = data / "xray" / "radiography3"
    header, *lines = (folder / "labels.csv").read_text().splitlines()
    (tmp_path / "fifth.csv").write_text("\n".join([header, *(f"{folder}/{x}" for x in lines[::5])]))
    found = audit(selection(tmp_path / "fifth.csv"))
    assert verdicts(found) >= {("source-confound", "warns"), ("shortcut", "warns")}
    assert found.reads is Input.XRAY
    for seed in range(2):
        shuffled = np.random.default_rng(seed).permutation(found.truth)
        guesser = Guesser(found.task, shuffled, found.links.groups, seed)
        assert not list(confounds(guesser, found.looks, [c.source for c in found.links.cases]))


@pytest.mark.long
def test_the_listed_copies_are_found_with_groups_withheld(data, tmp_path):
    films = [
        line.split(",")
        for line in (data / "xray" / "duplicates.csv").read_text().split("\n")[1:]
        if line
    ]
    rows = [f"{data / 'xray' / name / image},{label}" for _, name, image, label in films]
    (tmp_path / "copies.csv").write_text("\n".join(["image,label", *rows]))
    groups = audit(Selection((tmp_path / "copies.csv",), TaskKind.MULTI_LABEL)).links.groups
    listed = np.array([film[0] for film in films])
    same, joined = (np.triu(each[:, None] == each, 1) for each in (listed, groups))
    assert joined[same].mean() >= 0.95
    assert same[joined].mean() >= 0.9


def test_pictures_of_ct_are_told_from_films(data, tmp_path):
    slices = data / "ct" / "slices" / "external.csv"
    found = audit(selection(slices))
    assert (found.reads, found.links.copies) == (Input.CT_SLICE, [])
    films = (f"{data}/xray/ozturk/images/b000{number}.jpg,covid" for number in range(9))
    (tmp_path / "films.csv").write_text("\n".join(["image,label", *films]))
    assert ("mixed-images", "warns") in verdicts(audit(selection(slices, tmp_path / "films.csv")))


def test_a_cohort_of_one_image_is_audited_and_cannot_be_split(tmp_path):
    rows = [row | {"picture": Image.new("L", (9, 9))} for row in clean_rows(4)]
    report = report_on(selection(write(tmp_path / "ward", rows)))
    checks = [finding["check"] for finding in report.audit["findings"]]
    assert checks == ["split", "duplicate", "conflicting-labels"]
