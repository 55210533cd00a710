from functools import partial
from threading import Event

from playwright.sync_api import expect

from services.pacs.connection import set_connection
from services.pacs.records import SERIES_TAGS
from services.roles import Role
from tests.browser.reading_room import shown
from tests.browser.site import go, settle
from tests.pacs import samples
from tests.pacs.mock import MULTIPART, entry, mock_pacs, multipart
from tests.pacs.orthanc import orthanc_in


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def connect(page, password):
    page.get_by_role("textbox", name="User name").fill(samples.USER)
    page.get_by_role("textbox", name="Password").fill(password)
    press(page, "Save and test")


def search(page, name):
    page.get_by_label("Patient name").fill(name)
    page.get_by_label("Patient name").press("Enter")


def stop_halfway(resume, request):
    if "/series?" in request.path:
        request.reply([] if "offset" in request.query else [entry(SERIES_TAGS, uid="1", images=8)])
    else:
        request.reply(multipart([samples.as_bytes(samples.film())] * 5)[:-99], kind=MULTIPART)
        resume.wait(60)


def test_from_the_address_to_the_reading_room(site, home, tmp_path_factory):
    admin = site.person(Role.ADMIN)
    with orthanc_in(tmp_path_factory.mktemp("orthanc")) as address:
        go(admin, "PACS connection")
        admin.get_by_label("DICOMweb address").fill(address)
        connect(admin, "wrong")
        expect(admin.get_by_text("did not accept chestrank's credentials")).to_be_visible()
        admin.get_by_text("User name and password").click()
        site.screenshot(admin, "pacs-connection")
        connect(admin, samples.PASSWORD)
        expect(admin.get_by_text("Connected.")).to_be_visible()
        site.screenshot(admin, "pacs-connected")
        assert samples.PASSWORD not in admin.content()
        expect(admin.locator("input[type=password]")).to_have_count(0)

        page, urls = site.person(Role.RADIOLOGIST), []
        page.on("request", lambda request: urls.append(request.url))
        expect(page.get_by_role("link", name="PACS connection")).to_have_count(0)
        go(page, "Find in PACS")
        search(page, "marlow")
        expect(page.get_by_text("12 studies, newest first")).to_be_visible()
        expect(page.get_by_text("Marlow, ![x](/planted)<b>y</b>")).to_be_visible()
        site.screenshot(page, "pacs-matches")
        page.get_by_test_id("stPaginationNext").click()
        expect(page.get_by_text("Marlow, Child0")).to_be_visible()

        search(page, "quillfeather")
        expect(page.get_by_text("2 studies")).to_be_visible()
        settle(page)
        press(page, "Series…")
        page.get_by_text("Lung 2.5 mm").click()
        expect(page.get_by_role("button", name="Open 1 series")).to_be_enabled()
        site.screenshot(page, "pacs-series")
        press(page, "Open 1 series")
        expect(page.get_by_text("CT, 8 slices · Lung 2.5 mm")).to_be_visible()
        expect(shown(page, "window")).to_contain_text("W 1500")
        urls.append(page.url)

        go(page, "Find in PACS")
        expect(page.get_by_label("Patient name")).to_have_value("quillfeather")
        page.get_by_role("button", name="Open").last.click()
        expect(page.get_by_text("PACS series 1, image 1")).to_be_visible()

    go(page, "Find in PACS")
    press(page, "Open")
    expect(page.get_by_text("Nothing listens at the PACS's address")).to_be_visible()
    site.screenshot(page, "pacs-down")
    with mock_pacs() as pacs:
        set_connection(samples.ADMIN, pacs.address)
        pacs.answer = partial(stop_halfway, resume := Event())
        press(page, "Open")
        expect(page.get_by_text("Fetched 4 of 8 images")).to_be_visible()
        expect(page.get_by_text("Nothing listens")).to_have_count(0)
        page.screenshot(path=site.screenshots / "pacs-fetching.png")
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
        resume.set()
        press(page, "Open")
        expect(page.get_by_text("cut short. Try again. Nothing was added")).to_be_visible()
    go(page, "Worklist")
    expect(page.get_by_text("2 of 2 studies")).to_be_visible()
    seen = site.screenshots / "seen"
    seen.write_text(" ".join(urls) + page.request.get("/worklist.csv").text())
    assert not samples.leaks(
        home, site.log, seen, words=[*samples.IDENTIFIERS, "marlow", "/planted"]
    )
    assert not samples.leaks(site.log, seen, words=[samples.USER, samples.PASSWORD])
