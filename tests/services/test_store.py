import math
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import func, select

from core.errors import ChestrankError
from core.store.database import patient_key, transaction
from core.store.files import writing
from core.store.schema import REVISIONS, migration_config
from core.store.tables import BenchmarkRow, SecretRow, StudyRow
from tests.conftest import ROOT
from tests.stores import contents, reopen

_PRINT_KEY = "from core.store.database import patient_key; print(patient_key().hex())"


def test_the_migrations_build_exactly_the_declared_tables(any_database):
    with transaction() as database:
        assert database.bind.name == any_database
        config = migration_config(database.connection())
        command.check(config)
    scripts = ScriptDirectory.from_config(config).walk_revisions()
    assert [script.revision for script in scripts] == REVISIONS[::-1]


def test_each_home_is_private_and_has_its_own_key(on_sqlite, home, monkeypatch):
    first = patient_key()
    assert patient_key() == first
    assert home.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("CHESTRANK_HOME", str(home / "another"))
    assert patient_key() != first


def test_processes_that_start_together_take_turns_at_migrating(any_database):
    start = [sys.executable, "-c", _PRINT_KEY]
    processes = [subprocess.Popen(start, cwd=ROOT, stdout=subprocess.PIPE) for _ in range(3)]
    keys = {process.communicate()[0].decode().strip() for process in processes}
    assert keys == {patient_key().hex()}


@pytest.mark.parametrize("ending", ["closed", "killed", "without a log"])
def test_a_home_from_a_newer_release_is_refused_untouched(on_sqlite, home, tmp_path, ending):
    patient_key()
    reopen()
    with closing(sqlite3.connect(home / "chestrank.sqlite", isolation_level=None)) as database:
        if ending == "without a log":
            database.execute("PRAGMA journal_mode = DELETE")
        database.execute("UPDATE alembic_version SET version_num = 'future'")
        as_killed = shutil.copytree(home, tmp_path / "killed")
    if ending == "killed":
        shutil.rmtree(home)
        as_killed.rename(home)
        assert (home / "chestrank.sqlite-wal").stat().st_size
    before = contents(home)
    with pytest.raises(ChestrankError, match="newer chestrank"):
        patient_key()
    assert contents(home) == before


def test_the_server_refuses_a_newer_database_before_it_writes(any_database, home, chestrank):
    with transaction() as database:
        database.connection().exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    reopen()
    before = contents(home)
    assert "newer chestrank" in chestrank.error("serve")
    assert contents(home) == before


def test_a_damaged_database_is_named(on_sqlite, home):
    home.mkdir()
    (home / "chestrank.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(ChestrankError, match=r"chestrank\.sqlite cannot be used"):
        patient_key()


def test_what_a_writer_reads_still_holds_when_it_writes(any_database):
    def add_next(_):
        with transaction(write=True) as database:
            count = database.scalar(select(func.count()).select_from(SecretRow))
            database.add(SecretRow(name=f"number {count}", value=b""))
        return count

    # More at once than there are connections in the pool.
    with ThreadPoolExecutor(50) as threads:
        assert len(set(threads.map(add_next, range(100)))) == 100


def test_odd_values_come_back_as_they_went_in(any_database):
    details = {"z": [math.inf, -math.inf, 2**70, 0.1], "a": "NaN \0 \udc80 é", "nan": math.nan}
    with transaction() as database:
        database.add(BenchmarkRow(id="a\0b", details=details))
    with transaction() as database:
        assert repr(database.get(BenchmarkRow, "a\0b").details) == repr(details)
        assert database.get(StudyRow, "\0") is None


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "files" / "a"
    with writing(path) as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), writing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
