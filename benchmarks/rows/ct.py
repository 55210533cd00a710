"""300 uncompressed DICOM slices of 512 × 512 to a 128 × 128 × 64 tensor."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.ct_peers import race_on
from benchmarks.ct_series import write_series
from benchmarks.race import Result

TARGET = 2.0


def run() -> Result:
    with TemporaryDirectory() as folder:
        write_series(Path(folder), 300)
        return race_on(Path(folder), rounds=3)
