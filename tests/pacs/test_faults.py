"""Against a PACS that misbehaves."""

import gzip
import logging
import time
import traceback

import pytest

from core.errors import ChestrankError
from services.pacs import client, pull
from services.pacs.parts import parts_of
from services.pacs.pull import Progress, pull_series
from services.pacs.records import SERIES_TAGS, STUDY_TAGS, read_series, read_studies
from services.pacs.search import MOST_LISTED, Query, find_studies, list_series
from services.studies import list_studies
from tests.pacs import samples
from tests.pacs.mock import MULTIPART, entry, mock_pacs, multipart
from tests.pacs.samples import RADIOLOGIST

(STUDY,) = read_studies([entry(STUDY_TAGS, uid=samples.CT_UID, images=5)])
FILM = samples.as_bytes(samples.film())
WHOLE = multipart([FILM, FILM])


def search():
    return find_studies(RADIOLOGIST, Query("Quillfeather"))


def fetch(images=None, progress=None):
    series = read_series([entry(SERIES_TAGS, uid=f"{samples.CT_UID}.1", images=images)])
    return pull_series(RADIOLOGIST, STUDY, series, progress or Progress())


@pytest.fixture
def refused(home, tmp_path, caplog):
    """The action fails with this cause, and stores, logs and quotes nothing."""
    caplog.set_level(logging.DEBUG)

    def check(action, cause):
        with pytest.raises(ChestrankError, match=cause) as refusal:
            action()
        quoted = traceback.format_exception(refusal.value, limit=0)
        (tmp_path / "log").write_text(caplog.text + "".join(quoted))
        assert not samples.leaks(home, tmp_path / "log")
        assert not samples.leaks(tmp_path / "log", words=["t0ken"])
        assert not list_studies(RADIOLOGIST) and not list(home.glob("studies/*"))

    return check


@pytest.mark.parametrize(
    ("total", "cap", "pages", "listed", "may_be_more"),
    [
        (23, 7, True, 23, False),
        (23, 7, False, 7, True),
        (230, 10_000, True, 230, False),
        (100_000, 10_000, True, MOST_LISTED, True),
    ],
)
def test_a_capped_page_is_followed_and_a_repeated_one_is_not(
    pacs, total, cap, pages, listed, may_be_more
):
    def answer(request):
        first = int(request.query.get("offset", 0)) * pages
        last = min(first + min(int(request.query["limit"]), cap), total)
        request.reply([entry(STUDY_TAGS, uid=f"1.{number}") for number in range(first, last)])

    pacs.answer = answer
    matches = search()
    assert len({study.uid for study in matches.studies}) == len(matches.studies) == listed
    assert matches.may_be_more == may_be_more
    assert len(pacs.requests) <= 5


@pytest.mark.parametrize("reply", [(b"", 204), (b"[]", 200), (b"", 200)])
def test_an_empty_reply_is_no_match(pacs, refused, reply):
    pacs.answer = lambda request: request.reply(*reply)
    assert (search().studies, search().may_be_more) == ([], False)
    refused(lambda: list_series(RADIOLOGIST, STUDY), "lists no series")


def test_missing_and_malformed_attributes_are_blank():
    odd = entry(STUDY_TAGS, uid="1.2", day="20241399", images="many", time=[], sex="\ud800F")
    (study,) = read_studies([odd | {"00100010": {"vr": "PN"}, "00100020": None}])
    assert (study.day, study.images, study.time, study.sex) == (None, None, "", "F")
    assert study.patient_name == study.patient_id == study.description == ""


def test_a_study_is_not_opened_from_part_of_its_series(pacs, refused):
    pacs.answer = lambda request: request.reply([entry(SERIES_TAGS, uid="1.1", images=2)])
    refused(lambda: list_series(RADIOLOGIST, STUDY), "some of this study's series")


def test_each_status_is_explained(pacs, refused):
    causes = {206: "only some", 401: "credentials", 403: "not allow", 404: "nothing there"}
    for status, cause in (causes | {429: "busy", 500: "its own", 503: "its own"}).items():
        pacs.answer = lambda request, status=status: request.reply(request.path.encode(), status)
        for action in search, fetch:
            refused(action, f"{cause}.*HTTP {status}")
    assert len(pacs.requests) == 14


def test_a_reply_that_is_not_dicomweb(pacs, refused):
    stray = entry(STUDY_TAGS, uid="../../tools")
    for body in b"<html>Quillfeather</html>", {"error": "Quillfeather"}, ["a"], [stray], 7:
        pacs.answer = lambda request, body=body: request.reply(body, Warning=request.path)
        for action in search, fetch:
            refused(action, "not DICOMweb")


def test_a_redirect_is_not_followed(pacs, refused):
    with mock_pacs() as elsewhere:
        pacs.answer = lambda request: request.reply(status=307, Location=elsewhere.address)
        for action in search, fetch:
            refused(action, "redirects elsewhere")
    assert not elsewhere.requests


def test_silence_and_a_trickle_time_out(pacs, refused, monkeypatch):
    def trickle(request):
        request.reply(b"[", kind=MULTIPART)
        while True:
            request.wfile.write(b" ")
            time.sleep(0.01)

    def stall(request):
        request.reply(WHOLE[:500], kind=MULTIPART)
        request.rfile.read(1)

    monkeypatch.setattr(client, "SILENT_SECONDS", 0.1)
    monkeypatch.setattr(client, "SEARCH_SECONDS", 0.2)
    monkeypatch.setattr(pull, "_PULL_SECONDS", 0.2)
    for pacs.answer in lambda request: request.rfile.read(1), stall, trickle:
        for action in search, fetch:
            refused(action, "in time")


def test_a_transfer_cut_short_adds_nothing(pacs, refused):
    for end in 10, 3000, len(multipart([FILM])) - 4, len(WHOLE) - 12:
        for length in {}, {"Content_Length": len(WHOLE)}:
            pacs.answer = lambda r, end=end, h=length: r.reply(WHOLE[:end], kind=MULTIPART, **h)
            refused(fetch, "cut short.*Nothing was added")
    pacs.answer = lambda request: request.reply(WHOLE, kind=MULTIPART)
    refused(lambda: fetch(images=3), "sent 2 of a series' 3 images")
    pacs.answer = lambda request: request.reply(status=204)
    refused(fetch, "sent no images")


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_what_stands_around_the_parts_is_no_file(size):
    """RFC 2046 5.1.1 allows a preamble, padding after a boundary and an epilogue."""
    files = [b"one\r\n--edg", b"\r\n\r\ntwo\r\n"]
    body = multipart(files).replace(b"edge\r", b"edge \r").replace(b"edge--", b"edge-- ")
    body = b"This is\r\n\r\na multipart message.\r\n" + body + b"The end." * 200
    chunks = (body[start : start + size] for start in range(0, len(body), size))
    assert list(parts_of(MULTIPART, chunks)) == files


def test_an_oversized_study_is_refused_before_its_end(pacs, refused, monkeypatch):
    def endless(request):
        request.reply(kind=MULTIPART)
        while True:
            request.wfile.write(multipart([FILM]).removesuffix(b"--edge--\r\n"))

    refused(lambda: fetch(images=20_001), "limit for one upload")
    assert not pacs.requests
    pacs.answer = lambda request: request.reply(kind=MULTIPART, Content_Length=9 * 2**30)
    refused(fetch, "limit for one upload")
    pacs.answer = endless
    for limit, value in ("MAX_UNPACKED_BYTES", 2**20), ("MAX_FILES", 3):
        monkeypatch.setattr(pull, limit, value)
        refused(lambda: fetch(progress=Progress()), "limit for one upload")
    refused(lambda: fetch(progress=Progress(is_cancelled=True)), "cancelled")


def test_a_list_that_inflates_is_refused(pacs, refused):
    packed = gzip.compress(b" " * (client.SEARCH_BYTES + 1), 1)
    pacs.answer = lambda request: request.reply(packed, Content_Encoding="gzip")
    refused(search, "over 16 MiB")


def test_a_search_needs_a_term(pacs, refused):
    refused(lambda: find_studies(RADIOLOGIST, Query(" , ", modalities=("CT",))), "Enter a patient")
    assert not pacs.requests
