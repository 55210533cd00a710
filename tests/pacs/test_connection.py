"""The address, the credentials and the certificate authority."""

import socket
import ssl
import subprocess

import pytest

from core.errors import ChestrankError
from services.backups import back_up
from services.pacs import connection
from services.pacs.connection import check_connection, get_connection, set_connection
from services.pacs.endpoint import basic, bearer
from services.roles import NotAllowedError
from tests.fuzz.mutations import unzipped
from tests.pacs.mock import mock_pacs
from tests.pacs.samples import ADMIN, RADIOLOGIST
from tests.programs import free_port, need


def certificate(folder, name, *options):
    command = [need("openssl"), "req", "-x509", "-nodes", "-newkey", "ed25519"]
    files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run([*command, *files, *options], cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem", folder / f"{name}.key"


def test_only_an_admin_sees_or_sets_it(pacs):
    for operation in get_connection, check_connection, connection.remove_connection:
        with pytest.raises(NotAllowedError):
            operation(RADIOLOGIST)
    with pytest.raises(NotAllowedError):
        set_connection(RADIOLOGIST, pacs.address)
    assert "t0ken" not in repr(get_connection(ADMIN))
    connection.remove_connection(ADMIN)
    assert not connection.is_connected(RADIOLOGIST)


def test_credentials_go_to_their_own_host_alone(pacs, monkeypatch):
    with mock_pacs() as other:
        monkeypatch.setenv("http_proxy", other.address)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(ChestrankError, match="another host"):
            set_connection(ADMIN, other.address, None)
        set_connection(ADMIN, f" {pacs.address}/v2/ ", None)
        assert check_connection(ADMIN) is False
    (request,) = pacs.requests
    assert request.path.startswith("/rs/v2/studies?")
    assert request.headers["Authorization"] == "Bearer t0ken"
    assert request.headers["Host"] == f"127.0.0.1:{pacs.server_port}"
    assert not other.requests


def test_a_backup_keeps_the_address_but_not_the_credentials(pacs, tmp_path):
    back_up(file := tmp_path / "backup.zip")
    content = b"".join(unzipped(file.read_bytes()).values())
    assert pacs.address.encode() in content and b"t0ken" not in content


def test_bad_entries_are_refused_without_being_quoted():
    for address in (
        *("", "pacs.test/rs", "ftp://pacs.test", "https://me:hunter2@pacs.test", "http://"),
        *("http://pacs.test/?hunter2", "http://pacs.test:99999", "http://a.test\\@b.test/"),
    ):
        with pytest.raises(ChestrankError, match="Enter an address like") as refusal:
            set_connection(ADMIN, address)
        assert "hunter2" not in str(refusal.value)
    with pytest.raises(ChestrankError, match="certificate cannot be read"):
        set_connection(ADMIN, "https://pacs.test", "", "MIIB")
    with pytest.raises(ChestrankError, match="one word"):
        bearer("a\r\nCookie: b")
    assert get_connection(ADMIN) is None
    assert basic("test", "123£") == "Basic dGVzdDoxMjPCow=="  # RFC 7617 2.1


def test_a_closed_port_and_an_unknown_name_are_told_apart(monkeypatch):
    def unknown(*_):
        raise socket.gaierror

    set_connection(ADMIN, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ChestrankError, match="Nothing listens"):
        check_connection(ADMIN)
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(ChestrankError, match="name is not known"):
        check_connection(ADMIN)


def test_a_hospitals_own_authority(tmp_path):
    authority, key = certificate(tmp_path, "hospital", "-addext", "keyUsage=keyCertSign")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    signed = ["-CA", authority, "-CAkey", key, "-addext", "subjectAltName=IP:127.0.0.1"]
    tls.load_cert_chain(*certificate(tmp_path, "sloppy", *signed))
    with mock_pacs(tls) as pacs:
        pasted = key.read_text() + authority.read_text()
        set_connection(ADMIN, pacs.address, "Bearer t0ken", pasted)
        with pytest.raises(ChestrankError, match="is faulty: CA cert does not include key usage"):
            check_connection(ADMIN)
        leaf = "-addext", "basicConstraints=CA:FALSE"
        tls.load_cert_chain(*certificate(tmp_path, "pacs", *signed, *leaf))
        for address, pem, cause in (
            (pacs.address, "", "not trusted"),
            (pacs.address.replace("127.0.0.1", "localhost"), pasted, "another host name"),
        ):
            set_connection(ADMIN, address, "Bearer t0ken", pem)
            with pytest.raises(ChestrankError, match=cause):
                check_connection(ADMIN)
        assert not pacs.requests
        set_connection(ADMIN, pacs.address, "Bearer t0ken", pasted)
        assert check_connection(ADMIN) is False
    assert get_connection(ADMIN).authority_pem == authority.read_text().strip()
