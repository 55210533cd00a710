"""Names the cause of a failed request in our own words.

The libraries' messages quote the URL and so the search, and the PACS's may quote anything.
"""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import requests
import urllib3

from core.errors import ChestrankError
from services.pacs.records import NOT_DICOMWEB

CUT_SHORT = "The PACS's reply was cut short. Try again."
TOO_SLOW = "The PACS did not answer in time. Try again, or ask for less at once."
_UNREACHABLE = "The PACS cannot be reached. An admin should check its address and the network."
_STATUSES = {
    206: "The PACS could send only some of the images. Ask its admin about the rest.",
    400: "The PACS did not understand the request. Try a simpler search, or check that the "
    "address is the DICOMweb root.",
    401: "The PACS did not accept chestrank's credentials. An admin must enter them again.",
    403: "The PACS does not allow chestrank's account to do this. Ask the PACS's admin.",
    404: "The PACS has nothing there. The study may be gone, or the address is not the DICOMweb "
    "root, which often ends in /dicom-web or /rs.",
    406: "The PACS will not send DICOM JSON, or images as it stores them. Ask its admin.",
    413: "The PACS finds the request too wide. Narrow the search.",
    429: "The PACS is busy. Try again in a minute.",
}
# The first that is among an error's causes names it.
_CAUSES: tuple[tuple[type[Exception], str], ...] = (
    (socket.gaierror, "The PACS's host name is not known. Check the address."),
    (ConnectionRefusedError, "Nothing listens at the PACS's address. It is down, or has moved."),
    (requests.ConnectTimeout, _UNREACHABLE),
    (TimeoutError, TOO_SLOW),
    (ssl.SSLError, "No secure connection could be made. Check that this port speaks https."),
    (urllib3.exceptions.ProtocolError, CUT_SHORT),
    (requests.ConnectionError, _UNREACHABLE),
    (urllib3.exceptions.LocationValueError, _UNREACHABLE),
)
_MISNAMED = (62, 64)  # OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and _IP_ADDRESS_MISMATCH
_OUT_OF_DATE = (9, 10)  # X509_V_ERR_CERT_NOT_YET_VALID and _CERT_HAS_EXPIRED
_UNKNOWN_ISSUER = (2, 7, 18, 19, 20, 21)  # self-signed, or no trusted certificate has signed it


def check_status(status: int) -> None:
    if status in (200, 204):
        return
    if 300 <= status < 400:
        cause = "The PACS redirects elsewhere, which is not followed. Use its final address."
    elif status >= 500:
        cause = "The PACS has a fault of its own. Try again later, or ask its admin."
    else:
        cause = _STATUSES.get(status, NOT_DICOMWEB)
    raise ChestrankError(f"{cause} (HTTP {status})")


@contextmanager
def named_faults() -> Iterator[None]:
    try:
        yield
    except ChestrankError:
        raise
    except Exception as error:  # dicomweb-client fails in many ways on what it cannot parse
        raise ChestrankError(_cause_of(error)) from None


def _cause_of(error: BaseException) -> str:
    causes = [error]
    while cause := causes[-1].__context__:
        causes.append(cause)
    for each in causes:
        if isinstance(each, ssl.SSLCertVerificationError):
            return _certificate_fault(each)
    named = (text for kind, text in _CAUSES if any(isinstance(each, kind) for each in causes))
    return next(named, NOT_DICOMWEB)


def _certificate_fault(error: ssl.SSLCertVerificationError) -> str:
    if (code := error.verify_code) in _MISNAMED:
        return "The PACS's certificate is for another host name. Use that name in the address."
    if code in _OUT_OF_DATE:
        return "The PACS's certificate has expired, or is not yet valid. Ask its admin to renew it."
    if code in _UNKNOWN_ISSUER:
        return "The PACS's certificate is not trusted. An admin must add its certificate authority."
    return (
        f"The PACS's certificate, or its authority's, is faulty: {error.verify_message}. "
        "Ask its admin for a new one."
    )
