"""Time and peak memory of `inspect`, `resample` and an upload, for a film and for long series.

Commands are whole processes. An upload is the service alone, with its decoder warm, and its memory
is what the two processes add, the files included. Run `python -m benchmarks.intake`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from pydicom.data import get_testdata_file

from benchmarks.ct_series import write_series
from benchmarks.memory import watching
from benchmarks.serving import LAUNCH, fresh_home, sign_up
from core.upload import Upload
from services.accounts import signed_in
from services.uploads import add_studies, sample_upload


def _figures(start: float, used_bytes: int, is_read: bool) -> dict[str, Any]:
    seconds = round(time.perf_counter() - start, 2)
    return {"seconds": seconds, "peak_mb": round(used_bytes / 1e6), "refused": not is_read}


def _command(*arguments: str | Path) -> dict[str, Any]:
    start = time.perf_counter()
    process = psutil.Popen([sys.executable, LAUNCH, *arguments], stdout=subprocess.DEVNULL)
    with watching([process]) as seen:
        status = process.wait()
    return _figures(start, max(seen), status == 0)


def _upload(folder: Path) -> dict[str, Any]:
    with fresh_home():
        admin, own = signed_in(sign_up(0)[0]), psutil.Process()
        assert admin
        add_studies(admin, [sample_upload()])
        with watching([own, *own.children()]) as seen:
            files = [Upload(file.name, file.read_bytes()) for file in folder.iterdir()]
            start = time.perf_counter()
            arrival = add_studies(admin, files)
        return _figures(start, max(seen) - seen[0], bool(arrival.studies))


def measure(folder: Path) -> dict[str, Any]:
    with TemporaryDirectory() as output:
        return {
            "inspect": _command("inspect", folder),
            "resample": _command("resample", folder, Path(output, "a.nii.gz"), "--shape", "128"),
            "upload": _upload(folder),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, nargs="+", default=[1, 300, 3000], help="1 is a film")
    for slices in parser.parse_args().slices:
        with TemporaryDirectory() as scratch:
            if slices == 1:
                shutil.copy(str(get_testdata_file("RG1_UNCR.dcm", download=False)), scratch)
            else:
                write_series(Path(scratch), slices)
            print(json.dumps({"slices": slices} | measure(Path(scratch))), flush=True)
