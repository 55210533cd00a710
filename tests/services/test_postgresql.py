import asyncio
import traceback
from tempfile import TemporaryFile

import pytest
from websockets.exceptions import ConnectionClosed

from benchmarks.clients.people import Expert
from benchmarks.clients.tab import open_tab
from benchmarks.serving import serving, sign_up
from core.errors import ChestrankError, StorageError
from core.store.database import patient_key
from tests.postgresql import PASSWORD
from tests.programs import free_port
from tests.stores import reopen


def refusal():
    with pytest.raises(ChestrankError) as caught:
        patient_key()
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_both_spellings_of_the_url_open_the_same_database(on_postgresql, home, monkeypatch):
    key = patient_key()
    monkeypatch.setenv("CHESTRANK_DATABASE_URL", on_postgresql.replace("postgresql", "postgres"))
    assert patient_key() == key
    assert not list(home.glob("*.sqlite*"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://chestrank:{0}x@127.0.0.1:{1}/postgres", "authentication failed"),
        ("postgresql://chestrank:x/{0}@127.0.0.1:{1}/postgres", "authentication failed"),
        ("postgresql://chestrank@127.0.0.1:{1}/absent?password={0}", '"absent" does not exist'),
        ("postgresql://chestrank:{0}@127.0.0.1:{2}/postgres", "Check that it is running"),
        ("postgresql://chestrank:{0}@127.0.0.1:{1}/postgres?colour=red", "colour"),
        ("postgresql://chestrank:x@{0}@127.0.0.1:{1}/postgres", "%40"),
        ("postgresql://127.0.0.1:{1}/postgres?password=x@{0}", "%40"),
        ("postgresql://chestrank:{0}/postgres", "must read"),
        ("postgresql:///chestrank:{0}@127.0.0.1/postgres?host=127.0.0.1&port={1}", "must read"),
        ("postgresql://chestrank@127.0.0.1:{1}/postgres&password={0}", "must read"),
        ("mysql://chestrank:{0}@127.0.0.1:{1}/postgres", "must read"),
        ("password={0}", "must read"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(postgres, home, monkeypatch, url, cause):
    monkeypatch.setenv("CHESTRANK_DATABASE_URL", url.format(PASSWORD, postgres.port, free_port()))
    assert cause in refusal()
    assert not home.exists()


def test_connections_recover_after_a_restart(on_postgresql, postgres):
    key = patient_key()
    postgres.stop()
    try:
        with pytest.raises(StorageError, match="Check that it is running"):
            patient_key()
    finally:
        postgres.start()
    assert patient_key() == key
    postgres.stop()
    postgres.start()
    assert patient_key() == key


def test_a_database_and_a_home_that_do_not_belong_together_are_refused(
    on_postgresql, postgres, home, monkeypatch
):
    key = patient_key()
    with monkeypatch.context() as patch:
        patch.setenv("CHESTRANK_HOME", str(home.with_name("another")))
        assert "do not belong together" in refusal()
        patch.delenv("CHESTRANK_DATABASE_URL")
        patient_key()
        patch.setenv("CHESTRANK_DATABASE_URL", on_postgresql)
        assert "has a database of its own" in refusal()
    with monkeypatch.context() as patch, postgres.database() as another:
        patch.setenv("CHESTRANK_DATABASE_URL", another)
        assert "do not belong together" in refusal()
        patch.delenv("CHESTRANK_DATABASE_URL")
        assert "belongs with a PostgreSQL database" in refusal()
    reopen()
    assert patient_key() == key


def test_a_kill_on_either_side_of_the_first_commit_does_not_part_the_pair(on_postgresql, home):
    home.mkdir()
    (home / "postgresql.id.offered").write_text("never committed")
    key = patient_key()
    (home / "postgresql.id").rename(home / "postgresql.id.offered")
    reopen()
    assert patient_key() == key
    assert (home / "postgresql.id").exists()


def test_another_program_s_tables_are_left_alone(on_postgresql, postgres):
    postgres.run("CREATE TABLE users (id integer)", on_postgresql)
    assert "holds other tables" in refusal()


def test_the_server_says_that_the_database_is_down_and_then_goes_on(on_postgresql, postgres):
    expert = Expert(sign_up(experts=1)[1], 0)

    async def visit(url):
        async with open_tab(url, expert.token) as tab:
            postgres.stop()
            try:
                refused = await tab.http.get("/")
                with pytest.raises(ConnectionClosed, match="1013"):
                    await expert.answer(tab)
            finally:
                postgres.start()
        async with open_tab(url, expert.token) as tab:
            await expert.answer(tab)
        return refused

    with TemporaryFile() as log, serving(log) as (url, _):
        refused = asyncio.run(visit(url))
        log.seek(0)
        logged = log.read().decode()
    assert refused.status_code == 503 and "cannot be used" in refused.text
    assert PASSWORD not in refused.text + logged and "Traceback" not in logged
    assert len(expert.answers) == 1 and not expert.lost()
