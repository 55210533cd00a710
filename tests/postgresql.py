"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGINT

import psycopg

from tests.programs import free_port, need

PASSWORD = "never-in-a-message"


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        # It refuses to run as root.
        self.options = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}
        (folder / "password").write_text(PASSWORD)
        if self.options["user"]:
            shutil.chown(folder, "nobody")
        settings = "-D data -U chestrank -A password --pwfile password -E UTF8 --no-locale -N"
        initdb = [need("initdb"), *settings.split()]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.options)

    def url(self, database="postgres"):
        return f"postgresql://chestrank:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def start(self):
        settings = f"-D data -h 127.0.0.1 -p {self.port} -k {self.folder} -F"
        with (log := self.folder / "log").open("a") as stream:
            command = [need("postgres"), *settings.split()]
            self.process = subprocess.Popen(command, stderr=stream, **self.options)
        while self.process.poll() is None:
            with suppress(psycopg.OperationalError):
                return self.run("SELECT 1")
            time.sleep(0.05)
        raise AssertionError(log.read_text())

    def stop(self):
        self.process.send_signal(SIGINT)
        self.process.wait()

    def run(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def database(self):
        """The URL of an empty one."""
        self.run(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        try:
            yield self.url(name)
        finally:
            self.run(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_postgres():
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
