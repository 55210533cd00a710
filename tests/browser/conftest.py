import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import chromium
from tests.browser.site import Site

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which would stop a later test's asyncio.run."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def site(browser, home, tmp_path):
    """A server on a fresh home. Any request to another host, or any crash, fails the test."""
    site = Site(browser, tmp_path, tmp_path / "log")
    site.start()
    yield site
    site.close()
    assert not site.outside_requests
    assert not site.script_errors
    assert "Traceback" not in site.log.read_text(), site.log.read_text()
