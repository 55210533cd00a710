import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from core.store import files
from core.store.database import transaction
from core.store.scratch import pending, scratch
from core.store.tables import StudyRow
from models.form import Input
from services import studies, uploads
from services.cohorts.adding import add_cohort
from services.cohorts.library import list_cohorts
from services.roles import Role
from services.runs import control, records
from services.runs.plan import Plan
from services.shared_cohort import make_cohort
from services.tidying import tidy
from tests.cohorts.synthetic import picture, selection
from tests.conftest import ROOT
from tests.panels import account
from tests.stores import cohort_files, contents, upload

_KILLED = """
import os
from core.store import scratch
from core.upload import Upload
from services import accounts, studies, uploads
from services.cohorts import library
admin = accounts.find_admin()
{at} = lambda *_, **__: os.kill(os.getpid(), 9)
{during}
"""


def killed(at, during):
    """Does `during` in a process that is killed when it calls `at`."""
    script = _KILLED.format(at=at, during=during)
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == -9


def pixel_files(home):
    return sorted(home.rglob("*.np[yz]"))


@pytest.fixture
def admin():
    return account(Role.ADMIN)


def test_the_pixels_of_an_upload_killed_before_its_row_are_swept(admin, home, tmp_path):
    upload(admin, 0)
    before = pixel_files(home)
    picture(1).save(png := tmp_path / "film.png")
    given = f"Upload('film', open({str(png)!r}, 'rb').read())"
    killed("uploads._add_rows", f"uploads.add_studies(admin, [{given}])")
    assert len(pixel_files(home)) == 2
    tidy()
    assert pixel_files(home) == before
    assert not contents(home / "scratch")


def test_a_deletion_killed_before_its_commit_is_undone_and_after_it_finished(admin, home):
    gone, kept = upload(admin, 0, 1)
    for study in gone, kept:
        studies.set_label(admin, study, "well")
        studies.set_shared(admin, study, True)
    make_cohort(admin, Input.XRAY)
    before = pixel_files(home)
    killed("studies.note", f"studies.delete_studies(admin, [{gone!r}])")
    tidy()
    assert pixel_files(home) == before and len(before) == 4
    killed("scratch._settle", f"studies.delete_studies(admin, [{gone!r}])")
    assert pixel_files(home) == before
    tidy()
    assert not [name for name in contents(home) if gone in name]
    assert [case.image.stem for case in list_cohorts(admin)[0].cases] == [kept]
    assert np.array_equal(studies.load_scan(admin, kept).pixels_zyx[0], picture(1))


def test_a_cohort_whose_removal_was_killed_goes(admin, home):
    for name in "gone", "kept":
        add_cohort(admin, name, cohort_files(2))
    (home / "cohorts" / "put here by hand").mkdir()
    killed("library.discard", "library.remove_cohort(admin, 'gone')")
    tidy()
    assert [file.parent.name for file in pixel_files(home)] == ["kept", "kept"]
    assert {folder.name for folder in (home / "cohorts").iterdir()} == {"kept", "put here by hand"}


def test_a_sweep_spares_work_under_way_and_files_that_merely_lack_a_row(admin, home):
    (study,) = upload(admin, 0)
    with transaction() as database:  # as if the database were an old copy
        database.delete(database.get(StudyRow, study))
    fresh, old = (files.study_folder(study) / f"{name}.partial" for name in ("fresh", "old"))
    fresh.touch(), old.touch(), os.utime(old, (0, 0))
    with scratch() as folder, pending(arriving := files.study_folder("arriving")):
        arriving.mkdir()
        tidy()
        assert folder.exists() and arriving.exists()
    assert not folder.exists() and not arriving.exists()
    assert files.pixels_file(study).exists() and fresh.exists() and not old.exists()


def test_an_upload_is_on_the_disk_with_its_folders_before_its_row(admin, home, monkeypatch):
    synced, fsync = set(), os.fsync

    def watched(descriptor):
        if not studies.list_studies(admin):
            synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watched)
    monkeypatch.setattr("services.uploads._decode_apart", decode_here)
    (study,) = upload(admin, 0)
    pixels = files.pixels_file(study)
    assert {path.stat().st_ino for path in (pixels, *pixels.parents[:3])} <= synced


def decode_here(spool, folder):
    spool.seek(0)
    return uploads._decode(b"key", folder, *pickle.load(spool))


def test_simultaneous_uploads_take_different_names(any_database, admin):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda seed: upload(admin, seed), range(6)))
    assert {each.name for each in studies.list_studies(admin)} == {
        f"Study {number}" for number in range(1, 7)
    }


def test_a_run_s_record_goes_through_its_states(any_database, admin, home):
    plan = Plan("ward \udc80", selection(home / "cohorts" / "ward", Path("/elsewhere")))
    first, second = (control.submit_run(admin, plan) for _ in range(2))
    assert list(control.list_runs(admin)) == [second, first]
    control.cancel_run(admin, first)
    assert list(records.run_titles(*records.ACTIVE)) == [second]
    control.resume_run(admin, first)
    run = control.see_run(admin, first)
    assert (run.state, run.plan) == (records.State.WAITING, plan)
    records.run_folder(first).mkdir(parents=True)
    control.remove_run(admin, first)
    assert list(control.list_runs(admin)) == [second]
    assert not records.run_folder(first).exists()
