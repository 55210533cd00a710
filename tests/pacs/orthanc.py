"""Debian's Orthanc with its DICOMweb plug-in, on loopback, holding the synthetic patients."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from tests.pacs import samples
from tests.programs import free_port, missing, need

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def _listening(process):
    sockets = psutil.Process(process.pid).net_connections()
    return [tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN]


@contextmanager
def orthanc_in(folder, **settings):
    """Yields its DICOMweb address."""
    program, port = need("Orthanc"), free_port()
    if not PLUGIN.exists():
        missing("needs orthanc-dicomweb")
    shim, source = folder / "loopback.so", Path(__file__).with_name("loopback.c")
    subprocess.run([need("cc"), "-shared", "-fPIC", "-o", shim, source], check=True)
    settings |= {
        "StorageDirectory": str(folder / "storage"),
        "Plugins": [str(PLUGIN)],
        "HttpPort": port,
        "HttpThreadsCount": 4,
        "DicomServerEnabled": False,
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": True,
        "RegisteredUsers": {samples.USER: samples.PASSWORD},
        "SyncStorageArea": False,
        "DefaultEncoding": "Utf8",
    }
    (folder / "orthanc.json").write_text(json.dumps(settings))
    log = folder / "log"
    process = subprocess.Popen(
        [program, f"--logfile={log}", folder / "orthanc.json"],
        env=os.environ | {"LD_PRELOAD": str(shim)},
        cwd=folder,
    )
    try:
        deadline = time.monotonic() + 60
        while not _listening(process):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        assert _listening(process) == [("127.0.0.1", port)]
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(auth=(samples.USER, samples.PASSWORD), trust_env=False) as client:
            for dataset in *samples.ct_study(folder / "ct"), samples.film(), *samples.ward():
                client.post(
                    f"{url}/instances", content=samples.as_bytes(dataset)
                ).raise_for_status()
        yield f"{url}/dicom-web"
    finally:
        process.kill()
        process.wait()
