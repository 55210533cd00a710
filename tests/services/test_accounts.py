from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from core.errors import ChestrankError
from services import accounts
from services.roles import NotAllowedError, Role
from tests.browser.site import PASSWORD, sign_up


def token_of(link):
    return link.rpartition("/")[2]


@pytest.fixture
def admin():
    return accounts.signed_in(sign_up(Role.ADMIN))


def test_only_digests_are_stored(admin, home):
    link, sign_in = accounts.invite(admin, Role.EXPERT), accounts.sign_in(admin.name, PASSWORD)
    stored = b"".join(file.read_bytes() for file in home.glob("chestrank.sqlite*"))
    assert b"$argon2id$" in stored
    assert not [
        secret for secret in (PASSWORD, token_of(link), sign_in) if secret.encode() in stored
    ]


def test_a_link_works_once_even_for_simultaneous_visitors(admin):
    token = token_of(accounts.invite(admin, Role.EXPERT))
    with ThreadPoolExecutor(4) as threads:
        tries = [threads.submit(accounts.join, token, f"Test {n}", PASSWORD) for n in range(4)]
    assert sorted(type(each.exception()).__name__ for each in tries) == [
        "NoneType",
        *["NotAllowedError"] * 3,
    ]
    assert [each.role for each in accounts.list_accounts(admin)] == [Role.ADMIN, Role.EXPERT]


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("TEST  admin", PASSWORD, "taken"), (" ", PASSWORD, "Enter a name"), ("A", "short", "least")],
)
def test_a_refused_name_or_password_keeps_the_link(admin, name, password, cause):
    token = token_of(accounts.invite(admin, Role.RADIOLOGIST))
    with pytest.raises(ChestrankError, match=cause):
        accounts.join(token, name, password)
    assert accounts.signed_in(accounts.join(token, "Test 2", PASSWORD)).role is Role.RADIOLOGIST


def test_links_and_sign_ins_expire(admin, monkeypatch):
    link, sign_in = accounts.invite(admin, Role.EXPERT), accounts.sign_in(admin.name, PASSWORD)
    later = accounts.now() + timedelta(days=15)
    monkeypatch.setattr(accounts, "now", lambda: later)
    assert accounts.signed_in(sign_in) is None
    with pytest.raises(NotAllowedError, match="expired"):
        accounts.open_link(token_of(link))


def test_only_the_newest_first_start_link_works():
    old, new = accounts.admin_link(), accounts.admin_link()
    assert accounts.open_link(token_of(new)).role is Role.ADMIN
    with pytest.raises(NotAllowedError):
        accounts.open_link(token_of(old))


def test_recovery_sets_a_new_password_and_ends_old_sign_ins(admin, chestrank):
    old = accounts.sign_in(admin.name, PASSWORD)
    accounts.join(token_of(chestrank.json("recover-admin")["link"]), "", "another long password")
    assert accounts.signed_in(old) is None
    assert accounts.signed_in(accounts.sign_in(admin.name, "another long password")) == admin
    with pytest.raises(NotAllowedError):
        accounts.sign_in(admin.name, PASSWORD)


@pytest.mark.parametrize("role", [Role.RADIOLOGIST, Role.EXPERT])
def test_only_the_admin_manages_people(admin, role):
    other = accounts.signed_in(sign_up(role))
    for attempt in (
        lambda: accounts.invite(other, Role.EXPERT),
        lambda: accounts.password_link(other, admin),
        lambda: accounts.list_accounts(other),
    ):
        with pytest.raises(NotAllowedError, match="admin role"):
            attempt()
