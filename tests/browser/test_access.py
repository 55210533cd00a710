import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from core.addresses import URL_VARIABLE
from core.store.database import transaction
from core.store.tables import UserRow
from services import accounts
from services.roles import Role
from services.trail import Action, Nobody, note
from tests.browser.site import PASSWORD, Site, go, settle, sign_up
from tests.browser.test_gate import HOSTILE
from tests.provider import running_provider


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def search(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def test_the_admin_invites_revokes_and_reads_the_trail(site):
    admin = site.person(Role.ADMIN)
    with transaction() as database:
        for number in range(98):
            name, role = f"Test colleague {number:02}", (Role.EXPERT, Role.RADIOLOGIST)[number % 2]
            database.add(UserRow(name=name, folded_name=name.lower(), role=role, password_hash=""))
            note(database, Nobody.COMMAND_LINE, Action.INVITED, name)
    go(admin, "People")
    search(admin, "Whom to invite", HOSTILE)
    press(admin, "Invite an expert")
    expect(admin.get_by_test_id("stCode")).to_contain_text("/join/")
    site.screenshot(admin, "people-100")
    admin.get_by_role("radio", name="Open links").click()
    site.screenshot(admin, "links")
    press(admin, "Withdraw")
    expect(admin.get_by_text("None found.")).to_be_visible()

    leaver = site.person(Role.RADIOLOGIST, "Test leaver")
    admin.get_by_role("radio", name="Everyone").click()
    search(admin, "Search", "LEAVER")
    expect(admin.get_by_role("button", name="Revoke")).to_have_count(1)
    press(admin, "Revoke")
    expect(leaver.get_by_role("heading", name="Sign in")).to_be_visible()  # with no touch of theirs
    site.screenshot(admin, "revoked")
    press(admin, "Restore")
    settle(admin)
    leaver.set_extra_http_headers({"X-Forwarded-For": "127.0.1.9"})  # as a proxy on loopback adds
    leaver.get_by_label("Name").fill("Test leaver")
    leaver.get_by_label("Password").fill(PASSWORD)
    press(leaver, "Sign in")
    settle(leaver)
    expect(leaver.get_by_role("link", name="Audit trail")).to_have_count(0)

    go(admin, "Audit trail")
    site.screenshot(admin, "trail")
    expect(admin.get_by_role("cell", name=f"{HOSTILE} as expert", exact=True)).to_be_visible()
    expect(admin.get_by_role("cell", name="with a password from 127.0.1.9")).to_be_visible()
    for button, count in ("Older", 1), ("Newer", 0):
        press(admin, button)
        expect(admin.get_by_role("cell", name="Test colleague 90")).to_have_count(count)
    search(admin, "What", "access leaver")
    expect(admin.locator("tbody td:nth-child(4)")).to_have_text(["restored", "revoked"])
    with admin.expect_download() as download:
        admin.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 3


@pytest.fixture
def provider(monkeypatch):
    with running_provider(monkeypatch) as provider:
        yield provider


@pytest.fixture
def site_under_sub_path(browser, provider, tmp_path, monkeypatch):
    site = Site(browser, tmp_path, tmp_path / "log")
    monkeypatch.setenv(URL_VARIABLE, f"{site.url}/chest")
    site.start()
    yield site
    site.close()
    assert all(url.startswith(provider.url) for url in site.outside_requests)
    assert "Traceback" not in site.log.read_text(), site.log.read_text()


def vouch(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    press(page, "Authorize")
    settle(page)


def test_single_sign_on_under_a_sub_path(site_under_sub_path, provider):
    site = site_under_sub_path
    page = site.join(site.printed_link, "Test admin")
    assert provider.asked == []
    page.get_by_role("link", name="Connect single sign-on").click()
    page.get_by_label("Password").fill(PASSWORD)
    page.screenshot(path=site.screenshots / "connect.png")
    press(page, "Continue")
    vouch(page, "u1")
    expect(page.get_by_text("Test admin · admin")).to_be_visible()
    expect(page.get_by_role("link", name="Connect single sign-on")).to_have_count(0)
    press(page, "Sign out")

    press(page, "Use single sign-on")
    press(page, "Deny access")
    expect(page.get_by_role("alert")).to_contain_text("did not let you in")
    page.screenshot(path=site.screenshots / "refused.png")

    page.goto(f"/chest/{accounts.invite(accounts.find_admin(), Role.EXPERT)}")
    page.get_by_label("Name").fill("Test expert")
    page.screenshot(path=site.screenshots / "join.png")
    press(page, "Use single sign-on instead of a password")
    vouch(page, "u2")
    expect(page.get_by_text("Test expert · expert")).to_be_visible()

    # Another site's form, which a browser sends with the cookie or without.
    page.goto(provider.url)
    page.set_content(f'<form method=post action="{site.url}/chest/sign-out"><button>Go</button>')
    press(page, "Go")
    expect(page.get_by_text("Another site sent this request")).to_be_visible()

    provider.stop()
    page.goto("/chest/sign-in")
    press(page, "Use single sign-on")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.screenshot(path=site.screenshots / "down.png")


def resume(site, token, session_id=None):
    """As a tab does when its connection comes back. Returns the session that it is given."""
    protocols = ["streamlit", "none", *filter(None, [session_id])]
    address = f"ws://127.0.0.1:{site.port}/_stcore/stream"
    headers = {"Cookie": f"{accounts.SIGN_IN_COOKIE}={token}", "X-Chestrank-Account": "1"}
    with connect(address, subprotocols=protocols, additional_headers=headers, proxy=None) as socket:
        socket.send(BackMsg(rerun_script={"page_name": "worklist"}).SerializeToString())
        while not (message := ForwardMsg.FromString(socket.recv(30))).HasField("new_session"):
            pass
        return message.new_session.initialize.session_id


def test_the_next_person_at_a_workstation_inherits_no_open_tab(site):
    first, second = sign_up(Role.ADMIN), sign_up(Role.RADIOLOGIST)
    session_id = resume(site, first)
    assert resume(site, first, session_id) == session_id
    assert resume(site, second, session_id) != session_id
