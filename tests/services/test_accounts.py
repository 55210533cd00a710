from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from core.errors import ChestrankError
from services import accounts, people
from services.panel import ballots
from services.panel.weighing import roll_call, weighing
from services.roles import NotAllowedError, Role
from services.throttle import Visitor
from tests.browser.site import PASSWORD, sign_up
from tests.panels import account, submit


def token_of(link):
    return link.rpartition("/")[2]


def sign_in(name, password=PASSWORD):
    return accounts.sign_in(name, password, Visitor("127.0.0.1"))


@pytest.fixture
def admin():
    return accounts.signed_in(sign_up(Role.ADMIN))


def test_only_digests_are_stored(on_sqlite, admin, home):
    link, token = accounts.invite(admin, Role.EXPERT), sign_in(admin.name, PASSWORD)
    stored = b"".join(file.read_bytes() for file in home.glob("chestrank.sqlite*"))
    assert b"$argon2id$" in stored
    assert not [secret for secret in (PASSWORD, token_of(link), token) if secret.encode() in stored]


def test_a_link_works_once_even_for_simultaneous_visitors(any_database, admin):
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
    link, token = accounts.invite(admin, Role.EXPERT), sign_in(admin.name, PASSWORD)
    later = accounts.now() + timedelta(days=15)
    monkeypatch.setattr(accounts, "now", lambda: later)
    assert accounts.signed_in(token) is None
    with pytest.raises(NotAllowedError, match="expired"):
        accounts.open_link(token_of(link))


def test_only_the_newest_first_start_link_works():
    old, new = accounts.admin_link(), accounts.admin_link()
    assert accounts.open_link(token_of(new)).role is Role.ADMIN
    with pytest.raises(NotAllowedError):
        accounts.open_link(token_of(old))


def test_recovery_sets_a_new_password_and_ends_old_sign_ins(admin, chestrank):
    old = sign_in(admin.name, PASSWORD)
    accounts.join(token_of(chestrank.json("recover-admin")["link"]), "", "another long password")
    assert accounts.signed_in(old) is None
    assert accounts.signed_in(sign_in(admin.name, "another long password")) == admin
    with pytest.raises(NotAllowedError):
        sign_in(admin.name, PASSWORD)


def test_simultaneous_visitors_cannot_share_a_name(any_database, admin):
    tokens = [token_of(accounts.invite(admin, Role.EXPERT)) for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        tries = [threads.submit(accounts.join, token, "Test twin", PASSWORD) for token in tokens]
    assert sorted(str(each.exception())[:18] for each in tries) == ["None", "That name is taken"]
    assert len(people.list_links(admin)) == 1


def test_a_withdrawn_invitation_opens_nothing(admin):
    kept = accounts.invite(admin, Role.EXPERT, "Test A")
    withdrawn = accounts.invite(admin, Role.RADIOLOGIST, "Test B")
    newer, older = people.list_links(admin)
    assert (newer.purpose, older.purpose) == (
        "Invites Test B as radiologist",
        "Invites Test A as expert",
    )
    people.withdraw_link(admin, newer.id)
    assert people.list_links(admin) == [older]
    assert accounts.open_link(token_of(kept)).role is Role.EXPERT
    for token in token_of(withdrawn), older.id:
        with pytest.raises(NotAllowedError, match="withdrawn"):
            accounts.join(token, "Test B", PASSWORD)


def test_revocation_ends_every_way_in_and_can_be_undone(any_database, admin):
    user = accounts.signed_in(token := sign_up(Role.RADIOLOGIST))
    reset = token_of(people.password_link(admin, user.id))
    people.revoke(admin, user.id)
    assert accounts.signed_in(token) is None
    with pytest.raises(NotAllowedError, match="revoked"):
        sign_in(user.name)
    with pytest.raises(NotAllowedError, match="is wrong"):
        sign_in(user.name, "not the password")
    with pytest.raises(ChestrankError, match="Restore it first"):
        people.password_link(admin, user.id)

    people.restore(admin, user.id)
    assert accounts.signed_in(sign_in(user.name)) == user
    assert accounts.signed_in(token) is None
    with pytest.raises(NotAllowedError):
        accounts.open_link(reset)


def test_the_admin_cannot_be_revoked(admin):
    with pytest.raises(ChestrankError, match="cannot be revoked"):
        people.revoke(admin, admin.id)
    assert accounts.signed_in(sign_in(admin.name)) == admin


def test_a_password_that_is_reset_while_it_is_checked_opens_nothing(admin, monkeypatch):
    link = token_of(people.password_link(admin, admin.id))
    monkeypatch.setattr(
        accounts.throttle, "forgive", lambda _: accounts.join(link, "", "another long password")
    )
    with pytest.raises(NotAllowedError, match="is wrong"):
        sign_in(admin.name)


def test_a_revoked_expert_counts_if_submitted_and_is_not_awaited(admin):
    done, begun, idle = (account(name=f"Test {name}") for name in ("done", "begun", "idle"))
    round_ = submit(done, "recall")
    pair = round_.blank.unanswered[0]
    ballots.answer(begun, round_.id, pair, 3)
    weights = weighing(admin, round_.id).weights
    for expert in done, begun, idle:
        people.revoke(admin, expert.id)
    assert weighing(admin, round_.id).weights == weights is not None
    assert [ballot.name for ballot in roll_call(admin, round_)] == [done.name]
    people.restore(admin, begun.id)
    assert roll_call(admin, round_)[1].draft.answers == {pair: 3}
