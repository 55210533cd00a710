"""`chestrank fetch`, against a stand-in for the hub on loopback, and life without a network."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import timm
from safetensors.torch import save

from services.backbones import backbones_of
from services.roles import Role
from tests.browser.conftest import browser  # noqa: F401
from tests.browser.reading_room import SAMPLE, upload, wait_for_overlay
from tests.browser.site import Site, go
from tests.deployment.waiting import finished, queue_run

TINY = "test_resnet.r160_in1k"


class _Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        held = self.path == f"/timm/{TINY}/resolve/main/model.safetensors"
        self.body = self.server.weights if held else b""
        self.send_response(200 if held else 404)
        self.send_header("Content-Length", str(len(self.body)))
        self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It holds one tiny network with random weights, and Hugging Face's cache starts empty."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as server:
        server.asked, server.weights = [], save(timm.create_model(TINY).state_dict())
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def guard(monkeypatch, folder):
    """Of the processes that start from now on. Returns a reader of what each of them tried."""
    folder.mkdir()
    monkeypatch.setenv("GUARD_FOLDER", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("guard")))
    return lambda: [file.read_text() for file in folder.iterdir()]


def test_each_technique_names_its_backbones():
    assert backbones_of(["dwt-hu-svm", "cnn3d"]) == []
    assert backbones_of(["ensemble-121+lungs", "bemd-3dcnn", "resnet3d-34"]) == [
        *("densenet121.ra_in1k", "resnet50.a1_in1k", "vgg16.tv_in1k", "resnet34.tv_in1k")
    ]
    assert len(backbones_of([])) == 9


def test_the_guard_records_and_blocks(hub, tmp_path, monkeypatch):
    tried = guard(monkeypatch, tmp_path / "guard")
    code = f"import socket; socket.create_connection({hub.server_address})"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "allows no connection" in result.stderr
    assert str(hub.server_port) in "".join(tried())


def test_after_a_fetch_elsewhere_nothing_connects(
    browser,  # noqa: F811
    hub,
    chestrank,
    home,
    tmp_path,
    monkeypatch,
):
    online = tmp_path / "online"
    result = chestrank("fetch", "densenet169", f"timm:{TINY}", "--home", online, "--json")
    assert result.returncode == 1
    assert "Not fetched: densenet169.tv_in1k." in result.stderr
    (file,) = (online / "backbones").iterdir()
    assert json.loads(result.stdout)["fetched"] == {TINY: str(file)}
    assert file.read_bytes() == hub.weights
    shutil.copytree(online / "backbones", home / "backbones")
    hub.asked.clear()

    tried, site = guard(monkeypatch, tmp_path / "guard"), Site(browser, tmp_path, tmp_path / "log")
    site.start()
    try:
        run_id = queue_run(tmp_path / "cohort", f"timm:{TINY}")
        page = site.person(Role.ADMIN)
        upload(page, SAMPLE)
        wait_for_overlay(page)
        for screen in ("Weigh criteria", "Leaderboard", "Techniques", "Runs"):
            go(page, screen)
        finished(run_id)
    finally:
        site.close()
    assert len(tried()) >= 4  # the server, the decoder, the reader and the run's workers
    assert not any(tried())
    assert not site.outside_requests
    assert not hub.asked
