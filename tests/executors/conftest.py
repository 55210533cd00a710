import subprocess
import sys

import pytest

from tests.conftest import ROOT

# Runs a command, and ends it before it can aim a socket at anything but loopback.
WATCHED = """
import os, sys
def watch(event, given):
    if event in ("socket.connect", "socket.sendto", "socket.bind") and isinstance(given[1], tuple):
        if given[1][0] not in ("127.0.0.1", "::1"):
            print("left loopback:", event, given[1], file=sys.stderr, flush=True)
            os._exit(9)
sys.addaudithook(watch)
{prelude}
import launch
launch.main()
"""


class Cluster:
    """A real scheduler and workers on loopback."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *arguments, prelude=""):
        command = [sys.executable, "-c", WATCHED.format(prelude=prelude), *map(str, arguments)]
        process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)
        self.processes.append(process)
        return process

    def scheduler(self):
        self.head = self.start("scheduler", "--port", 0)
        self.address = said(self.head, "The scheduler is at").split()[-1]
        return self.address

    def workers(self, *homes, gpus=None):
        """With `gpus`, they pretend to have so many, and load no torch."""
        pretence = (
            "from functools import partial; from services.executors import local;"
            "from tests.executors import calls;"
            f"local.count_gpus, local.on_gpu = partial(int, {gpus}), calls.on_gpu"
        )
        prelude = "" if gpus is None else pretence
        started = [self.start("worker", self.address, "--home", h, prelude=prelude) for h in homes]
        for process in started:
            said(process, "Joined")
        return started


def said(process, words):
    lines = []
    for line in process.stderr:
        if words in line:
            return line
        lines.append(line)
    pytest.fail("".join(lines))


@pytest.fixture
def cluster(tmp_path, home, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("DASK_LOGGING__DISTRIBUTED", "error")
    home.mkdir()
    yield (cluster := Cluster(tmp_path))
    for process in cluster.processes:
        process.kill()
        process.communicate()
