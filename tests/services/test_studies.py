import csv
import io
import os
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from core.cohorts.manifest import read_cohort
from core.errors import ChestrankError
from core.imaging.intake import read_scans
from core.upload import Upload
from models.form import Input
from pages.worklist import search_pattern
from services import accounts, heat_maps, readings, studies, study_exports, uploads
from services.cohorts.stored import load_scan
from services.model_shelf import model_named
from services.modes import mode_png
from services.resampling import scan_nifti
from services.roles import NotAllowedError, Role
from services.shared_cohort import make_cohort
from services.study_exports import View
from services.uploads import add_studies, sample_upload
from services.workers import Worker, WorkerCrashError
from tests.browser.site import sign_up
from tests.imaging.phantoms import chest_hu, write_ct_series, write_dicom


@pytest.fixture
def user():
    return accounts.signed_in(sign_up(Role.RADIOLOGIST))


@pytest.fixture
def card():
    return model_named("chest-xray")


def uploaded(folder):
    return [Upload(file.name, file.read_bytes()) for file in sorted(folder.iterdir())]


def add_one(user, files):
    (arrived,) = add_studies(user, files).studies
    return arrived.study_id


def test_a_series_is_stored_whole_and_a_bad_file_is_set_aside(any_database, user, tmp_path):
    files = uploaded(write_ct_series(tmp_path / "ct", chest_hu()))
    arrival = add_studies(user, [*files, Upload("notes.txt", b"not a scan")])
    assert [each.file for each in arrival.skipped] == ["notes.txt"]
    (study,) = studies.list_studies(user)
    assert (study.name, study.kind) == ("Study 1", "CT, 8 slices")
    assert np.array_equal(studies.load_scan(user, study.id).pixels_zyx, chest_hu())


def decode_or_crash(key, folder, *files):
    if any(file.name == "crash" for file in files):
        os._exit(139)
    return uploads._decode(key, folder, *files)


def test_a_decoder_crash_loses_only_the_file_that_caused_it(user, tmp_path, monkeypatch, home):
    monkeypatch.setattr(uploads, "_decode", decode_or_crash)
    files = uploaded(write_ct_series(tmp_path / "ct", chest_hu()))
    arrival = add_studies(user, [*files[:3], Upload("crash", b""), *files[3:]])
    assert [(each.file, "crashed" in each.reason) for each in arrival.skipped] == [("crash", True)]
    (study,) = arrival.studies
    assert study.slices == 8
    assert [folder.name for folder in (home / "studies").iterdir()] == [study.study_id]


def test_a_worker_stays_warm_and_comes_back_after_a_crash():
    worker = Worker()
    first = worker.call(os.getpid)
    assert os.getpid() != first == worker.call(os.getpid)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        worker.call(divmod, 1, 0)
    with pytest.raises(WorkerCrashError):
        worker.call(os._exit, 1)
    assert worker.call(os.getpid) != first


@pytest.mark.parametrize("role", list(Role))
def test_nobody_else_reaches_a_study(user, card, role):
    study = add_one(user, [sample_upload()])
    other = accounts.signed_in(sign_up(role, "Test other"))
    for operation, *arguments in (
        (studies.get_study,),
        (studies.load_scan,),
        (studies.rename, "x"),
        (studies.set_label, "x"),
        (studies.set_shared, True),
        (lambda actor, study: studies.delete_studies(actor, [study]),),
        (readings.read_study, card),
        (readings.find_reading, card),
        (readings.set_agreement, card, True),
        (heat_maps.request_heat, card, "lime"),
        (study_exports.slices_csv, card),
        (lambda *study: study_exports.study_overlay(View(*study, card, None)),),
        (lambda *study: study_exports.heat_nifti(View(*study, card, None)),),
        (lambda *study: study_exports.study_report(View(*study, card, None)),),
        (mode_png, 1),
        (scan_nifti,),
    ):
        with pytest.raises(NotAllowedError):
            operation(other, study, *arguments)
    if role is not Role.EXPERT:
        assert studies.list_studies(other, among=[study]) == []
        assert (studies.list_studies(other), readings.list_readings(other)) == ([], [])


def test_exports_hold_the_reading_and_keep_names_as_text(user, card, tmp_path):
    study = add_one(user, [sample_upload()])
    reading = readings.read_study(user, study, card)
    studies.rename(user, study, "=1+1 <b>")
    readings.set_agreement(user, study, card, False)
    (row,) = csv.DictReader(io.StringIO(study_exports.worklist_csv(user).decode("utf-8-sig")))
    assert (row["study"], row["agrees"]) == ("'=1+1 <b>", "no")
    assert float(row["score:Normal"]) == reading.scores["Normal"]
    view = View(user, study, card, heat_maps.request_heat(user, study, card).result())
    report = study_exports.study_report(view).decode()
    assert "overlay (Grad-CAM)" in report
    assert "=1+1 &lt;b&gt;" in report
    assert "research use, not diagnosis" in report

    heat = Upload("heat", study_exports.heat_nifti(view))
    values = read_scans([heat]).found[0].scan.pixels_zyx
    assert values.shape == (1, 1955, 1841)
    assert values.max() == pytest.approx(1, abs=0.01)


def test_a_slow_method_holds_up_no_reading_and_leaves_nothing_of_a_deleted_study(
    user, card, home, monkeypatch
):
    kept, deleted, other = (add_one(user, [sample_upload()]) for _ in range(3))
    quick = heat_maps.request_heat(user, kept, card).result()
    started, finish, calls = threading.Event(), threading.Event(), []

    def slowly(*arguments):
        calls.append(arguments[-1])
        started.set()
        assert finish.wait(60)
        return replace(quick, method=arguments[-1])

    monkeypatch.setattr(heat_maps._EXPLAINER, "call", slowly)
    lost, *twice = (heat_maps.request_heat(user, x, card, "shap") for x in (deleted, kept, kept))
    assert started.wait(60)
    assert heat_maps.request_heat(user, other, card).result(60).method == "grad-cam"
    studies.delete_studies(user, [deleted])
    finish.set()
    assert [each.result().method for each in twice] == calls == ["shap", "shap"]
    assert isinstance(lost.exception(), NotAllowedError)
    assert not (home / "studies" / deleted).exists()
    with pytest.raises(ChestrankError, match="These can: Grad-CAM, "):
        heat_maps.request_heat(user, kept, card, "../guess")


def test_an_x_rays_modes_run_from_fine_to_coarse_and_a_ct_has_none(user, tmp_path):
    film = add_one(user, [sample_upload()])
    modes = [np.asarray(Image.open(io.BytesIO(mode_png(user, film, n))), int) for n in range(1, 5)]
    roughness = [np.abs(np.diff(mode)).mean() for mode in modes]
    assert roughness == sorted(set(roughness), reverse=True)
    ct = add_one(user, uploaded(write_ct_series(tmp_path / "ct", chest_hu())))
    for study, number in ((film, 0), (film, 5), (ct, 1)):
        with pytest.raises(ChestrankError, match="Only an X-ray has modes"):
            mode_png(user, study, number)


def test_a_study_is_exported_on_a_chosen_grid(user, tmp_path):
    study = add_one(user, uploaded(write_ct_series(tmp_path / "ct", chest_hu())))
    for grid, shape in (({}, (8, 40, 48)), ({"shape": (4, 10, 12)}, (4, 10, 12))):
        scan = read_scans([Upload("scan", scan_nifti(user, study, **grid))]).found[0].scan
        assert (scan.pixels_zyx.shape, scan.unit) == (shape, "HU")


def test_only_shared_labelled_studies_form_the_cohort_and_can_be_withdrawn(
    any_database, user, tmp_path, home
):
    pixels = np.random.default_rng(0).integers(4000, size=(5, 60, 50), dtype=np.uint16)
    ids = []
    for number, image in enumerate(pixels):
        file = write_dicom(tmp_path / "film", image, PatientID=f"P{number // 2}")
        ids.append(add_one(user, [Upload("film", file.read_bytes())]))
        studies.set_label(user, ids[-1], None if number == 3 else f"=label {number}")
        studies.set_shared(user, ids[-1], number != 4)
    volume = add_one(user, uploaded(write_ct_series(tmp_path / "ct", chest_hu())))
    studies.set_label(user, volume, "Probable")
    studies.set_shared(user, volume, True)
    with pytest.raises(NotAllowedError):
        make_cohort(user, Input.XRAY)
    (case,) = read_cohort(make_cohort(accounts.find_admin(), Input.CT_VOLUME))
    scan = load_scan(case.image)
    assert (case.label, scan.unit) == ("Probable", "HU")
    assert np.array_equal(scan.pixels_zyx, chest_hu())
    folder = make_cohort(accounts.find_admin(), Input.XRAY)
    cases = read_cohort(folder)
    assert [case.label for case in cases] == ["=label 0", "=label 1", "=label 2"]
    assert cases[0].patient == cases[1].patient != cases[2].patient
    assert np.array_equal([load_scan(case.image).pixels_zyx[0] for case in cases], pixels[:3])

    studies.set_shared(user, ids[0], False)
    studies.delete_studies(user, [ids[1], volume])
    assert not case.image.exists()
    assert [case.label for case in read_cohort(folder)] == ["=label 2"]
    assert not list(home.rglob(f"{ids[1]}*"))
    assert np.array_equal(load_scan(cases[2].image).pixels_zyx[0], pixels[2])


def test_a_zip_is_read_from_memory(user, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file in uploaded(write_ct_series(tmp_path / "ct", chest_hu())):
            archive.writestr(*file)
    assert add_studies(user, [Upload("export", packed.getvalue())]).studies[0].slices == 8


def test_a_new_study_never_takes_the_name_of_another(any_database, user):
    first, _ = (add_one(user, [sample_upload()]) for _ in range(2))
    studies.delete_studies(user, [first])
    add_one(user, [sample_upload()])
    assert [study.name for study in studies.list_studies(user)] == ["Study 3", "Study 2"]


def test_new_weights_read_afresh_and_the_old_verdict_is_kept(user, card):
    study, newer = add_one(user, [sample_upload()]), replace(card, weights_hash="newer")
    readings.read_study(user, study, card)
    readings.set_agreement(user, study, card, True)
    assert readings.find_reading(user, study, newer) is None
    readings.read_study(user, study, newer)
    verdicts = {each.weights_hash: each.agreed for each in readings.list_readings(user)}
    assert verdicts == {card.weights_hash: True, "newer": None}


@pytest.mark.parametrize(
    ("search", "found"),
    [
        *((text, True) for text in ("", "study 12", "ABNORM disagree", "2027-02", "(x")),
        *((text, False) for text in ("normal", "study 2", "study 1", "agree", "63")),
    ],
)
def test_a_search_matches_the_starts_of_words_and_whole_numbers(search, found):
    row = "Study 12 (x) 2027-02-02 10:02 CR Other abnormality 63%, you disagree"
    assert bool(search_pattern(search).match(row)) is found


def test_an_upload_of_too_many_files_is_refused_whole(user):
    with pytest.raises(ChestrankError, match="20,000 files"):
        add_studies(user, [Upload("slice", b"")] * 20_001)
