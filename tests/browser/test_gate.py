import sys

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from services.accounts import SIGN_IN_COOKIE
from services.roles import Role
from tests.browser.site import PASSWORD, go, settle, sign_up
from tests.conftest import ROOT

HOSTILE = "![x](http://127.0.0.1:9/x.png) **b** :red[r] www.a.test a@b.test <b>$x$ :smile: -> `c`"
PATHS = (
    *("/", "/people", "/leaderboard", "/read", "/index.html", "/favicon.png", "/manifest.json"),
    *("/_stcore/metrics", "/_stcore/host-config", "/_stcore/script-health-check", "/media/a.png"),
    *("/_stcore/agent/openapi.json", "/_stcore/upload_file/a/b", "/app/static/a", "/static/js/a"),
    *("/_stcore/health/../metrics", "/sign-in/", "/join/a/../../people", "/join/a%2Fb"),
)


def test_nothing_answers_without_a_sign_in(site):
    from server.routes import ROUTES

    public = ("/sign-in", "/join", "/health")
    ours = [route.path for route in ROUTES if not route.path.startswith(public)]
    for cookies in ({}, {SIGN_IN_COOKIE: "made-up"}):
        with httpx.Client(base_url=site.url, cookies=cookies, trust_env=False) as client:
            for path in (*PATHS, *ours):
                for method in ("GET", "POST", "PUT"):
                    response = client.request(method, path)
                    assert (response.status_code, response.content) in [(401, b""), (303, b"")]
            assert client.get("/_stcore/health").text == "ok"
            assert client.get("/sign-in").status_code == 200


def test_a_websocket_needs_a_sign_in_and_our_own_origin(site):
    stream = f"ws://127.0.0.1:{site.port}/_stcore/stream"
    cookie = {"Cookie": f"{SIGN_IN_COOKIE}={sign_up(Role.ADMIN)}"}
    with connect(stream, origin=site.url, additional_headers=cookie, proxy=None) as socket:
        assert socket.response.status_code == 101
    for origin, headers in ((site.url, {}), ("http://127.0.0.1:9", cookie)):
        with pytest.raises(InvalidStatus, match="403"):
            connect(stream, origin=origin, additional_headers=headers, proxy=None)


def test_signing_in_and_out(site):
    page = site.join(site.printed_link, "Test admin")
    (cookie,) = (each for each in page.context.cookies() if each["name"] == SIGN_IN_COOKIE)
    assert cookie["httpOnly"]
    page.reload()
    other_tab = page.context.new_page()
    other_tab.goto("/people")
    settle(other_tab)

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(other_tab.get_by_role("heading", name="Sign in")).to_be_visible()
    other_tab.close()

    page.goto(site.printed_link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    page.goto("/people")
    page.get_by_label("Name").fill("test ADMIN")
    page.get_by_label("Password").fill("not the password")
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    site.screenshots.mkdir(exist_ok=True)
    page.screenshot(path=site.screenshots / "sign-in.png")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button").click()
    expect(page.get_by_text("Test admin · admin")).to_be_visible()


def test_a_name_stays_text(site):
    page = site.person(Role.ADMIN, HOSTILE)
    go(page, "People")
    shown = page.get_by_test_id("stMain").get_by_test_id("stMarkdown").filter(has_text="x.png")
    assert shown.inner_text().replace("\u2060", "") == HOSTILE
    expect(shown.locator("a, img, strong, code, .katex")).to_have_count(0)
    site.screenshot(page, "people")


def test_streamlit_run_serves_the_same_gated_app(site):
    site.stop()
    site.start([sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.port"])
    assert httpx.get(f"{site.url}/_stcore/metrics", trust_env=False).status_code == 401
    expect(site.join(site.printed_link, "Test admin").get_by_text("· admin")).to_be_visible()
