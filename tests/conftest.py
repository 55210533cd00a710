import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.programs import missing

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans and worked cases, read in place."""
    folder = Path(os.environ.get("CHESTRANK_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        missing(f"no test data at {folder}; set CHESTRANK_TEST_DATA")
    return folder.resolve()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    """With CHESTRANK_TEST_DATABASE=postgresql, every test's home has its database there."""
    folder = tmp_path / "home"
    monkeypatch.setenv("CHESTRANK_HOME", str(folder))
    monkeypatch.delenv("CHESTRANK_DATABASE_URL", raising=False)
    if os.environ.get("CHESTRANK_TEST_DATABASE") == "postgresql":
        monkeypatch.setenv("CHESTRANK_DATABASE_URL", request.getfixturevalue("empty_database"))
    return folder


@pytest.fixture(scope="session")
def postgres():
    from tests.postgresql import running_postgres

    with running_postgres() as server:
        yield server


@pytest.fixture
def empty_database(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture
def on_postgresql(home, empty_database, monkeypatch):
    monkeypatch.setenv("CHESTRANK_DATABASE_URL", empty_database)
    return empty_database


@pytest.fixture
def on_sqlite(home, monkeypatch):
    monkeypatch.delenv("CHESTRANK_DATABASE_URL", raising=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_database(request):
    """Runs the test on each."""
    request.getfixturevalue(f"on_{request.param}")
    return request.param


class Command:
    """Runs `chestrank` as a whole process."""

    def __call__(self, *arguments):
        command = [sys.executable, str(ROOT / "launch.py"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def json(self, *arguments):
        result = self(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments):
        result = self(*arguments)
        assert result.returncode != 0, result.stdout
        assert "Traceback" not in result.stderr
        return result.stderr


@pytest.fixture(scope="session")
def chestrank():
    return Command()


def pytest_collection_modifyitems(items):
    """The slow folders go first, so that no worker is left with a long test at the end."""
    slow = ("browser", "deployment", "executors", "services", "models")
    items.sort(key=lambda item: (*slow, item.path.parent.name).index(item.path.parent.name))
