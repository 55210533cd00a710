"""A real series of 67 JPEG lossless slices to a 128 × 128 × 64 tensor."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.ct_peers import race_on
from benchmarks.ct_series import unpack_series
from benchmarks.race import Result

TARGET = 1.5


def run() -> Result:
    with TemporaryDirectory() as folder:
        unpack_series(Path(folder))
        return race_on(Path(folder), rounds=7)
