"""Runs the start commands and health checks of the Dockerfile and compose.yaml, with no engine.

.ci/check-wheel runs this file on the installed wheel. Only hosts, ports and the volume's folder
are changed, and the database is started by the tests' own fixture in place of its image.
"""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import yaml

from core.home import DATABASE_VARIABLE, HOME_VARIABLE
from services.benchmarks import list_benchmarks
from tests.conftest import ROOT
from tests.deployment.waiting import finished, queue_run, until
from tests.postgresql import PASSWORD, running_postgres
from tests.programs import free_port, need

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
COMPOSE = re.sub(r"\$\{POSTGRES_PASSWORD:\?.*\}", PASSWORD, (ROOT / "compose.yaml").read_text())
COMPOSE = re.sub(r"\$\{\w+:-(.*)\}", r"\1", COMPOSE)
SERVICES = yaml.safe_load(COMPOSE.replace("$$", "$"))["services"]


def instruction(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def health_check(service):
    if own := service.get("healthcheck"):
        return own.get("test", [])[1:]
    return json.loads(instruction("HEALTHCHECK")[0].partition(" CMD ")[2])


class Stack:
    def __init__(self, folder, database_port):
        self.folder, self.processes = folder, []
        self.ports = {"8501": free_port(), "8786": free_port(), "5432": database_port}
        (folder / "volume").mkdir()
        (folder / "hostname").write_text("#!/bin/sh\necho 127.0.0.1\n")
        (folder / "hostname").chmod(0o755)
        wheel = Path(os.environ["CHESTRANK_COMMAND"]).parent
        self.path = os.pathsep.join(map(str, [wheel, folder, Path(need("pg_isready")).parent]))

    def here(self, text):
        """The text with the containers' hosts, ports and volume put on this machine."""
        hosts = r"0\.0\.0\.0|(?:(?<=--host\n)|(?<=[/@']))(?:scheduler|database)\b"
        text = re.sub(hosts, "127.0.0.1", text)
        text = re.sub(r"\b(8501|8786|5432)\b", lambda port: str(self.ports[port[0]]), text)
        return re.sub(f"^{instruction('VOLUME')[0]}", str(self.folder / "volume"), text)

    def environment(self, name):
        image = dict(line.split("=", 1) for line in instruction("ENV"))
        settings = {
            k: self.here(v) for k, v in (image | SERVICES[name].get("environment", {})).items()
        }
        return settings | {"PATH": self.path + os.pathsep + os.defpath, "HOME": str(self.folder)}

    def run(self, name, command, **streams):
        command = self.here("\n".join(command)).split("\n")
        return subprocess.Popen(command, env=self.environment(name), cwd=self.folder, **streams)

    def is_healthy(self, name):
        assert all(process.poll() is None for process in self.processes)
        return self.run(name, health_check(SERVICES[name]), stderr=subprocess.DEVNULL).wait() == 0

    def start(self, name):
        service = SERVICES[name]
        for other in service.get("depends_on", ()):
            until(lambda other=other: self.is_healthy(other))
        command = service.get("command") or json.loads(instruction("CMD")[0])
        for _ in range(service.get("deploy", {}).get("replicas", 1)):
            self.processes.append(self.run(name, command))

    def kill(self):
        for process in self.processes:
            process.kill()


def test_only_the_web_port_is_published_and_nothing_runs_as_root():
    published = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert published == ["127.0.0.1:8501:8501"]
    assert instruction("USER") == ["10001:10001"]


def test_the_stack_finishes_a_run_and_notices_a_lost_database(tmp_path, monkeypatch):
    with running_postgres() as postgres, ExitStack() as cleanup:
        postgres.run(f"CREATE DATABASE {SERVICES['database']['environment']['POSTGRES_USER']}")
        cleanup.callback((stack := Stack(tmp_path, postgres.port)).kill)
        for name in ("scheduler", "web", "worker"):
            stack.start(name)
        until(lambda: stack.is_healthy("web"))
        for name in (HOME_VARIABLE, DATABASE_VARIABLE, "PGPASSWORD"):
            monkeypatch.setenv(name, stack.environment("web")[name])

        run = finished(queue_run(tmp_path / "cohort", "dwt-hu-svm", folds=2))
        assert any(not each.is_example for each in list_benchmarks(run.plan.selection.kind))
        workers = [psutil.Process(each.pid) for each in stack.processes[2:]]
        loaded = (m.path for each in workers for job in each.children() for m in job.memory_maps())
        assert any("sklearn" in path for path in loaded)  # so a worker did the training
        assert not list(tmp_path.rglob("*.sqlite"))

        postgres.stop()
        assert not stack.is_healthy("web")
        answer = httpx.get(stack.here("http://127.0.0.1:8501/health"), trust_env=False)
        assert answer.status_code == 503
        postgres.start()
        assert stack.is_healthy("web")

        for process in reversed(stack.processes):
            process.terminate()
            process.wait(10)  # what Docker allows
