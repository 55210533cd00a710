"""An OpenID provider on loopback, which the app is set to use."""

import re
import threading
from contextlib import contextmanager
from operator import attrgetter

import flask
import oidc_provider_mock
from authlib.oauth2 import OAuth2Request
from werkzeug.serving import make_server

from services.provider import CLIENT_VARIABLE, ISSUER_VARIABLE, SECRET_VARIABLE


class MockProvider:
    """`asked` holds each request's path and fields. `amend` may change each JSON answer."""

    def __init__(self):
        self.asked, self.amend = [], lambda answer: answer
        app = oidc_provider_mock.app(require_nonce=True)
        app.after_request(self._answering)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        # By another name than the app's, so that a browser takes it for another site.
        self.url = f"http://localhost:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def _answering(self, response):
        self.asked.append((flask.request.path, flask.request.values.to_dict()))
        if response.is_json:
            response.data = flask.json.dumps(self.amend(response.json))
        else:  # its pages would load a style sheet from the internet
            response.data = re.sub(rb"<link[^>]*>", b"", response.data)
        return response

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


@contextmanager
def running_provider(monkeypatch):
    for name in "data", "redirect_uri":  # the mock still reads these, which Authlib moved
        moved = property(attrgetter(f"payload.{name}"))
        monkeypatch.setattr(OAuth2Request, name, moved, raising=False)
    provider = MockProvider()
    monkeypatch.setenv(ISSUER_VARIABLE, provider.url)
    monkeypatch.setenv(CLIENT_VARIABLE, "chestrank")
    monkeypatch.setenv(SECRET_VARIABLE, "made-up")
    try:
        yield provider
    finally:
        provider.stop()
