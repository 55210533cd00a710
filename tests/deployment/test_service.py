"""What a supervisor relies on: the address, the health check, stopping, and a crowd."""

import asyncio
import signal

import httpx
import psutil
import pytest

from benchmarks.clients.people import Radiologist
from benchmarks.clients.tab import open_tab
from benchmarks.crowd.memory import levels_off
from benchmarks.crowd.trial import trial
from benchmarks.serving import serving, sign_up
from core.addresses import URL_VARIABLE, app_path, app_url
from core.errors import ChestrankError
from tests.deployment.waiting import until


@pytest.mark.parametrize(
    ("url", "path", "link"),
    [
        ("", "/x", "http://seen/x"),
        ("https://a.test/", "/x", "https://a.test/x"),
        ("https://a.test:8443/b/c-d/", "/b/c-d/x", "https://a.test:8443/b/c-d/x"),
        ("http://[::1]:80/b", "/b/x", "http://[::1]:80/b/x"),
    ],
)
def test_addresses(url, path, link, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, url)
    assert (app_path("/x"), app_url("/x", "http://seen")) == (path, link)


@pytest.mark.parametrize("url", ["/b", "a.test/b", 'https://a.test/"', "https://a.test/b/../c"])
def test_a_malformed_address_is_refused(url, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, url)
    with pytest.raises(ChestrankError, match="address that people open"):
        app_path("/")


def test_sigterm_waits_for_no_open_page_or_explanation(tmp_path):
    async def stop_while_explaining(url, server):
        radiologist = Radiologist(sign_up(0, 1)[1], seed=0)
        async with open_tab(url, radiologist.token) as tab:
            heat = f"/studies/{await radiologist.upload(tab)}/chest-xray/heat"
            warm = len(server.children())
            query = {"label": "Normal", "method": "occlusion"}
            asking = asyncio.ensure_future(tab.http.get(heat, params=query))
            await asyncio.to_thread(until, lambda: len(server.children()) > warm)
            workers = server.children()
            server.terminate()
            assert (await asking).status_code == httpx.codes.BAD_REQUEST
            await asyncio.to_thread(until, lambda: server.status() == psutil.STATUS_ZOMBIE)
        assert not radiologist.lost()
        return workers

    def has_ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with (log := tmp_path / "log").open("wb") as stream, serving(stream) as (url, process):
        workers = asyncio.run(stop_while_explaining(url, psutil.Process(process.pid)))
        assert process.wait() == -signal.SIGTERM
    until(lambda: all(map(has_ended, workers)))
    assert "Traceback" not in log.read_text() and "config option" not in log.read_text()


def test_a_small_crowd_meets_no_fault():
    result = trial(users=10, seconds=5, seed=1, pace=8)
    assert result["faults"] == []
    assert result["waits"]["answer"]["count"] >= result["experts"]
    assert result["waits"]["upload_to_reading"]["count"] >= result["radiologists"]
    assert result["refusals_of_anothers_scan"]


def test_memory_that_keeps_growing_is_noticed():
    assert levels_off([200, 380, 400, 420, 410])
    assert not levels_off([300, 330, 360, 390, 420])
