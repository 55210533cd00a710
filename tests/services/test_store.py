import sqlite3

import pytest
from alembic import command

from core.store.database import migration_config, patient_key, transaction
from core.store.files import writing


def test_the_migrations_build_exactly_the_declared_tables():
    with transaction() as database:
        config = migration_config()
        config.attributes["connection"] = database.connection()
        command.check(config)


def test_each_home_is_private_and_has_its_own_key(home, monkeypatch):
    first = patient_key()
    assert patient_key() == first
    assert home.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("CHESTRANK_HOME", str(home / "another"))
    assert patient_key() != first


def test_a_home_from_a_newer_release_is_refused(home, chestrank):
    patient_key()
    with sqlite3.connect(home / "chestrank.sqlite") as database:
        database.execute("UPDATE alembic_version SET version_num = 'future'")
    assert "newer chestrank" in chestrank.error("serve")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "files" / "a"
    with writing(path) as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), writing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
