"""A real server on loopback, and people who visit it in Chromium."""

import os
import re
import socket
import subprocess
import sys
import time

from playwright.sync_api import expect

from services import accounts
from services.roles import Role
from tests.conftest import ROOT
from tests.programs import free_port

# CI names the command of an installed wheel here.
INSTALLED = os.environ.get("CHESTRANK_COMMAND")
CHESTRANK = [INSTALLED] if INSTALLED else [sys.executable, ROOT / "tests/browser/cold_launch.py"]
PASSWORD = "correct horse battery"
DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}


class Site:
    def __init__(self, browser, screenshots, log):
        self.browser, self.screenshots, self.log = browser, screenshots, log
        self.contexts, self.outside_requests, self.script_errors = [], [], []
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.starts = 0

    def start(self, command=None):
        command = command or [*CHESTRANK, "serve", "--port"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, str(self.port)], stdout=log, stderr=log, cwd=self.log.parent
            )
        self.starts += 1
        deadline = time.monotonic() + 60
        while self.log.read_text().count("is running at") < self.starts or not self._listening():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        for context in self.contexts:
            context.close()
        self.stop()

    @property
    def printed_link(self):
        return re.findall(r"https?://\S+/join/\S+", self.log.read_text())[-1]

    def visitor(self, viewport=DESKTOP):
        """A page in a browser of its own, signed out."""
        context = self.browser.new_context(
            base_url=self.url, viewport=viewport, ignore_https_errors=True
        )
        self.contexts.append(context)
        context.on("request", self._note_request)
        page = context.new_page()
        page.on("pageerror", lambda error: self.script_errors.append(error))
        return page

    def _note_request(self, request):
        if not request.url.startswith((self.url, "blob:", "data:")):
            self.outside_requests.append(request.url)

    def join(self, link, name, viewport=DESKTOP):
        page = self.visitor(viewport)
        page.goto(link)
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Create account").click()
        settle(page)
        return page

    def person(self, role, name=None, viewport=DESKTOP):
        """A signed-in page, made the short way."""
        page = self.visitor(viewport)
        cookie = {"name": accounts.SIGN_IN_COOKIE, "value": sign_up(role, name), "url": self.url}
        page.context.add_cookies([cookie])
        page.goto("/")
        settle(page)
        return page

    def screenshot(self, page, name):
        settle(page)
        page.screenshot(path=self.screenshots / f"{name}.png", animations="disabled")


def sign_up(role, name=None):
    """Creates an account, and the admin first if need be. Returns its sign-in token."""
    if role is not Role.ADMIN and accounts.find_admin() is None:
        sign_up(Role.ADMIN)
    admin = accounts.find_admin()
    link = accounts.admin_link() if role is Role.ADMIN else accounts.invite(admin, role)
    return accounts.join(link.removeprefix("join/"), name or f"Test {role}", PASSWORD)


def settle(page):
    """Waits until Streamlit has drawn the page and is at rest."""
    page.wait_for_timeout(150)  # for the rerun that the last input asked for to begin
    expect(page.get_by_role("heading").first).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator("[data-stale=true], [data-testid=stSkeleton]")).to_have_count(0)


def go(page, screen):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen).click()
    expect(page.get_by_role("heading", name=screen).first).to_be_visible()
    settle(page)
