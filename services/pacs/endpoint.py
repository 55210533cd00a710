"""Where a PACS is, and how to prove who is asking."""

import re
import ssl
from base64 import b64encode
from dataclasses import dataclass, field

from core.errors import ChestrankError

# Stricter than a URL: no credentials, query or fragment, and no doubt as to which host it names.
_ADDRESS = re.compile(
    r"(?P<origin>https?://(?:\w[\w.-]*|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?)(?:/[!$&-;=@-~%]*)?",
    re.ASCII | re.IGNORECASE,
)
_TOKEN = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class Endpoint:
    address: str
    authorization: str = field(default="", repr=False)
    """The Authorization header's value."""
    authority_pem: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        origin_of(self.address)

    def tls(self) -> ssl.SSLContext:
        """Trusts the system's authorities and the hospital's own."""
        context = ssl.create_default_context()
        if self.authority_pem:
            context.load_verify_locations(cadata=self.authority_pem)
        return context


def origin_of(address: str) -> str:
    """The scheme, host and port. The refusal quotes nothing, as a password may be in there."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match["port"] or 1) < 2**16:
        raise ChestrankError(
            "Enter an address like https://pacs.example.org/dicom-web, with no user name, "
            "password or question mark in it."
        )
    return match["origin"].lower()


def basic(user: str, password: str) -> str:
    """RFC 7617."""
    if not user or ":" in user or not password:
        raise ChestrankError("Enter both a user name, which can have no colon, and a password.")
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def bearer(token: str) -> str:
    """RFC 6750."""
    if not _TOKEN.fullmatch(token := token.strip().removeprefix("Bearer ")):
        raise ChestrankError("Enter the token as it was issued: one word of ASCII characters.")
    return f"Bearer {token}"


def certificates_in(pem: str) -> str:
    """The certificates alone, so that a private key pasted with them is not stored."""
    found = "\n".join(re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", pem))
    if pem.strip():
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=found)
        except ssl.SSLError, ValueError, TypeError:
            raise ChestrankError(
                "The certificate cannot be read. Paste it as PEM text, from its BEGIN CERTIFICATE "
                "line to its END CERTIFICATE line."
            ) from None
    return found
