import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from core.errors import ChestrankError
from core.store import schema
from core.store.backups import snapshot, write
from core.store.database import patient_key
from core.store.files import writing
from models.form import Input
from services import accounts, readings, shared_cohort, studies
from services.backups import back_up, restore
from services.benchmarks import find_benchmark
from services.cohorts.adding import add_cohort
from services.cohorts.library import list_cohorts
from services.cohorts.stored import cohorts_folder
from services.leaderboard.exports import REPORT, publish, published_file
from services.leaderboard.standing import Choice, standing
from services.model_shelf import model_named
from services.roles import Role
from services.runs import control, records
from services.runs.conduct import Conductor
from services.runs.plan import Plan
from services.uploads import add_studies, sample_upload
from tests.browser.site import sign_up
from tests.cohorts.synthetic import picture, selection
from tests.conftest import ROOT
from tests.panels import account, store_trade_off, submit
from tests.stores import cohort_files, contents, reopen, rows, upload

_KILLED_RESTORE = """
import os, sys
from pathlib import Path
from core.store.backups import restore
fill = restore._fill
restore._fill = lambda *arguments: (fill(*arguments), os.kill(os.getpid(), 9))
restore.restore_backup(Path(sys.argv[1]))
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


@pytest.fixture
def move_house(tmp_path, monkeypatch, request):
    """To a home and a database that are empty."""
    numbers = count()

    def move(database="sqlite"):
        monkeypatch.setenv("CHESTRANK_HOME", str(folder := tmp_path / f"new {next(numbers)}"))
        monkeypatch.delenv("CHESTRANK_DATABASE_URL", raising=False)
        if database == "postgresql":
            made = request.getfixturevalue("postgres").database()
            monkeypatch.setenv("CHESTRANK_DATABASE_URL", made.__enter__())
            request.addfinalizer(lambda: made.__exit__(None, None, None))
        return folder

    return move


@pytest.fixture(params=["hard links", "no hard links"])
def any_file_system(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


@pytest.fixture
def small_backup(file):
    store_trade_off()
    back_up(file)
    return file


def rewritten(file, change):
    """`change` is given the entries and the manifest."""
    with zipfile.ZipFile(file) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries, manifest := json.loads(entries["manifest.json"]))
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in (entries | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_a_home_moved_to_postgresql_and_back_gives_the_same_rankings_and_readings(
    on_sqlite, home, tmp_path, move_house, chestrank
):
    admin = accounts.signed_in(token := sign_up(Role.ADMIN))
    submit(account(), "recall")
    choice, card = Choice(store_trade_off()), model_named("chest-xray")
    published = publish(admin, standing(admin, choice))
    (study,) = (each.study_id for each in add_studies(admin, [sample_upload()]).studies)
    assert readings.read_study(admin, study, card).scores
    readings.set_agreement(admin, study, card, True)

    def seen():
        ranked = standing(accounts.signed_in(token), choice)
        return (
            (ranked.order, ranked.ranking.q.tolist(), ranked.weighing.weights),
            readings.find_reading(admin, study, card),
            studies.load_scan(admin, study).pixels_zyx.tobytes(),
            published_file(admin, published, REPORT),
            contents(studies.study_folder(study)),
            rows(),
        )

    for database in "postgresql", "sqlite":
        before, file = seen(), tmp_path / f"to-{database}.zip"
        assert chestrank.json("backup", file)["studies"] == 1
        assert file.stat().st_mode & 0o077 == 0
        shutil.rmtree(home)
        home = move_house(database)
        assert "Studies: 1." in chestrank("restore", file).stdout
        assert seen() == before
        assert home.stat().st_mode & 0o077 == 0
        submit(account(name=f"New on {database}"), "precision")  # new rows find free ids


@pytest.mark.long
def test_a_run_under_way_resumes_elsewhere_without_redoing_its_work(home, file, move_house):
    admin = account(Role.ADMIN)
    add_cohort(admin, "ward", cohort_files())
    plan = Plan("ward", selection(cohorts_folder() / "ward", folds=2), ("dwt-hu-svm", "dwt-hu-ann"))
    run_id, finished = control.submit_run(admin, plan), []

    def back_up_midway(run):
        if not finished and run.models:
            finished.extend(run.models)
            back_up(file)

    Conductor(run_id, back_up_midway).conduct()
    expected = find_benchmark(run_id).predictions.scores
    assert str(home).encode() not in file.read_bytes()
    assert b"files/cache/" not in file.read_bytes()
    shutil.rmtree(home)
    move_house()
    restore(file)
    run = records.find_run(run_id)
    assert run.state is records.State.RUNNING
    outcome = run.models[finished[0]].outcome_file
    written = outcome.stat().st_mtime_ns
    Conductor(run_id).conduct()
    assert outcome.stat().st_mtime_ns == written
    assert np.allclose(find_benchmark(run_id).predictions.scores, expected)


def test_a_backup_is_of_one_moment_whatever_comes_and_goes(any_database, tmp_path, move_house):
    admin, stop, seeds = account(Role.ADMIN), Event(), {}

    def churn():
        for seed in count():
            (study,) = upload(admin, seed)
            seeds[study] = seed
            studies.set_label(admin, study, "well")
            studies.set_shared(admin, study, True)
            shared_cohort.make_cohort(admin, studies.get_study(admin, study).input or Input.XRAY)
            studies.delete_studies(admin, [each.id for each in studies.list_studies(admin)[2:]])
            if stop.is_set():
                return

    files = [tmp_path / f"{number}.zip" for number in range(3)]
    seeds[upload(admin, 1000)[0]] = 1000
    with ThreadPoolExecutor(1) as thread:
        churning = thread.submit(churn)
        for file in files:
            back_up(file)
        stop.set()
        churning.result()
    for file in files:
        folder = move_house()
        restore(file)
        listed = {study.id for study in studies.list_studies(admin)}
        assert listed == {each.name for each in (folder / "studies").iterdir()}
        assert {each.stem for each in folder.glob("cohorts/*/*.npz")} <= listed
        assert all(case.image.exists() for each in list_cohorts(admin) for case in each.cases)
        for study in listed:
            assert np.array_equal(
                studies.load_scan(admin, study).pixels_zyx[0], picture(seeds[study])
            )


def test_what_changes_after_the_moment_is_not_in_it(
    any_database, any_file_system, file, move_house, monkeypatch
):
    admin, tables_of = account(Role.ADMIN), snapshot.tables_of
    (study,) = upload(admin, 0)
    before = rows()

    def meanwhile(connection):
        studies.delete_studies(admin, [study])
        upload(admin, 1)
        return tables_of(connection)

    monkeypatch.setattr(snapshot, "tables_of", meanwhile)
    assert back_up(file).studies == 1
    move_house()
    restore(file)
    assert rows() == before
    assert np.array_equal(studies.load_scan(admin, study).pixels_zyx[0], picture(0))


def test_a_model_that_is_replaced_meanwhile_is_not_mixed_with_the_old(
    any_file_system, home, file, monkeypatch
):
    def shelve(content):
        for name in "card", "weights":
            with writing(home / "models" / "m" / name) as written:
                written.write(content)

    def replacing(*given):
        link(*given)
        if (home / "models" / "m" / "card").read_bytes() == b"old":
            shelve(b"newer")

    patient_key(), shelve(b"old")
    link = snapshot._keep
    monkeypatch.setattr(snapshot, "_keep", replacing)
    back_up(file)
    with zipfile.ZipFile(file) as archive:
        assert {archive.read(f"files/models/m/{n}") for n in ("card", "weights")} == {b"newer"}


def test_a_backup_follows_symbolic_links(home, file, tmp_path):
    patient_key()
    (tmp_path / "kept").mkdir(), (tmp_path / "kept" / "weights").write_text("w")
    (folder := home / "models" / "m").mkdir(parents=True)
    (folder / "file").symlink_to("../../../kept/weights")
    (folder / "folder").symlink_to(tmp_path / "kept")
    back_up(file)
    with zipfile.ZipFile(file) as archive:
        assert {archive.read(f"files/models/m/{n}") for n in ("file", "folder/weights")} == {b"w"}


@pytest.mark.parametrize("closed", ["studies", "studies/*"])
def test_a_folder_that_cannot_be_read_fails_the_backup(home, file, monkeypatch, closed):
    """Pretended, since root may read anything."""

    def guarded(listing):
        def list_unless_closed(folder):
            if not isinstance(folder, int) and Path(folder).match(closed):
                raise PermissionError(errno.EACCES, "Permission denied", folder)
            return listing(folder)

        return list_unless_closed

    upload(account(Role.ADMIN), 0)
    for name in "scandir", "listdir":
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    with pytest.raises(PermissionError, match="studies"):
        back_up(file)
    assert list(file.parent.iterdir()) == [home]


def test_a_file_that_appears_during_a_backup_is_not_replaced(file, monkeypatch):
    patient_key()
    monkeypatch.setattr(
        write, "take_snapshot", lambda at: file.write_text("mine") and snapshot.take_snapshot(at)
    )
    with pytest.raises(ChestrankError, match="exists already"):
        back_up(file)
    assert file.read_text() == "mine"


def test_a_backup_overwrites_nothing_and_needs_a_home(home, file):
    with pytest.raises(ChestrankError, match="nothing to back up"):
        back_up(file)
    assert not home.exists()
    store_trade_off()
    file.write_text("mine")
    for path, cause in (
        (file, "exists already"),
        (home / "benchmarks" / "b.zip", "Put it elsewhere"),
        (home / "absent" / "b.zip", "no folder"),
    ):
        with pytest.raises(ChestrankError, match=cause):
            back_up(path)
    assert file.read_text() == "mine"


def test_a_restore_overwrites_no_home_and_no_database(
    any_database, small_backup, home, monkeypatch
):
    stored, before = rows(), contents(home)
    with pytest.raises(ChestrankError, match="no file"):
        restore(small_backup.parent)
    with pytest.raises(ChestrankError, match="already holds data"):
        restore(small_backup)
    assert contents(home) == before
    if any_database == "postgresql":
        with monkeypatch.context() as patch, pytest.raises(ChestrankError, match="has tables"):
            patch.setenv("CHESTRANK_HOME", str(home.with_name("empty")))
            restore(small_backup)
    assert rows() == stored


def planting(name):
    def plant(entries, manifest):
        entries[f"files/{name}"], manifest["files"][name] = b"x", hashlib.sha256(b"x").hexdigest()

    return plant


def changing(start):
    return lambda entries, _: entries.update({k: b"{}" for k in entries if k.startswith(start)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, manifest: manifest.update(revision="99"), "newer chestrank"),
        (lambda _, manifest: manifest.pop("files"), "manifest cannot be read"),
        (lambda entries, _: entries.pop("tables/users.jsonl"), "differs from its manifest"),
        (changing("files/"), "npz has changed"),
        (changing("tables/rounds"), "rounds has changed"),
        *(
            (planting(name), "outside the home")
            for name in ("../x", "studies/../../x", "studies/..\\..\\x", "chestrank.sqlite")
        ),
    ],
)
def test_a_doubtful_backup_is_refused_and_leaves_nothing(small_backup, move_house, change, cause):
    rewritten(small_backup, change)
    folder = move_house()
    with pytest.raises(ChestrankError, match=cause):
        restore(small_backup)
    assert set(contents(folder)) <= {"setup.lock"}
    assert not folder.with_name("x").exists()


def test_damaged_bytes_are_refused_or_harmless(on_sqlite, small_backup, move_house):
    whole, before, choices = small_backup.read_bytes(), rows(), np.random.default_rng(0)
    flips = (*choices.integers(len(whole), size=6), *(len(whole) - choices.integers(1, 900, 6)))
    damaged = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in flips]
    folder = move_house()
    for content in b"", whole[:-30], whole[100:], *damaged, whole:
        small_backup.write_bytes(content)
        try:
            restore(small_backup)
        except ChestrankError as error:
            assert "not a whole chestrank backup" in str(error)
            assert set(contents(folder)) <= {"setup.lock"} and content != whole
        else:
            assert rows() == before
            folder = move_house()


def test_a_refused_backup_leaves_postgresql_empty(small_backup, move_house):
    whole, before = small_backup.read_bytes(), rows()
    rewritten(small_backup, changing("files/"))
    move_house("postgresql")
    with pytest.raises(ChestrankError, match="has changed"):
        restore(small_backup)
    small_backup.write_bytes(whole)
    restore(small_backup)
    assert rows() == before


def test_a_killed_restore_opens_for_no_one_and_can_be_run_again(
    any_database, small_backup, move_house
):
    before = rows()
    move_house(any_database)
    killed = subprocess.run([sys.executable, "-c", _KILLED_RESTORE, small_backup], cwd=ROOT)
    assert killed.returncode == -9
    with pytest.raises(ChestrankError, match="has not finished"):
        patient_key()
    restore(small_backup)
    assert rows() == before


def test_a_backup_from_an_older_release_is_brought_up_to_date(small_backup, move_house):
    def as_of_the_third(entries, manifest):
        third = "secrets users links sign_ins studies readings benchmarks rounds ballots figures"
        for table in manifest["tables"].keys() - f"{third} opinions publications runs jobs".split():
            del manifest["tables"][table], entries[f"tables/{table}.jsonl"]
        manifest["revision"] = schema.REVISIONS[2]

    before = rows()
    rewritten(small_backup, as_of_the_third)
    move_house()
    restore(small_backup)
    reopen()
    assert rows() == before
