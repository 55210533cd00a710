"""The hospital's OpenID Connect provider, if one is set: the code flow with PKCE and a nonce."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from core.errors import ChestrankError

ISSUER_VARIABLE = "CHESTRANK_OIDC_ISSUER"
CLIENT_VARIABLE = "CHESTRANK_OIDC_CLIENT_ID"
SECRET_VARIABLE = "CHESTRANK_OIDC_CLIENT_SECRET"
_PATIENCE_SECONDS = 10
_SIGNATURES = "id_token_signing_alg_values_supported"


class ProviderError(ChestrankError):
    def __init__(self, what: str) -> None:
        super().__init__(f"The single sign-on service {what}. Try again, or use a password.")


@dataclass(frozen=True)
class Provider:
    """Nothing of it is cached, so one that is down is found out before anybody is sent there."""

    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)

    def address(self, back_to: str, state: str, nonce: str, verifier: str) -> str:
        """Where the browser signs in."""
        with self._client() as client:
            sent = {"state": state, "nonce": nonce, "code_verifier": verifier}
            return str(client.create_authorization_url(back_to, **sent)["url"])

    def subject(self, back_to: str, code: str, nonce: str, verifier: str) -> str:
        """Who signed in, once the token's signature, issuer, audience, age and nonce are good."""
        wanted = {"iss": {"values": [self.issuer]}, "aud": {"values": [self.client_id]}}
        with self._client() as client:
            token = client.fetch_access_token(back_to, code=code, code_verifier=verifier)
            claims = client.parse_id_token(token, nonce, wanted) if token.get("id_token") else None
        if not (claims and claims["sub"]):
            raise ProviderError("did not say who you are")
        return str(claims["sub"])

    @contextmanager
    def _client(self) -> Iterator[Any]:
        from authlib.common.errors import AuthlibBaseError
        from authlib.integrations import base_client as base
        from authlib.integrations.requests_client import OAuth2Session
        from joserfc.errors import JoseError
        from requests import ConnectionError, RequestException, Timeout
        from requests.exceptions import SSLError

        class Client(base.OAuth2Mixin, base.OpenIDMixin, base.BaseApp):
            client_cls = OAuth2Session

        options = {"scope": "openid", "code_challenge_method": "S256"}
        try:
            client = Client(
                base.FrameworkIntegration("chestrank"),
                client_id=self.client_id,
                client_secret=self.client_secret,
                issuer=self.issuer,
                server_metadata_url=f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
                client_kwargs=options | {"default_timeout": _PATIENCE_SECONDS},
            )
            described = client.load_server_metadata()
            if described.get("issuer") != self.issuer:
                raise ProviderError(f"calls itself {described.get('issuer')}, not {self.issuer}")
            signatures = described.get(_SIGNATURES) or ["RS256"]
            described[_SIGNATURES] = [each for each in signatures if each != "none"]
            yield client
        except SSLError:
            raise ProviderError(
                "has a certificate that this server does not trust, or that breaks RFC 5280"
            ) from None
        except ConnectionError, Timeout:
            raise ProviderError("does not answer") from None
        except (AuthlibBaseError, JoseError) as error:
            raise ProviderError(f"could not confirm who you are ({error.error})") from None
        except RequestException, RuntimeError:  # the latter for an incomplete description
            raise ProviderError(f"at {self.issuer} gave no usable answer") from None


def configured_provider() -> Provider | None:
    """Reads the settings, and contacts nobody."""
    issuer, client_id = os.environ.get(ISSUER_VARIABLE), os.environ.get(CLIENT_VARIABLE)
    if not (issuer or client_id):
        return None
    from authlib.common.security import is_secure_transport

    if not (issuer and client_id and is_secure_transport(issuer)):
        raise ChestrankError(
            f"Single sign-on needs an https address in {ISSUER_VARIABLE}, and {CLIENT_VARIABLE}. "
            "Set both, or neither."
        )
    return Provider(issuer, client_id, os.environ.get(SECRET_VARIABLE) or None)
