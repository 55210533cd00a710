import asyncio
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from benchmarks.clients.people import Expert, Radiologist
from benchmarks.clients.tab import PageError, open_tab
from benchmarks.serving import serving, sign_up
from core.disk import full_disk_explained
from core.errors import StorageError
from services import studies
from services.backups import back_up, restore
from services.cohorts.adding import add_cohort
from services.cohorts.library import list_cohorts
from services.cohorts.stored import cohorts_folder
from services.roles import Role
from services.runs import control
from services.runs.conduct import Conductor
from services.runs.plan import Plan
from services.tidying import tidy
from tests.cohorts.synthetic import picture, selection
from tests.panels import account, store_trade_off
from tests.stores import cohort_files, contents, reopen, rows, upload

FULL = "disk is full"


class Disk:
    def __init__(self, folder):
        self.folder, self._filler = folder, folder / "filler"

    def fill(self, but_bytes=0):
        with self._filler.open("ab", buffering=0) as filler:
            with suppress(OSError):
                while True:
                    filler.write(bytes(1 << 16))
            filler.truncate(self._filler.stat().st_size - but_bytes)

    def free(self):
        self._filler.unlink()


@pytest.fixture
def disk(on_sqlite, tmp_path, monkeypatch):
    """A real file system of 20 MB, with the home on it."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    monkeypatch.setenv("CHESTRANK_HOME", str(folder / "home"))
    yield Disk(folder)
    reopen()
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_each_library_s_way_of_saying_so_is_understood():
    import torch

    for save in (
        lambda file: np.save(file, np.zeros(10**5)),
        lambda file: np.savez(file, np.zeros(10**5)),
        lambda file: torch.save(torch.zeros(10**5), file),
    ):
        with (
            pytest.raises(StorageError, match=FULL),
            full_disk_explained(),
            Path("/dev/full").open("wb", buffering=0) as file,
        ):
            save(file)


def test_a_full_disk_refuses_each_write_and_loses_nothing(disk, chestrank, tmp_path):
    admin = account(Role.ADMIN)
    (study,) = upload(admin, 0)
    back_up(outside := tmp_path / "backup.zip")
    before = rows()
    disk.fill()
    for write in (
        lambda: upload(admin, 1),
        lambda: studies.rename(admin, study, "Another"),
        lambda: add_cohort(admin, "ward", cohort_files(2)),
        store_trade_off,
    ):
        with pytest.raises(StorageError, match=FULL):
            write()
    assert np.array_equal(studies.load_scan(admin, study).pixels_zyx[0], picture(0))
    reopen()
    assert FULL in chestrank.error("recover-admin")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StorageError, match=FULL):
        patch.setenv("CHESTRANK_HOME", str(disk.folder / "restored"))
        restore(outside)
    disk.free()
    tidy()
    assert rows() == before
    assert not list_cohorts(admin) and not contents(disk.folder / "home" / "scratch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHESTRANK_HOME", str(disk.folder / "restored"))
        restore(outside)


def test_files_leave_the_database_room_for_a_deletion(disk):
    admin = account(Role.ADMIN)
    (study,) = upload(admin, 0)
    disk.fill(but_bytes=900_000)
    for write in lambda: upload(admin, 1), lambda: back_up(disk.folder / "backup.zip"):
        with pytest.raises(StorageError, match=FULL):
            write()
    assert {each.name for each in disk.folder.iterdir()} == {"filler", "home"}
    studies.delete_studies(admin, [study])
    assert not contents(disk.folder / "home" / "studies")


def test_a_run_that_fills_the_disk_says_so_and_resumes(disk):
    admin = account(Role.ADMIN)
    add_cohort(admin, "ward", cohort_files(24))
    plan = Plan("ward", selection(cohorts_folder() / "ward"), ("dwt-hu-svm",))
    run_id = control.submit_run(admin, plan)
    disk.fill(but_bytes=1_600_000)
    with pytest.raises(StorageError, match=FULL):
        Conductor(run_id).conduct()
    assert FULL in control.see_run(admin, run_id).message
    disk.free()
    control.resume_run(admin, run_id)
    Conductor(run_id).conduct()
    assert control.see_run(admin, run_id).is_complete


def test_the_pages_say_so_and_go_on_once_there_is_room(disk):
    _, *tokens = sign_up(experts=1, radiologists=1)
    expert, radiologist = Expert(tokens[0], 0), Radiologist(tokens[1], 0)

    async def visit(url):
        async with open_tab(url, expert.token) as tab:
            await expert.answer(tab)
        async with open_tab(url, radiologist.token) as tab:
            await radiologist.upload(tab)

    async def refused(url):
        for person, deed in (expert, expert.answer), (radiologist, radiologist.upload):
            async with open_tab(url, person.token) as tab:
                with pytest.raises(PageError, match=FULL):
                    await deed(tab)

    with serving() as (url, _):
        disk.fill()
        asyncio.run(refused(url))
        disk.free()
        asyncio.run(visit(url))
    assert (len(expert.answers), len(radiologist.studies)) == (1, 1)
    assert expert.lost() == radiologist.lost() == 0
