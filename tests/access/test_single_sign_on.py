import html
import json
import re

import httpx
import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jws, jwt
from joserfc.jwk import ECKey

from services import accounts, people, single_sign_on
from services.accounts import SIGN_IN_COOKIE
from services.provider import CLIENT_VARIABLE, ISSUER_VARIABLE
from services.roles import Role
from tests.access.client import client
from tests.browser.site import PASSWORD
from tests.panels import account
from tests.provider import running_provider


@pytest.fixture
def admin():
    return account(Role.ADMIN)


def leave(browser, path="/sign-in", **form):
    page = browser.post(path, data={"provider": "", **form})
    assert page.status_code == 200, page.text
    return html.unescape(re.search(r'url=([^"]+)"', page.text)[1])


def vouch(address, **form):
    """Signs in at the provider, and gives the address that it sends the browser back to."""
    return httpx.post(address, data=form, trust_env=False).headers["location"]


def round_trip(subject, path="/sign-in", token=None, **form):
    browser = client(token)
    return browser.get(vouch(leave(browser, path, **form), sub=subject))


def entered(response):
    assert response.status_code == 303, response.text
    return accounts.signed_in(response.cookies[SIGN_IN_COOKIE])


def refusal(response):
    assert SIGN_IN_COOKIE not in response.cookies
    return re.search(r'role="alert">([^<]*)', response.text)[1]


def invited(admin, subject, name="Test A"):
    return round_trip(subject, f"/{accounts.invite(admin, Role.EXPERT)}", name=name)


def test_an_invitation_gives_the_role_and_the_subject_gives_the_account(
    any_database, provider, admin
):
    expert = entered(invited(admin, "u1"))
    assert (expert.name, expert.role) == ("Test A", Role.EXPERT)
    sent = {key: value for _, fields in provider.asked for key, value in fields.items()}
    assert (sent["response_type"], sent["scope"]) == ("code", "openid")
    assert sent["code_challenge"] == create_s256_code_challenge(sent["code_verifier"])
    assert entered(round_trip("u1")) == expert
    for namesake in admin.name, expert.name, "U1":
        assert "No account here" in refusal(round_trip(namesake))
    assert "is wrong" in refusal(client().post("/sign-in", data={"name": "Test A", "password": ""}))

    assert "another account" in refusal(invited(admin, "u1", "Test B"))
    assert len(people.list_links(admin)) == 1
    people.revoke(admin, expert.id)
    assert "revoked" in refusal(round_trip("u1"))


def test_the_same_subject_at_another_issuer_is_a_stranger(provider, admin, monkeypatch):
    invited(admin, "u1")
    with running_provider(monkeypatch):
        assert "No account here" in refusal(round_trip("u1"))


def test_connecting_takes_the_password_and_a_reset_undoes_it(provider, admin):
    token = client().post("/sign-in", data={"name": admin.name, "password": PASSWORD})
    token = token.cookies[SIGN_IN_COOKIE]
    wrong = client(token).post("/connect", data={"provider": "", "password": "not the password"})
    assert "is wrong" in refusal(wrong)
    assert provider.asked == []
    connected = round_trip("u1", "/connect", token, password=PASSWORD)
    assert entered(connected) == admin
    assert entered(round_trip("u1")) == admin

    browser = client(token := connected.cookies[SIGN_IN_COOKIE])
    back = vouch(leave(browser, "/connect", password=PASSWORD), sub="u2")
    accounts.sign_out(token)
    assert "Start again" in refusal(browser.get(back))
    accounts.join(people.password_link(admin, admin.id).removeprefix("join/"), "", PASSWORD)
    assert "No account here" in refusal(round_trip("u1"))


def test_a_return_works_once_in_time_and_in_the_browser_that_left(provider, admin, monkeypatch):
    invited(admin, "u1")
    browser, other = client(), client()
    leave(other)
    back = vouch(leave(browser), sub="u1")
    for stranger in other, client():
        assert "Start again" in refusal(stranger.get(back))
    assert entered(browser.get(back))
    assert "Start again" in refusal(browser.get(back))
    back = vouch(leave(browser), sub="u1")
    later = single_sign_on.now() + single_sign_on.HANDSHAKE_LIFE
    monkeypatch.setattr(single_sign_on, "now", lambda: later)
    assert "Start again" in refusal(browser.get(back))


def test_a_link_that_is_withdrawn_meanwhile_makes_no_account(provider, admin):
    browser = client()
    back = vouch(leave(browser, f"/{accounts.invite(admin, Role.EXPERT)}", name="A"), sub="u1")
    people.withdraw_link(admin, people.list_links(admin)[0].id)
    assert "withdrawn" in refusal(browser.get(back))
    assert accounts.list_accounts(admin) == [admin]


def test_a_token_with_another_nonce_is_refused(provider, admin):
    invited(admin, "u1")
    browser = client()
    back = vouch(leave(browser).replace("nonce=", "nonce=x"), sub="u1")
    assert "could not confirm" in refusal(browser.get(back))


@pytest.mark.parametrize(
    "claims", [{}, {"iss": "http://localhost"}, {"aud": "other", "azp": "chestrank"}, {"exp": 1}]
)
def test_a_well_signed_token_must_be_for_us_and_fresh(provider, admin, claims):
    invited(admin, "u1")
    key = ECKey.generate_key(auto_kid=True)

    def signed_again(answer):
        if "id_token" in answer:
            given = json.loads(jws.extract_compact(answer["id_token"].encode()).payload)
            answer["id_token"] = jwt.encode({"alg": "ES256", "kid": key.kid}, given | claims, key)
        if "issuer" in answer:
            answer["id_token_signing_alg_values_supported"] = ["ES256"]
        return {"keys": [key.as_dict(private=False)]} if "keys" in answer else answer

    provider.amend = signed_again
    assert round_trip("u1").status_code == (502 if claims else 303)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("id_token", lambda token: token[:-8] + "AAAAAAAA"),
        ("id_token", lambda _: "garbled"),
        ("id_token", lambda _: None),
        ("issuer", lambda issuer: f"{issuer}/other"),
        ("token_endpoint", lambda address: f"{address}/absent"),
        ("token_endpoint", lambda _: None),
        ("keys", lambda _: []),
    ],
)
def test_a_faulty_provider_lets_nobody_in(provider, admin, key, change):
    invited(admin, "u1")
    browser = client()
    back = vouch(leave(browser), sub="u1")
    provider.amend = lambda answer: answer | ({key: change(answer[key])} if key in answer else {})
    response = browser.get(back)
    assert response.status_code == 502
    assert "The single sign-on service" in refusal(response)


def test_passwords_work_while_the_provider_is_down(provider, admin):
    provider.stop()
    assert "does not answer" in refusal(client().post("/sign-in", data={"provider": ""}))
    response = client().post("/sign-in", data={"name": admin.name, "password": PASSWORD})
    assert entered(response) == admin


def test_it_is_not_offered_unless_it_is_set_whole(monkeypatch, chestrank):
    assert "single sign-on" not in client().get("/sign-in").text
    assert "not set up" in refusal(client().post("/sign-in", data={"provider": ""}))
    monkeypatch.setenv(ISSUER_VARIABLE, "http://localhost")
    assert CLIENT_VARIABLE in chestrank.error("serve")
