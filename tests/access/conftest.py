import pytest
from argon2 import PasswordHasher

from core.home import DATABASE_VARIABLE, HOME_VARIABLE
from services import credentials
from tests.access.world import World
from tests.provider import running_provider

QUICK_HASHER = PasswordHasher(time_cost=1, memory_cost=64, parallelism=1)


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(credentials, "_hasher", QUICK_HASHER)


@pytest.fixture(scope="session")
def built_world(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(HOME_VARIABLE, str(tmp_path_factory.mktemp("world")))
        patch.delenv(DATABASE_VARIABLE, raising=False)
        patch.setattr(credentials, "_hasher", QUICK_HASHER)
        return World()


@pytest.fixture
def world(built_world, on_sqlite, monkeypatch):
    """It is shared, so a test that changes it works on a copy."""
    monkeypatch.setenv(HOME_VARIABLE, str(built_world.home))
    return built_world


@pytest.fixture
def provider(monkeypatch):
    with running_provider(monkeypatch) as provider:
        yield provider
