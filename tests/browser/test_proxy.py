"""The app behind deploy/nginx.conf, with TLS."""

import io
import re
import ssl
from contextlib import contextmanager

import httpx
import numpy as np
from PIL import Image
from playwright.sync_api import expect

from core.addresses import URL_VARIABLE
from services.accounts import SIGN_IN_COOKIE
from services.roles import Role
from tests.browser.nginx import proxy
from tests.browser.reading_room import SAMPLE, study_of, upload, wait_for_overlay, wait_for_picture
from tests.browser.site import PASSWORD, Site, go, settle, sign_up
from tests.browser.test_main_job import invitation
from tests.programs import free_port


@contextmanager
def proxied(browser, folder, sub_path, settings=None):
    """A request that leaves the sub-path counts as one to another host."""
    site, port = Site(browser, folder, folder / "log"), free_port()
    site.url = f"https://127.0.0.1:{port}{sub_path}"
    if settings:
        settings.setenv(URL_VARIABLE, site.url)
    with proxy(folder, port, site.port, sub_path):
        site.start()
        try:
            yield site
        finally:
            site.close()
    # Streamlit's frontend finds its own base by asking each level of the address.
    assert not [url for url in site.outside_requests if "/_stcore/" not in url]
    assert not site.script_errors
    assert "Traceback" not in site.log.read_text(), site.log.read_text()
    assert "/join/" not in (folder / "access.log").read_text()


def fetch_link(page, name):
    link = page.get_by_role("link", name=name).first.evaluate("link => link.href")
    answer = page.request.get(link)
    assert "attachment" in answer.headers["content-disposition"]
    return answer.body()


def large_picture():
    """Of 4 MB, where nginx would by default take 1."""
    noise, png = np.random.default_rng(0).integers(256, size=(2048, 2048), dtype="u1"), io.BytesIO()
    Image.fromarray(noise).save(png, "PNG", compress_level=0)
    return noise, {"name": "noise.png", "mimeType": "image/png", "buffer": png.getvalue()}


def test_everything_works_under_a_sub_path(browser, tmp_path, monkeypatch):
    with proxied(browser, tmp_path, "/apps/chestrank", monkeypatch) as site:
        assert site.printed_link.startswith(f"{site.url}/join/")
        admin = site.join(site.printed_link, "Test admin")
        cookies = {each["name"]: each for each in admin.context.cookies()}
        assert all(each["secure"] for each in cookies.values())
        assert cookies[SIGN_IN_COOKIE]["path"] == "/apps/chestrank"
        go(admin, "Leaderboard")
        admin.get_by_role("tab", name="Export").click()
        assert fetch_link(admin, "Workbook").startswith(b"PK")

        link = invitation(admin, "Invite a radiologist")
        assert link.startswith(f"{site.url}/join/")
        page = site.join(link, "Test radiologist")
        upload(page, SAMPLE)
        wait_for_overlay(page)
        page.reload()
        wait_for_picture(page)
        page.get_by_text("Export", exact=True).click()
        assert fetch_link(page, "Overlay PNG").startswith(b"\x89PNG")

        first, (noise, file) = page.url, large_picture()
        page.locator("input[type=file]").set_input_files(file)
        expect(page).not_to_have_url(first)
        pixels = page.request.get(f"{site.url}/studies/{study_of(page)}/slices/0-1")
        assert pixels.body() == noise.tobytes()

        go(page, "Worklist")
        page.reload()
        settle(page)
        expect(page).to_have_url(f"{site.url}/worklist")
        assert b"Study 2" in fetch_link(page, "Export CSV")

        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{site.url}/sign-in")
        assert SIGN_IN_COOKIE not in [each["name"] for each in page.context.cookies()]
        page.goto(site.url)
        expect(page).to_have_url(f"{site.url}/sign-in")
        for url in (site.url, f"http://127.0.0.1:{site.port}"):
            assert page.request.get(f"{url}/health").text() == "ok"


def test_at_the_root_no_setting_is_needed_and_only_the_proxy_is_believed(browser, tmp_path):
    with proxied(browser, tmp_path, "") as site:
        admin = site.person(Role.ADMIN)
        assert invitation(admin, "Invite an expert").startswith(f"{site.url}/join/")
        sign_up(Role.EXPERT)

        def is_secure(url, **transport):
            form = {"name": "Test expert", "password": PASSWORD}
            claim = {"X-Forwarded-Proto": "http" if url == site.url else "https"}
            with httpx.Client(transport=httpx.HTTPTransport(**transport), trust_env=False) as http:
                answer = http.post(f"{url}/sign-in", data=form, headers=claim)
            assert answer.headers["location"] == "/"
            return bool(re.search("; secure", answer.headers["set-cookie"], re.IGNORECASE))

        direct = f"http://127.0.0.1:{site.port}"
        trusting = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        assert is_secure(site.url, verify=trusting)
        assert is_secure(direct)
        assert not is_secure(direct, local_address="127.0.0.2")
