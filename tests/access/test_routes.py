"""Every route, as everyone and as nobody. One that is added without a row fails here."""

import shutil

import pytest
from starlette.websockets import WebSocketDisconnect

from core.home import HOME_VARIABLE
from server.routes import ROUTES
from services import accounts
from tests.access.client import ORIGIN, client
from tests.access.world import ADMIN, EVERYONE, MAY_SEE_RESULTS, OWNER, READERS, contents
from tests.browser.site import PASSWORD

OUTSIDE = {"signed out", "revoked"}
ANYBODY = EVERYONE | OUTSIDE
_READING = "/studies/{study}/{model}"
# Who may ask, and the status that they get. No provider is set, and the forms are sent empty.
ROWS = {
    "GET /health": (ANYBODY, 200),
    "GET /sign-in": (ANYBODY, 200),
    "POST /sign-in": (ANYBODY, 400),
    "GET /sign-in/back": (ANYBODY, 400),
    "GET /join/{token}": (ANYBODY, 200),
    "POST /join/{token}": (ANYBODY, 400),
    "GET /connect": (EVERYONE, 200),
    "POST /connect": (EVERYONE, 400),
    "POST /sign-out": (EVERYONE, 303),
    "GET /trail.csv": (ADMIN, 200),
    "GET /worklist.csv": (READERS, 200),
    "GET /studies/{study}/slices/{start}-{stop}": (OWNER, 200),
    "GET /studies/{study}/modes/{number}.png": (OWNER, 200),
    "GET /studies/{study}/scan.nii.gz": (OWNER, 200),
    f"GET {_READING}/heat": (OWNER, 200),
    f"GET {_READING}/slices.csv": (OWNER, 200),
    f"GET {_READING}/overlay.png": (OWNER, 200),
    f"GET {_READING}/heat.nii.gz": (OWNER, 200),
    f"GET {_READING}/report.html": (OWNER, 200),
    "GET /rankings/{benchmark_id}/{round_id}/{v}/{beta}/{name}": (MAY_SEE_RESULTS, 200),
    "GET /published/{publication_id}/{name}": (MAY_SEE_RESULTS, 200),
    "GET /templates/{kind}/{name}": (ADMIN, 200),
    "GET /cohort-pictures/{name}/{stem}.jpg": (ADMIN, 200),
}
# What a browser sends with a form, an upload or a script's request that another page has made.
FOREIGN = [
    {"Origin": "http://elsewhere.test"},
    {"Origin": f"{ORIGIN}:8080"},
    {"Origin": f"{ORIGIN}.elsewhere.test"},
    {"Origin": "null"},
    {"Origin": "http://["},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
    {"Sec-Fetch-Site": "cross-site", "Origin": ORIGIN},  # the same host by another scheme
]
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


def request_for(row, w):
    method, path = row.split()
    names = {"/templates": "matrix.csv", "/cohort-pictures": w.cohort.name}
    return method, path.format(
        **{"study": w.study, "model": w.card.name, "start": 0, "stop": 1, "number": 1},
        **{"benchmark_id": w.benchmark, "round_id": w.round.id, "v": 0.5, "beta": 1.0},
        **{"publication_id": w.publication, "kind": "binary", "stem": w.study},
        token=w.invitation,
        name=names.get(path.partition("/{")[0], "ranking.html"),
    ) + f"?label={w.card.labels[0]}"


@pytest.fixture
def w(world, tmp_path, monkeypatch):
    monkeypatch.setenv(HOME_VARIABLE, str(shutil.copytree(world.home, tmp_path / "copy")))
    return world


def test_each_route_has_a_row():
    found = {f"{how} {route.path_format}" for route in ROUTES for how in route.methods - {"HEAD"}}
    assert found == set(ROWS)


@pytest.mark.parametrize("row", ROWS)
def test_a_route_serves_its_own_people(row, w):
    allowed, status = ROWS[row]
    for who in sorted(ANYBODY):
        before = contents()
        response = client(w.tokens.get(who)).request(*request_for(row, w))
        expected = status if who in allowed else 401 if who in OUTSIDE else 404
        assert response.status_code == expected, (who, response.text)
        assert who in allowed or contents() == before


def test_no_other_site_can_use_a_signed_in_browser(w):
    before = contents()
    form = {"name": "Test admin", "password": PASSWORD}
    for row, (allowed, _) in (ROWS | {"PUT /_stcore/upload_file/a/b": (READERS, 200)}).items():
        method, path = request_for(row, w)
        browser = client(w.tokens[min(allowed)])
        is_entrance = method == "GET" and allowed >= EVERYONE
        for headers in FOREIGN + [LINK] * (not is_entrance):
            response = browser.request(method, path, headers=headers, data=form)
            assert response.status_code == 403, (row, headers)
    assert contents() == before


def test_a_link_elsewhere_opens_screens_and_changes_nothing(w):
    before = contents()
    for path in "/", "/leaderboard", "/sign-in", "/connect", f"/join/{w.invitation}", "/sign-out":
        assert client(w.tokens["admin"]).get(path, headers=LINK).status_code == 200
    assert contents() == before


@pytest.mark.parametrize("headers", [{}, {"Origin": ORIGIN, "Sec-Fetch-Site": "same-origin"}])
def test_our_own_pages_and_plain_programs_may_post(w, headers):
    browser = client(w.tokens["radiologist"])
    assert browser.put("/_stcore/upload_file/a/b", headers=headers).status_code == 200
    with browser.websocket_connect("/_stcore/stream", headers=dict(headers)):
        assert browser.post("/sign-out", headers=headers).status_code == 303
    assert accounts.signed_in(w.tokens["radiologist"]) is None


def test_a_websocket_is_for_the_signed_in_on_our_own_pages(w):
    tries = [("admin", headers) for headers in FOREIGN] + [(who, {}) for who in OUTSIDE]
    for who, headers in tries:
        socket = client(w.tokens.get(who)).websocket_connect("/_stcore/stream", headers={**headers})
        with pytest.raises(WebSocketDisconnect, match=r"^(\(1008|$)") as refusal, socket:
            pass
        assert refusal.value.code == 1008
