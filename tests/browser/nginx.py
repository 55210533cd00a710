"""Debian's nginx on loopback with deploy/nginx.conf, and a self-signed certificate."""

import subprocess
import time
from contextlib import contextmanager

from tests.conftest import ROOT
from tests.programs import need

_CERTIFICATE = (
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)
# No folder for request bodies, so an upload that nginx tried to store would fail.
_MAIN = """daemon off; master_process off; pid pid; error_log stderr;
events {}
http {
    access_log access.log; client_body_temp_path bodies; proxy_temp_path .;
    fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    include site.conf;
}"""


@contextmanager
def proxy(folder, port, app_port, sub_path):
    """Only what an admin would fill in is changed."""
    site = (ROOT / "deploy" / "nginx.conf").read_text()
    for shipped, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8501": f"127.0.0.1:{app_port}",
        "/etc/ssl/chestrank": str(folder),
        "location /chestrank/": f"location {sub_path}/",
    }.items():
        assert shipped in site
        site = site.replace(shipped, ours)
    (folder / "site.conf").write_text(site)
    (folder / "main.conf").write_text(_MAIN)
    openssl = [need("openssl"), *_CERTIFICATE.split()]
    subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
    command = [need("nginx"), "-e", "stderr", "-p", folder, "-c", "main.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            while not (folder / "pid").exists():
                assert nginx.poll() is None
                time.sleep(0.05)
            (folder / "bodies").rmdir()
            yield
        finally:
            nginx.kill()
