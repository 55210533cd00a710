"""A PACS on loopback that answers as a test tells it to, faults included."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

MULTIPART = 'multipart/related; type="application/dicom"; boundary=edge'


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append(self)
        with suppress(OSError):  # the client may hang up
            self.server.answer(self)

    def reply(self, body=b"", status=200, kind="application/dicom+json", **headers):
        """With no Content-Length, the reply ends when the connection does."""
        self.send_response(status)
        for name, value in {"Content_Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def mock_pacs(tls=None):
    """Set its `answer` to a function of the request."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.requests, server.answer = [], lambda request: request.reply([])
    server.address = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/rs"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def entry(tags, **values):
    return {tags[name]: {"Value": [value]} for name, value in values.items()}


def multipart(files):
    parts = (b"--edge\r\nContent-Type: application/dicom\r\n\r\n%b\r\n" % file for file in files)
    return b"".join(parts) + b"--edge--\r\n"
