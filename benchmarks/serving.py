"""A real server on loopback, for the benchmarks that go through the pages."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from unittest.mock import patch

import httpx

from core.home import DATABASE_VARIABLE, HOME_VARIABLE
from services import accounts
from services.roles import Role

LAUNCH = Path(__file__).resolve().parent.parent / "launch.py"
_PASSWORD = "only for this benchmark"

Server = tuple[str, subprocess.Popen[bytes]]


def chromium() -> str | None:
    """The system's Chromium. With None, Playwright uses the one that it fetched."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def fresh_home() -> Iterator[None]:
    with TemporaryDirectory() as home, patch.dict(os.environ, {HOME_VARIABLE: home}):
        os.environ.pop(DATABASE_VARIABLE, None)
        yield


@contextmanager
def running(command: list[str], log: IO[bytes] | None = None) -> Iterator[Server]:
    """The command is given a free port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=log) as process:
        try:
            while True:
                assert process.poll() is None, "The server did not start."
                with suppress(httpx.ConnectError):
                    httpx.get(f"{url}/_stcore/health", timeout=60, trust_env=False)
                    break
                time.sleep(0.1)
            yield url, process
        finally:
            process.kill()


def serving(log: IO[bytes] | None = None) -> AbstractContextManager[Server]:
    return running([sys.executable, str(LAUNCH), "serve", "--port"], log)


def sign_up(experts: int, radiologists: int = 0) -> list[str]:
    """Sign-in tokens: the admin's, each expert's, then each radiologist's."""

    def join(link: str, name: str) -> str:
        return accounts.join(link.removeprefix("join/"), name, _PASSWORD)

    tokens = [join(accounts.admin_link(), "Test admin")]
    admin = accounts.signed_in(tokens[0])
    assert admin
    roles = enumerate([Role.EXPERT] * experts + [Role.RADIOLOGIST] * radiologists)
    return tokens + [join(accounts.invite(admin, role), f"Test {role} {n}") for n, role in roles]
