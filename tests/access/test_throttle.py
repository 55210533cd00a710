import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from services import accounts, credentials, throttle
from services.roles import NotAllowedError, Role
from services.throttle import TooManyGuessesError, Visitor
from tests.access.client import client
from tests.browser.site import PASSWORD
from tests.panels import account

WRONG = "not the password"


@pytest.fixture
def admin():
    return account(Role.ADMIN)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=1e9, time=lambda: clock.now)
    monkeypatch.setattr(throttle, "time", clock)
    return clock


def post(browser, name, password=WRONG):
    return browser.post("/sign-in", data={"name": name, "password": password})


def use_up(name):
    for number in range(5):
        assert post(client(address=f"127.0.1.{number}"), name).status_code == 400


def test_the_sixth_guess_waits_as_long_as_it_is_told(admin, clock):
    use_up(admin.name)
    for waited, words in (0, "in 5 minutes"), (200, "in 2 minutes"), (299, "in 1 second,"):
        clock.now = 1e9 + waited
        refused = post(client(), admin.name.upper(), PASSWORD)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, str(300 - waited))
        assert words in refused.text
    clock.now += 1
    assert post(client(), admin.name, PASSWORD).status_code == 303
    assert [post(client(), admin.name).status_code for _ in range(2)] == [400, 429]


def test_a_name_that_nobody_has_is_answered_alike(admin, home):
    def answers(name):
        sent = [post(client(), name) for _ in range(7)]
        return [
            (r.status_code, r.headers.get("Retry-After"), r.text.replace(name, "")) for r in sent
        ]

    assert answers(admin.name) == answers("typed-by-mistake")
    assert not any(b"typed-by-mistake" in file.read_bytes() for file in home.glob("*.sqlite*"))


def test_simultaneous_guesses_all_count(any_database, admin):
    with ThreadPoolExecutor(12) as threads:
        visitors = (Visitor(f"127.0.1.{number}") for number in range(24))
        tries = [threads.submit(accounts.sign_in, admin.name, WRONG, each) for each in visitors]
    outcomes = Counter(type(each.exception()) for each in tries)
    assert outcomes == {NotAllowedError: 5, TooManyGuessesError: 19}


def test_one_address_cannot_try_every_name(admin):
    busy = client(address="127.0.1.1")
    for _ in range(35):  # right passwords cost nothing
        assert accounts.sign_in(admin.name, PASSWORD, Visitor("127.0.1.1"))
    assert [post(busy, f"Test {n}").status_code for n in range(31)] == [400] * 30 + [429]
    assert post(client(address="127.0.1.2"), admin.name, PASSWORD).status_code == 303


def test_a_stranger_cannot_lock_out_a_known_browser_or_a_link(admin):
    expert, own, colleague = account(), client(), client()
    post(own, admin.name, PASSWORD)
    post(colleague, expert.name, PASSWORD)
    use_up(admin.name)
    assert post(colleague, admin.name, PASSWORD).status_code == 429
    assert post(own, admin.name, PASSWORD).status_code == 303
    assert [post(own, admin.name).status_code for _ in range(6)] == [400] * 5 + [429]

    new = client()
    assert new.post(f"/{accounts.admin_link()}", data={"password": PASSWORD}).status_code == 303
    assert post(new, admin.name, PASSWORD).status_code == 303


def test_hashes_take_turns(monkeypatch):
    running, most = [], []

    def slow_hash(_password):
        running.append(None)
        most.append(len(running))
        time.sleep(0.02)
        running.pop()

    monkeypatch.setattr(credentials, "_hasher", SimpleNamespace(hash=slow_hash))
    with ThreadPoolExecutor(12) as threads:
        for number in range(6):
            threads.submit(accounts.sign_in, f"Test {number}", WRONG, Visitor())
            threads.submit(credentials.hash_password, PASSWORD)
    assert (len(most), max(most)) == (12, credentials.HASHES_AT_ONCE)
