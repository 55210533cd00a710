"""Servers from the system's packages, which some tests start for themselves."""

import os
import shutil
import socket
from pathlib import Path

import pytest


def missing(reason):
    """Skips the test, but not in CI, where a skip would hide that it never ran."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need(program):
    """Debian keeps servers off an ordinary user's path."""
    folders = [
        *os.get_exec_path(),
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    return shutil.which(program, path=os.pathsep.join(folders)) or missing(f"needs {program}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
