"""Against a real DICOMweb server."""

import logging
from datetime import date

import numpy as np
import pytest
from pydicom import uid

from core.errors import ChestrankError
from core.upload import Upload
from services.pacs import search
from services.pacs.connection import check_connection, open_client, set_connection
from services.pacs.endpoint import basic
from services.pacs.pull import Progress, pull_series
from services.pacs.search import Query, find_studies, list_series
from services.roles import Role
from services.studies import list_studies, load_scan
from services.uploads import add_studies
from tests.pacs import samples
from tests.pacs.orthanc import orthanc_in
from tests.pacs.samples import ADMIN, RADIOLOGIST
from tests.panels import account

CREDENTIALS = basic(samples.USER, samples.PASSWORD)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with orthanc_in(tmp_path_factory.mktemp("orthanc")) as address:
        yield address


@pytest.fixture(autouse=True)
def connected(home, address):
    set_connection(ADMIN, address, CREDENTIALS)


def found(**terms):
    return [study.uid for study in find_studies(RADIOLOGIST, Query(**terms)).studies]


def test_each_term_finds_its_studies_with_the_newest_first():
    both = [samples.CT_UID, samples.FILM_UID]
    assert found(patient_name="quill") == found(patient_name="Quillfeather, Zoë") == both
    assert found(patient_name="quíllfeather zo") == found(patient_id=" MRN-5550917 ") == both
    assert found(accession="ACC-88412") == found(days=(date(2024, 5, 17),)) == both[:1]
    assert found(patient_name="quill", modalities=("CR", "DX")) == both[1:]
    week = found(days=(date(2024, 1, 3), date(2024, 1, 9)), modalities=("CR", "DX"))
    assert week == [f"{samples.ROOT_UID}.3.{day}" for day in range(9, 2, -1)]
    assert found(patient_id="W/3") == week[-1:]
    assert found(patient_name="nobody") == found(patient_id="x&PatientID=W/1") == []


def test_pages_are_gathered(monkeypatch):
    monkeypatch.setattr(search, "_PAGE", 5)
    matches = find_studies(RADIOLOGIST, Query("Marlow"))
    assert [study.day.day for study in matches.studies] == list(range(12, 0, -1))
    assert not matches.may_be_more


def test_files_come_in_their_stored_transfer_syntax():
    with open_client(RADIOLOGIST) as client:
        files = list(client.files(samples.CT_UID, f"{samples.CT_UID}.2"))
    assert [uid.RLELossless.encode() in file for file in files] == [True] * 8


def test_a_pull_equals_an_upload_and_leaves_no_identifier(home, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    user = account(Role.RADIOLOGIST)
    (study,) = find_studies(user, Query("Quillf", "MRN-5550917", "ACC-88412")).studies
    assert (study.patient_name, study.born) == ("Quillfeather, Zoë", date(1957, 3, 9))
    assert (study.time, study.description, study.images) == ("14:30", "Thorax plain", 13)
    series = list_series(user, study)
    listed = [(each.number, each.images, each.holds_images) for each in series]
    assert listed == [(2, 8, True), (3, 4, True), (99, 1, False)]

    pulled = pull_series(user, study, series[:2], progress := Progress())
    assert (progress.files, pulled.skipped) == (12, [])
    files = [Upload("f", samples.as_bytes(each)) for each in samples.ct_study(tmp_path / "ct")]
    for ours, theirs in zip(pulled.studies, add_studies(user, files).studies, strict=True):
        assert (ours.kind, ours.record) == (theirs.kind, theirs.record)
        pixels = (load_scan(user, each.study_id).pixels_zyx for each in (ours, theirs))
        np.testing.assert_array_equal(*pixels)
    assert len(list_studies(user)) == 4
    (tmp_path / "log").write_text(caplog.text)
    assert not samples.leaks(home, tmp_path / "log")


def test_the_check_names_the_cause(address):
    assert check_connection(ADMIN)
    for wrong, credentials, cause in (
        (address, basic(samples.USER, "wrong"), "did not accept chestrank's credentials"),
        (f"{address}/none", CREDENTIALS, "not the DICOMweb root"),
        (address.removesuffix("/dicom-web"), CREDENTIALS, "DICOMweb root"),
        (address.replace("http", "https"), CREDENTIALS, "speaks https"),
    ):
        set_connection(ADMIN, wrong, credentials)
        with pytest.raises(ChestrankError, match=cause):
            check_connection(ADMIN)
