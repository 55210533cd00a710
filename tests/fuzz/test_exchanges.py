"""What other programs hand over: a model's description, an exported ranking, a PACS's replies."""

import io
import json
import tempfile
from dataclasses import astuple
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cli.add_technique import _read_description
from core.errors import ChestrankError
from core.upload import Upload
from models.vendor.check import check_onnx
from models.vendor.description import described
from services.leaderboard.exports import WORKBOOK, export
from services.leaderboard.recompute import recompute
from services.leaderboard.standing import Choice
from services.leaderboard.uploads import add_predictions
from services.pacs.client import Client
from services.pacs.endpoint import Endpoint
from services.pacs.records import SERIES_TAGS, STUDY_TAGS, read_series, read_studies
from services.roles import Role
from tests.fuzz.harness import assert_plain_json, read_or_refused, tries
from tests.fuzz.mutations import as_xlsx, spoilt_bytes, spoilt_grid, spoilt_json
from tests.pacs.mock import MULTIPART, entry, mock_pacs, multipart
from tests.panels import BINARY, account, submit, vendor_file
from tests.vendor_models import FACTS, onnx_model

DESCRIPTION = FACTS | {"mean": [0.5], "std": [0.25], "size": [32, 32], "multi_label": False}
TOML = "\n".join(f"{key} = {json.dumps(value)}" for key, value in DESCRIPTION.items()).encode()
LISTED = entry(STUDY_TAGS, uid="1.2", patient_name={"Alphabetic": "A^B"}, day="20240103", images=2)
LISTED |= entry(SERIES_TAGS, uid="1.2.3", number=1, modality="CT")
PARTS = [b"first file", b"second file"]


def as_json(value):
    return json.dumps(value).encode()


def http(kind, body):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n"
    return b"%b%x\r\n%b\r\n0\r\n\r\n" % (head.encode(), len(body), body)


@tries(80)
@given(
    st.tuples(st.just("json"), spoilt_json(DESCRIPTION).map(as_json))
    | st.tuples(st.just("toml"), spoilt_bytes(TOML))
)
@example(("json", b"[" * 5000))
@example(("toml", b"a = " + b"[" * 5000))
def test_a_models_description(given):
    suffix, data = given
    with tempfile.TemporaryDirectory() as folder, read_or_refused():
        (file := Path(folder, f"description.{suffix}")).write_bytes(data)
        (model := Path(folder, "model.onnx")).write_bytes(onnx_model().SerializeToString())
        description = check_onnx(model, described(_read_description(file)))
        assert described(json.loads(description.model_dump_json())) == description


def test_an_exported_ranking():
    admin = account(Role.ADMIN)
    files = [vendor_file(name, wrong, cases=8) for name, wrong in (("A", 3), ("B", 4))]
    added = add_predictions(admin, "Synthetic", BINARY, files, "ill")
    submit(admin, "recall")
    book = openpyxl.load_workbook(io.BytesIO(export(admin, Choice(added), WORKBOOK)))
    sheets = {s.title: [["" if c is None else c for c in row] for row in s.values] for s in book}
    assert recompute(Upload("r", as_xlsx(**sheets))).differences == ()

    @tries(8)
    @given(st.one_of(st.tuples(st.just(name), spoilt_grid(rows)) for name, rows in sheets.items()))
    @example(("Summary", [*sheets["Summary"], ["labels", "[1]"]]))
    @example(("Summary", [*sheets["Summary"], ["labels", "7"]]))
    @example(("Summary", [*sheets["Summary"], ["labels", "[" * 2000]]))
    @example(("Summary", [*sheets["Summary"], ["heat maps", "lime"]]))
    def check(spoilt):
        with read_or_refused():
            found = recompute(Upload("r", as_xlsx(**sheets | dict([spoilt]))))
            assert np.isfinite(found.ranking.q).all()

    check()


@tries(100)
@given(spoilt_json([LISTED]))
def test_a_pacs_list(reply):
    for read in read_studies, read_series:
        with read_or_refused():
            for each in read(reply):
                assert set(each.uid) <= set("0123456789.")
                assert_plain_json([str(value) for value in astuple(each)])


@pytest.fixture(scope="module")
def pacs():
    with mock_pacs() as server:
        yield server


@tries(50)
@given(spoilt_bytes(http("application/dicom+json", as_json([LISTED]))))
def test_a_pacs_reply_to_a_search(pacs, data):
    pacs.answer = lambda request: request.wfile.write(data)
    with read_or_refused(), Client(Endpoint(pacs.address)) as client:
        assert len(read_studies(client.studies({}, 1, 0))) <= 1


@tries(50)
@given(spoilt_bytes(http(MULTIPART, multipart(PARTS))))
def test_a_pacs_reply_to_a_pull(pacs, data):
    pacs.answer = lambda request: request.wfile.write(data)
    with read_or_refused(), Client(Endpoint(pacs.address)) as client:
        assert all(file in data for file in client.files("1.2", "1.2.3"))


def test_no_beginning_of_a_pull_is_taken_for_the_whole(pacs):
    whole = multipart(PARTS).removesuffix(b"\r\n")
    with Client(Endpoint(pacs.address)) as client:
        for end in range(len(whole)):
            pacs.answer = lambda request, end=end: request.reply(whole[:end], kind=MULTIPART)
            with pytest.raises(ChestrankError, match="cut short"):
                list(client.files("1.2", "1.2.3"))
        pacs.answer = lambda request: request.reply(whole, kind=MULTIPART)
        assert list(client.files("1.2", "1.2.3")) == PARTS
